package scoring

import (
	"fmt"
	"strconv"
	"strings"
)

// Mode is a way of reasoning: a persona and the tools that an agent sees first.
// The zero Mode means that none was chosen.
type Mode string

// The modes.
const (
	Auto  Mode = "auto"  // choose from the task's text
	Spec  Mode = "spec"  // fix or maintain: inspect and plan, then change
	React Mode = "react" // build: produce, run, fix
	Weak  Mode = "weak"  // unclear: the agent decides which of the two it is
	Mixed Mode = "mixed" // between spec and react; only ever chosen by hand
	None  Mode = "none"  // the plain prompt
)

// Modes lists the names that [ParseMode] takes.
var Modes = []Mode{Auto, Spec, React, Weak, Mixed, None}

// ParseMode reads a mode's name, or a point on the scale from spec to react:
// an integer from 0 to 100 or a decimal from 0.0 to 1.0.
func ParseMode(s string) (Mode, error) {
	s = strings.ToLower(strings.TrimSpace(s))
	for _, m := range Modes {
		if s == string(m) {
			return m, nil
		}
	}
	point, err := strconv.ParseFloat(s, 64)
	if !strings.Contains(s, ".") {
		point /= 100
	}
	switch {
	case err != nil || strings.Trim(s, "0123456789.") != "" || point > 1:
		return "", fmt.Errorf("unknown mode %q: use auto, spec, react, weak, mixed, none, an integer from 0 to 100 or "+
			"a decimal from 0.0 to 1.0", s)
	case point < 0.2:
		return Spec, nil
	case point < 0.5:
		return Mixed, nil
	}
	return React, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseMode].
func (m *Mode) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMode(string(text))
	return err
}
