package driver

import (
	"slices"
	"strings"
	"unicode"

	"dsr/orchestrator"
)

// A Release is a version of a program that dsr was tried with.
type Release struct {
	Name, Version string
	// Package is its maker's npm package.
	Package string
}

// Matches reports whether a program that printed this for --version is the release.
func (r Release) Matches(printed string) bool {
	return slices.Contains(strings.Fields(printed), r.Version)
}

// Require refuses a program whose help lacks any of the given words.
func (r Release) Require(printed, help string, words ...string) error {
	has := strings.FieldsFunc(help, func(c rune) bool { return unicode.IsSpace(c) || c == ',' })
	missing := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(has, word) })
	if len(missing) == 0 {
		return nil
	}
	return orchestrator.Failf(orchestrator.CauseRoute, "%s %s lacks %s, which dsr relies on to confine it",
		r.Name, version(printed), strings.Join(missing, ", ")).
		WithHint("dsr was tried with %s %s: npm install -g %s@%[2]s", r.Name, r.Version, r.Package)
}

// version picks the number out of what --version printed.
func version(printed string) string {
	for word := range strings.FieldsSeq(printed) {
		if unicode.IsDigit(rune(word[0])) && strings.Contains(word, ".") {
			return word
		}
	}
	return "of an unknown version"
}
