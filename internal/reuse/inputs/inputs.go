// Package inputs works out, from an agent's tool calls, which of a project's files its
// work rests on, and whether a change to the project touches them.
//
// Give a [Recorder] a task's events, then ask its [Set] with [Set.Touched]. Where a
// call can't be understood, the set errs towards resting on more.
package inputs

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/toolchain"
)

// Kind says what about some files an agent saw.
type Kind string

// The kinds of input.
const (
	Content Kind = "content" // all that is in them
	Code    Kind = "code"    // the same but for prose, as a compiler or a formatter sees a folder
	Names   Kind = "names"   // only which exist
	Matches Kind = "matches" // the lines that match a pattern
)

// Input is one look at a project's files.
type Input struct {
	Kind Kind `json:"kind"`
	// Glob selects the files, from the top of the repository.
	Glob string `json:"glob"`
	// Pattern is a regular expression, for [Matches].
	Pattern string `json:"pattern,omitempty"`
}

// Set is all that one task looked at.
type Set struct {
	Inputs []Input `json:"inputs"`
	// Found holds what its searches printed before the first colon of each line: the files with a match.
	Found []string `json:"found,omitempty"`
}

// Everything is the set of a task of which nothing is known.
func Everything() Set { return Set{Inputs: []Input{{Kind: Content, Glob: "**"}}} }

// Change is a file that differs between two states of a project.
type Change struct {
	Path string
	// AddedOrRemoved says that only one of the states has it.
	AddedOrRemoved bool
	Old, New       string
	// OldUnknown says that the old state has the file, but its content is not at hand.
	OldUnknown bool
}

// Touched returns the first of the changed files that the task saw, or would have.
func (s Set) Touched(changes []Change) (file string, touched bool) {
	for _, change := range changes {
		// Every agent is given the project's instructions.
		if name := path.Base(change.Path); name == "AGENTS.md" || name == "CLAUDE.md" {
			return change.Path, true
		}
	}
	for _, input := range s.Inputs {
		i := slices.IndexFunc(changes, s.test(input))
		if i >= 0 {
			return changes[i].Path, true
		}
	}
	return "", false
}

// test returns a test for whether a change would alter what an input showed.
func (s Set) test(input Input) func(Change) bool {
	pattern, badPattern := regexp.Compile(input.Pattern)
	return func(change Change) bool {
		selected, badGlob := doublestar.Match(input.Glob, change.Path)
		switch {
		case badGlob != nil:
			return true
		case !selected:
			return false
		case input.Kind == Code:
			return !toolchain.IsProse(change.Path)
		case input.Kind == Names:
			return change.AddedOrRemoved
		case input.Kind != Matches || badPattern != nil:
			return true
		case change.OldUnknown:
			return len(matchingLines(pattern, change.New)) > 0 || s.found(change.Path)
		}
		return !slices.Equal(matchingLines(pattern, change.Old), matchingLines(pattern, change.New))
	}
}

func (s Set) found(file string) bool {
	return slices.ContainsFunc(s.Found, func(shown string) bool { return path.Base(shown) == path.Base(file) })
}

func matchingLines(pattern *regexp.Regexp, content string) []string {
	var lines []string
	for line := range strings.Lines(content) {
		line = strings.TrimRight(line, "\r\n")
		if pattern.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}
