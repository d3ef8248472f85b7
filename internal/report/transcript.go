package report

import (
	"fmt"
	"strings"
	"time"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Entry is one item of a transcript.
type Entry struct {
	Time time.Time `json:"time"`
	// Kind is "attempt", "user", "reasoning", "assistant", "call", "result",
	// "command", "outcome" or "note".
	Kind string `json:"kind"`
	// Name is a route, a tool, or what a command, an outcome or a note is.
	Name   string `json:"name,omitempty"`
	Text   string `json:"text,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Transcripts is the fold of what was said and done, by task.
type Transcripts struct {
	// Only, unless it is empty, names the one task to keep.
	Only string
	// Limit, unless it is 0, is about the most bytes to keep of an entry.
	Limit int

	entries map[string][]Entry
	// between holds the tasks that have ended one round and not begun the next.
	between map[string]bool
	// tools holds the name of each call that awaits its result.
	tools map[[2]string]string
}

// Of returns a task's transcript.
func (t *Transcripts) Of(task string) []Entry { return list(t.entries[task]) }

// Apply folds in the next event.
func (t *Transcripts) Apply(e orchestrator.Event) {
	if e.Task == "" || t.Only != "" && e.Task != t.Only {
		return
	}
	if t.entries == nil {
		t.entries, t.between, t.tools = map[string][]Entry{}, map[string]bool{}, map[[2]string]string{}
	}
	switch e.Kind {
	case orchestrator.KindAttempt:
		t.add(e, Entry{Kind: "attempt", Name: fmt.Sprintf("%s: %s", e.Tier, e.Route), Text: e.Text})
	case orchestrator.KindMessage:
		if e.Message != nil {
			t.message(e, *e.Message)
		}
	case orchestrator.KindCommand:
		if !t.between[e.Task] { // Each merge may run a task's check again.
			t.add(e, Entry{Kind: "command", Name: CommandName(e), Text: e.Text})
		}
	case orchestrator.KindStep:
		delete(t.between, e.Task)
	case orchestrator.KindOutcome:
		t.between[e.Task] = true
		if outcome := e.Outcome; outcome != nil && outcome.Failure != nil {
			output := outcome.Failure.Output
			if t.Limit > 0 {
				output = excerpt(output, t.Limit*9/10) // It may run a little over, and must not be cut again.
			}
			t.add(e, Entry{Kind: "outcome", Name: fault.Text(outcome.Failure), Text: output, Failed: true})
		} else {
			t.add(e, Entry{Kind: "outcome", Name: string(orchestrator.Passed)})
		}
	case orchestrator.KindCompacted:
		if e.Message != nil {
			t.add(e, Entry{Kind: "note", Name: string(e.Kind), Text: e.Message.Text})
		}
	case orchestrator.KindMode:
		t.add(e, Entry{Kind: "note", Name: string(e.Kind), Text: string(e.Mode)})
	case orchestrator.KindToolState:
		t.add(e, Entry{Kind: "note", Name: e.Name, Text: e.Text})
	case orchestrator.KindRefused, orchestrator.KindWarning, orchestrator.KindNotice:
		t.add(e, Entry{Kind: "note", Name: string(e.Kind), Text: e.Text, Failed: e.Kind != orchestrator.KindNotice})
	}
}

// CommandName names the command that an event announces, with what sets that run of it apart.
func CommandName(e orchestrator.Event) string {
	if len(e.Why) == 0 {
		return e.Name
	}
	return e.Name + " (" + strings.Join(e.Why, ", ") + ")"
}

func (t *Transcripts) message(e orchestrator.Event, m orchestrator.Message) {
	if m.Role == orchestrator.Tool {
		call := [2]string{e.Task, m.CallID}
		t.add(e, Entry{Kind: "result", Name: t.tools[call], Text: m.Text, Failed: m.Failed})
		delete(t.tools, call)
		return
	}
	if m.Reasoning != "" {
		t.add(e, Entry{Kind: "reasoning", Text: m.Reasoning})
	}
	if m.Text != "" {
		t.add(e, Entry{Kind: string(m.Role), Text: m.Text})
	}
	for _, call := range m.Calls {
		t.tools[[2]string{e.Task, call.ID}] = call.Name
		t.add(e, Entry{Kind: "call", Name: call.Name, Text: call.Arguments})
	}
}

func (t *Transcripts) add(e orchestrator.Event, entry Entry) {
	entry.Time = e.Time
	if t.Limit > 0 {
		entry.Text = text.Clip(entry.Text, t.Limit)
	}
	t.entries[e.Task] = append(t.entries[e.Task], entry)
}
