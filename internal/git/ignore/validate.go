package ignore

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/text"
)

// The limits on one glob. Each pair of braces and each ** multiplies the work of matching it.
const (
	MaxGlob         = 4096
	maxAlternatives = 256
	maxDoubleStars  = 4
)

// Validate refuses a user's pattern that is malformed or past a limit.
func Validate(pattern string) error {
	name := text.Line(pattern, 60)
	if len(pattern) > MaxGlob {
		return fmt.Errorf("%q is longer than the limit of %d bytes", name, MaxGlob)
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob", name)
	}
	switch forms, stars := expansion(pattern); {
	case forms > maxAlternatives:
		return fmt.Errorf("%q stands for more than the limit of %d globs; use fewer braces", name, maxAlternatives)
	case stars > maxDoubleStars:
		return fmt.Errorf("%q has more than the limit of %d **", name, maxDoubleStars)
	}
	return nil
}

// expansion returns how many globs a pattern's braces stand for, and the most ** in one.
func expansion(pattern string) (forms float64, stars int) {
	// A group is a pair of braces: the alternatives that have ended, and the one under way.
	type group struct {
		ended, forms      float64
		endedStars, stars int
	}
	open := []group{{forms: 1}}
	for i := 0; i < len(pattern); i++ {
		g := &open[len(open)-1]
		switch {
		case pattern[i] == '\\':
			i++
		case pattern[i] == '[':
			for i++; i < len(pattern) && pattern[i] != ']'; i++ {
				if pattern[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(pattern[i:], "**"):
			g.stars++
			i++
		case pattern[i] == '{':
			open = append(open, group{forms: 1})
		case pattern[i] == ',' && len(open) > 1:
			*g = group{ended: g.ended + g.forms, forms: 1, endedStars: max(g.endedStars, g.stars)}
		case pattern[i] == '}' && len(open) > 1:
			open = open[:len(open)-1]
			open[len(open)-1].forms *= g.ended + g.forms
			open[len(open)-1].stars += max(g.endedStars, g.stars)
		}
	}
	return open[0].forms, open[0].stars
}
