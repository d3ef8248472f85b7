package eval

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"dsr/internal/git"
	"dsr/internal/toolchain"
)

// Reason names why a commit makes no task.
type Reason string

// The reasons, in the order in which they are looked for.
const (
	NoParent     Reason = "noParent"
	NoTests      Reason = "noTests"
	NoSource     Reason = "noSource"
	PoorMessage  Reason = "poorMessage"
	TooLarge     Reason = "tooLarge"
	SetupFails   Reason = "setupFails"
	FailsAfter   Reason = "failsAfter"
	PassesBefore Reason = "passesBefore"
	Flaky        Reason = "flaky"
)

// String gives the reason in words.
func (r Reason) String() string {
	return map[Reason]string{
		NoParent:     "it has no parent",
		NoTests:      "it changes no test",
		NoSource:     "it changes no source",
		PoorMessage:  "its message is no task",
		TooLarge:     "it is too large",
		SetupFails:   "the setup fails on it",
		FailsAfter:   "its tests fail on it",
		PassesBefore: "its tests pass without it",
		Flaky:        "its tests are flaky",
	}[r]
}

// The most source that one task may change. Past that, a message no longer says what to do.
const (
	maxSourceFiles = 20
	maxSourceDiff  = 64 << 10
)

// commit is one from the history, with its files sorted by what they are.
type commit struct {
	git.Entry
	prompt        string
	tests, source []string
}

// readCommit looks only at the files under dir, a folder of the repository.
func readCommit(entry git.Entry, dir string) commit {
	c := commit{Entry: entry, prompt: promptOf(entry.Message())}
	for _, file := range entry.Files {
		switch {
		case dir != "" && !strings.HasPrefix(file, dir+"/"):
		case toolchain.IsTest(file):
			c.tests = append(c.tests, file)
		case isSource(file):
			c.source = append(c.source, file)
		}
	}
	return c
}

func isSource(file string) bool {
	return !toolchain.IsProse(file) && !strings.HasPrefix(file, ".") && !strings.HasPrefix(path.Base(file), ".")
}

// screen returns what rules a commit out before anything is run, or "".
func (c commit) screen() Reason {
	switch {
	case c.Parent == "":
		return NoParent
	case len(c.tests) == 0:
		return NoTests
	case len(c.source) == 0:
		return NoSource
	case !isUsable(c.prompt):
		return PoorMessage
	case len(c.source) > maxSourceFiles:
		return TooLarge
	}
	return ""
}

// bookkeeping matches the lines of a message that credit people or point to other commits.
var bookkeeping = sync.OnceValue(func() *regexp.Regexp {
	const trailers = `[a-z-]+-by|change-id|reviewed-on|cc|pr-url|git-svn-id|dsr-run|dsr-task`
	return regexp.MustCompile(`(?im)^\s*(?:(?:` + trailers + `):.*|\(cherry picked from .*|-{3,})$\n?`)
})

// promptOf returns a commit's message as a task.
func promptOf(message string) string {
	message = strings.ReplaceAll(strings.ToValidUTF8(message, ""), "\r\n", "\n")
	return strings.TrimSpace(bookkeeping().ReplaceAllString(message, ""))
}

// isUsable reports whether a message could tell someone what to do.
func isUsable(prompt string) bool {
	const leastWords, mostBytes = 3, 16 << 10
	words := strings.FieldsFunc(strings.ToLower(prompt), func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 || len(prompt) > mostBytes {
		return false
	}
	if slices.Contains([]string{"wip", "fixup", "squash", "amend", "revert"}, words[0]) {
		return false
	}
	// Chinese and Japanese have no spaces, and about two characters to a word.
	characters := 0
	for _, r := range prompt {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			characters++
		}
	}
	return len(words)+characters/2 >= leastWords
}
