package text

import (
	"regexp"
	"sync"
)

// JiraKey is the pattern of an issue in Jira, which a forge may be set up to close.
const JiraKey = `[A-Z][A-Z0-9_]+-\d+`

// activeText matches, in two groups, the text on each side of where a forge's or a bot's syntax can be broken.
var activeText = sync.OnceValue(func() []*regexp.Regexp {
	const closing = `(?:clos|fix|resolv|implement|reopen)(?:e|es|ed|s|ing)?`
	const reference = `(?:[\w./-]*[#!]\d|G[HL]-\d|\[(?:issue|work_item):|https?://|(?-i:` + JiraKey + `))`
	return []*regexp.Regexp{
		regexp.MustCompile(`((?:^|[^A-Za-z0-9])@)(\w)`),              // a mention
		regexp.MustCompile(`(?m)(^[ \t]*/)([A-Za-z][\w-]*(?:\s|$))`), // a slash command
		regexp.MustCompile(`(?i)(\b` + closing + `)(:?\s*(?:issues? +)?` + reference + `)`),
		regexp.MustCompile(`(` + JiraKey + `.*?[ \t]#)([A-Za-z])`), // an order to Jira: "ABC-1 #close"
		regexp.MustCompile(`(?i)(\[)((?:skip|no)[ _-](?:ci|actions)\]|(?:ci|actions)[ _-]skip\])`),
		regexp.MustCompile(`(?im)(^skip)(-checks:)`),
		regexp.MustCompile(`(<!)(--)`), // a hidden comment, as dsr's own markers are
	}
})

// Inert returns s as plain text that reads the same, but that on a forge mentions nobody, closes no issue,
// skips no CI and gives no bot a slash command. It breaks each of those with a zero-width space.
func Inert(s string) string {
	s = Plain(s)
	for _, pattern := range activeText() {
		// Matches can't overlap, and so one pass would miss the second of "@_@b" or "/a\n/b".
		for pattern.MatchString(s) {
			s = pattern.ReplaceAllString(s, "$1\u200b$2")
		}
	}
	return s
}
