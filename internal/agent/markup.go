package agent

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// callOpener matches how the open models' chat templates begin a tool call.
var callOpener = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<(\w+:)?(tool_calls?|function_calls)>|<function=|<invoke name=|\[TOOL_CALLS]` +
		`|<[|｜]+ ?(DSML|python_tag|tool[▁_]calls?[▁_]|channel\|>commentary to=)`)
})

// quotation matches a code block, inline code, a quoted line or an indented one.
var quotation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)(?s:```.*?```|~~~.*?~~~)|`[^`\n]*`|^(>|    |\t).*")
})

// holdsCallMarkup reports whether a reply is a tool call that the server left as
// text. One that quotes such markup, or mentions it in a sentence, is not.
func holdsCallMarkup(reply string) bool {
	if !strings.Contains(reply, "<") && !strings.Contains(reply, "[TOOL_CALLS]") || json.Valid([]byte(reply)) {
		return false
	}
	prose := quotation().ReplaceAllString(strings.TrimSpace(reply), "…")
	for _, at := range callOpener().FindAllStringIndex(prose, -1) {
		before, after := strings.TrimRight(prose[:at[0]], " "), prose[at[1]:]
		startsLine := before == "" || strings.HasSuffix(before, "\n")
		endsAsACall := after != "" && strings.ContainsAny(after[len(after)-1:], ">}]")
		if startsLine || endsAsACall {
			return true
		}
	}
	return false
}
