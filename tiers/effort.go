package tiers

import (
	"fmt"
	"slices"
	"strings"
)

// Effort is how hard a model is asked to think. The zero Effort sends no
// setting, which leaves the choice to the provider.
type Effort string

// The efforts.
const (
	Off     Effort = "off"
	Minimal Effort = "minimal"
	Low     Effort = "low"
	Mid     Effort = "medium"
	High    Effort = "high"
	XHigh   Effort = "xhigh"
	Max     Effort = "max"
)

// Efforts lists the efforts from least to most.
var Efforts = []Effort{Off, Minimal, Low, Mid, High, XHigh, Max}

// ParseEffort reads an effort's name in any case. It takes "none", the
// spelling of several providers, for [Off].
func ParseEffort(s string) (Effort, error) {
	e := Effort(strings.ToLower(strings.TrimSpace(s)))
	if e == "none" {
		return Off, nil
	}
	if !slices.Contains(Efforts, e) {
		return "", fmt.Errorf("unknown effort %q: use off, minimal, low, medium, high, xhigh or max", s)
	}
	return e, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is the zero Effort.
func (e *Effort) UnmarshalText(text []byte) (err error) {
	*e = ""
	if len(text) > 0 {
		*e, err = ParseEffort(string(text))
	}
	return err
}

// Nearest returns the effort in have that is closest to e, the higher of two
// that are as close. It returns the zero Effort when e is zero or have is empty.
func (e Effort) Nearest(have []Effort) Effort {
	want := slices.Index(Efforts, e)
	if want < 0 {
		return ""
	}
	for distance := range Efforts {
		for _, i := range [...]int{want + distance, want - distance} {
			if i >= 0 && i < len(Efforts) && slices.Contains(have, Efforts[i]) {
				return Efforts[i]
			}
		}
	}
	return ""
}
