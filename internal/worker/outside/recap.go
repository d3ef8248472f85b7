package outside

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/text"
	"dsr/orchestrator"
)

//go:embed recap.txt
var recapIntro string

// The bytes that a recap keeps of one call or result, and of all of them.
const maxRecapPart, maxRecapSteps = 8 << 10, 128 << 10

const bookmarkVersion = 1

// A bookmark leads back to an agent's own session. Its replies hold one as
// the message's Native, so the journal is all that a repair or a resumed run needs.
type bookmark struct {
	Version int    `json:"v"`
	Session string `json:"session"`
	// Counted is the agent's last count of the whole session's tokens.
	Counted *orchestrator.Usage `json:"counted,omitempty"`
}

// findBookmark returns the last bookmark that an agent left in a conversation, and the
// messages since, which it has not seen. Without one, that is all of them.
func findBookmark(messages []orchestrator.Message, origin string) (bookmark, []orchestrator.Message) {
	for i, m := range slices.Backward(messages) {
		var mark bookmark
		if m.Origin != origin || json.Unmarshal(m.Native, &mark) != nil {
			continue
		}
		switch {
		case mark.Version != bookmarkVersion || !isSessionID(mark.Session):
		case len(m.Calls) > 0: // it never got the result, which means little without the call
			return mark, messages[i:]
		default:
			return mark, messages[i+1:]
		}
	}
	return bookmark{}, messages
}

// isSessionID keeps an id from a journal from being read as an option.
func isSessionID(id string) bool {
	return id != "" && id[0] != '-' && !strings.ContainsFunc(id, func(c rune) bool { return c <= ' ' })
}

// recap returns the prompt that brings an agent up to date with messages that it
// has not seen. The user's words come whole, and the oldest steps are left out first.
func recap(unseen []orchestrator.Message) string {
	isStep := func(m orchestrator.Message) bool { return m.Role != orchestrator.User }
	onlyWords := len(unseen) > 0 && !slices.ContainsFunc(unseen, isStep)
	var parts []string
	room := maxRecapSteps
	for _, m := range slices.Backward(unseen) {
		switch {
		case onlyWords:
			parts = append(parts, m.Text)
		case !isStep(m):
			parts = append(parts, "[user]\n"+m.Text)
		case room > 0:
			part := describe(m)
			room -= len(part)
			if room <= 0 {
				part = "[earlier steps are left out]\n\n" + part
			}
			parts = append(parts, part)
		}
	}
	if !onlyWords {
		parts = append(parts, strings.TrimSpace(recapIntro))
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}

func describe(m orchestrator.Message) string {
	if m.Role == orchestrator.Tool {
		return "[result]\n" + text.Clip(m.Text, maxRecapSteps/2)
	}
	lines := []string{"[assistant]"}
	if m.Text != "" {
		lines = append(lines, text.Clip(m.Text, maxRecapPart))
	}
	for _, call := range m.Calls {
		lines = append(lines, fmt.Sprintf("[call] %s %s", call.Name, text.Clip(call.Arguments, maxRecapPart)))
	}
	return strings.Join(lines, "\n")
}
