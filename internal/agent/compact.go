package agent

import (
	"context"
	"fmt"
	"strings"

	"dsr/internal/llm"
	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/prompts"
)

// bytesPerToken is low for code and English, so that estimates err on the full side.
const bytesPerToken = 3

func (a *Agent) nearlyFull() bool {
	c := a.Conversation
	return a.window > 0 && c.countedTokens+(c.history.Size()-c.countedBytes)/bytesPerToken > a.window*3/4
}

// compact replaces the older part of the history with the task's own words and
// the model's notes on it. It fails with CauseContext if that frees too little.
func (a *Agent) compact(ctx context.Context) error {
	c := a.Conversation
	messages := c.history.Messages()
	whole := size(messages)
	keep := keepable(messages, whole/3)
	old, briefs := messages[:len(messages)-keep], prompts.Join(c.briefs...)
	room := whole*9/10 - size(messages[len(old):]) - len(briefs) - len(a.Prompts.Text("compacted"))
	if room < 200 {
		return orchestrator.Failf(orchestrator.CauseContext, "compaction frees nothing")
	}
	notes, err := a.takeNotes(ctx, old)
	if err != nil {
		return err
	}
	a.Emit(orchestrator.Event{Kind: orchestrator.KindCompacted, Keep: keep, Message: &orchestrator.Message{
		Role: orchestrator.User,
		Text: prompts.Join(briefs, a.Prompts.Text("compacted", "summary", text.Clip(notes, room/2))),
	}})
	return nil
}

// keepable returns how many of the latest messages fit in limit bytes. They
// begin with a reply, so that no call is parted from its result.
func keepable(messages []orchestrator.Message, limit int) (keep int) {
	for i := len(messages) - 1; i > 0; i-- {
		if limit -= size(messages[i : i+1]); limit < 0 {
			break
		}
		if messages[i].Role == orchestrator.Assistant {
			keep = len(messages) - i
		}
	}
	return keep
}

func size(messages []orchestrator.Message) (bytes int) {
	for _, m := range messages {
		bytes += len(m.Text) + len(m.Reasoning)
		for _, call := range m.Calls {
			bytes += len(call.Name) + len(call.Arguments)
		}
	}
	return bytes
}

// takeNotes has the model sum up messages. They go as plain text, which any
// provider takes and which can be cut until it fits.
func (a *Agent) takeNotes(ctx context.Context, messages []orchestrator.Message) (string, error) {
	var record strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&record, "[%s]\n%s\n", m.Role, text.Clip(m.Text, 8<<10))
		for _, call := range m.Calls {
			fmt.Fprintf(&record, "[call] %s %s\n", call.Name, text.Clip(call.Arguments, 2<<10))
		}
	}
	for limit := record.Len(); ; limit /= 2 {
		history := new(llm.History)
		history.Append(orchestrator.Message{Role: orchestrator.User, Text: text.Clip(record.String(), limit)})
		reply, err := a.ask(ctx, llm.Request{System: a.Prompts.Text("compact"), History: history})
		if err == nil {
			a.Emit(orchestrator.Event{Kind: orchestrator.KindSpent, Route: reply.Route, Usage: &reply.Usage})
		}
		if !overflowed(err) || limit < 1<<10 {
			return reply.Message.Text, err
		}
	}
}
