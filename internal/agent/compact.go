package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/llm"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/orchestrator"
	"dsr/prompts"
)

const (
	// bytesPerToken is low for code and English, so that estimates err on the full side.
	bytesPerToken = 3
	// Notes shorter than leastNotes bytes, such as "Let me continue", are asked for again.
	leastNotes = 80
	// How many of the changed files, and of the latest commands, follow the notes.
	maxListedFiles, maxListedCommands = 100, 5
)

func (a *Agent) nearlyFull() bool {
	c := a.Conversation
	return a.window > 0 && c.countedTokens+(c.history.Size()-c.countedBytes)/bytesPerToken > a.window*3/4
}

// compact replaces the older part of the history with the task's own words, the
// model's notes, and the facts that dsr knows. Full says that the provider has
// refused the history as it is. It fails with CauseContext if that frees too little.
func (a *Agent) compact(ctx context.Context, full bool) error {
	c := a.Conversation
	messages := c.history.Messages()
	whole := size(messages)
	keep := keepable(messages, whole/3)
	old, briefs := messages[:len(messages)-keep], prompts.Join(c.briefs...)
	room := whole*9/10 - size(messages[len(old):]) - len(briefs) - len(a.Prompts.Text("compacted"))
	if room < 200 {
		return orchestrator.Failf(orchestrator.CauseContext, "compaction frees nothing")
	}
	notes, err := a.takeNotes(ctx, old, full)
	if err != nil {
		return err
	}
	summary := prompts.Join(text.Clip(notes, room/2), text.Clip(a.facts(ctx), room/4))
	a.Emit(orchestrator.Event{Kind: orchestrator.KindCompacted, Keep: keep, Message: &orchestrator.Message{
		Role: orchestrator.User, Text: prompts.Join(briefs, a.Prompts.Text("compacted", "summary", summary)),
	}})
	return nil
}

// keepable returns how many of the latest messages fit in limit bytes. They
// begin with a reply, so that no call is parted from its result.
func keepable(messages []orchestrator.Message, limit int) (keep int) {
	for i := len(messages) - 1; i > 0; i-- {
		limit -= size(messages[i : i+1])
		if limit < 0 {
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

// takeNotes has the model sum up its work. It is asked first in the conversation itself,
// which the provider has cached, and then, if that gives no notes, with a record of old.
func (a *Agent) takeNotes(ctx context.Context, old []orchestrator.Message, full bool) (string, error) {
	var notes string
	var err error
	if full {
		notes, err = a.notesOnRecord(ctx, old)
	} else {
		request := a.request(ctx)
		request.History = historyOf(append(request.History.Messages(), fromUser(a.Prompts.Text("compact")))...)
		notes, err = a.askForNotes(ctx, request)
	}
	if len(notes) >= leastNotes || err != nil && (full || !overflowed(err)) {
		return notes, err
	}
	second, err := a.notesOnRecord(ctx, old)
	return cmp.Or(second, notes), err
}

// notesOnRecord sends messages as plain text, which can be cut until it fits.
func (a *Agent) notesOnRecord(ctx context.Context, messages []orchestrator.Message) (string, error) {
	var record strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&record, "[%s]\n%s\n", m.Role, text.Clip(m.Text, 8<<10))
		for _, call := range m.Calls {
			fmt.Fprintf(&record, "[call] %s %s\n", call.Name, text.Clip(call.Arguments, 2<<10))
		}
	}
	for limit := record.Len(); ; limit /= 2 {
		// If the record came last, a model might go on with the work instead.
		history := historyOf(fromUser(text.Clip(record.String(), limit) + "\n[end of the record]\nNow write the notes."))
		notes, err := a.askForNotes(ctx, llm.Request{System: a.Prompts.Text("compact"), History: history})
		if !overflowed(err) || limit < 1<<10 {
			return notes, err
		}
	}
}

// askForNotes returns no notes if the model made a call instead.
func (a *Agent) askForNotes(ctx context.Context, request llm.Request) (string, error) {
	reply, err := a.ask(ctx, request)
	if err != nil {
		return "", err
	}
	a.Emit(orchestrator.Event{Kind: orchestrator.KindSpent, Route: reply.Route, Usage: &reply.Usage})
	if kindOf(reply.Message) != replyAnswer {
		return "", nil
	}
	return strings.TrimSpace(reply.Message.Text), nil
}

// facts returns what dsr saw the agent do, which its notes may leave out.
func (a *Agent) facts(ctx context.Context) string {
	var files, commands []string
	for _, call := range a.Conversation.calls {
		switch call.tool {
		case toolname.Write, toolname.Edit, toolname.ApplyPatch:
			if !call.failed {
				files = append(files, call.summary)
			}
		case toolname.Bash:
			commands = append(commands, call.String())
		}
	}
	if a.Changed != nil {
		files = append(files, a.Changed(ctx)...)
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	if len(files) > maxListedFiles {
		files = append(files[:maxListedFiles], fmt.Sprintf("and %d more", len(files)-maxListedFiles))
	}
	var facts []string
	if len(files) > 0 {
		facts = append(facts, "Files changed so far: "+strings.Join(files, ", "))
	}
	if latest := commands[max(len(commands)-maxListedCommands, 0):]; len(latest) > 0 {
		facts = append(facts, "The latest commands:\n"+strings.Join(latest, "\n"))
	}
	return prompts.Join(facts...)
}
