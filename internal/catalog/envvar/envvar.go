// Package envvar expands environment variables in the values of settings.
package envvar

import (
	"cmp"
	"strings"

	"dsr/internal/fault"
)

// Expand replaces ${NAME} and ${NAME:-default} in s. All else stays, so that a
// shell script or a password with a dollar sign comes through whole. The error
// names the first variable that is unset and has no default.
func Expand(s string, lookup func(name string) (value string, set bool)) (string, error) {
	var out strings.Builder
	var err error
	for {
		before, after, opened := strings.Cut(s, "${")
		out.WriteString(before)
		if !opened {
			return out.String(), err
		}
		inside, rest, closed := strings.Cut(after, "}")
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		if !closed || !isName(name) {
			out.WriteString("${")
			s = after
			continue
		}
		value, set := lookup(name)
		if !set && !hasFallback && err == nil {
			err = fault.Errorf("${%s}, which is not set", name).WithHint("set it, or give a default as in ${%s:-default}", name)
		}
		out.WriteString(cmp.Or(value, fallback))
		s = rest
	}
}

func isName(name string) bool {
	const first = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return name != "" && strings.Contains(first, name[:1]) && strings.Trim(name, first+"0123456789") == ""
}
