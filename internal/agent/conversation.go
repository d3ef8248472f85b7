package agent

import (
	"slices"

	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/scoring"
)

// Conversation is an agent's memory. It is a fold over the agent's events, so a
// resumed agent is in just the state that the interrupted one was.
type Conversation struct {
	System string
	Mode   scoring.Mode
	// Override is the mode that was chosen after the conversation began, as it was spelt.
	Override string
	// Opened says that the round under way has had its opening message.
	Opened bool

	history *llm.History
	// briefs holds each round's opening message, which compaction keeps.
	briefs  []string
	replies int

	// The provider counted the first countedBytes of the history as countedTokens.
	countedTokens, countedBytes int

	// unanswered holds the calls of the last reply that have no result yet.
	unanswered []orchestrator.Call
	// endedBy names the tool whose result was final, and finalAnswer is that result's answer.
	endedBy, finalAnswer string

	// calls holds every call that began, and callByID its place there.
	calls    []callRecord
	callByID map[string]int
	// long holds the results that stubs may replace, and stubbed the texts that they have replaced.
	long    []longResult
	stubbed []string

	progress progress
}

// callRecord is what is remembered of a call, also once it has left the history.
type callRecord struct {
	tool, summary string
	turn          int
	failed        bool
}

func (c callRecord) String() string {
	if c.failed {
		return "failed: " + c.summary
	}
	return "worked: " + c.summary
}

// NewConversation returns the conversation that an attempt's event opens.
func NewConversation(attempt orchestrator.Event) *Conversation {
	return &Conversation{System: attempt.Text, Mode: attempt.Mode, history: historyOf(), callByID: map[string]int{}}
}

// Apply folds in one of the agent's events.
func (c *Conversation) Apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindMode:
		c.Override, c.Mode, c.System = e.Name, e.Mode, e.Text
	case orchestrator.KindCall:
		c.callByID[e.CallID] = len(c.calls)
		c.calls = append(c.calls, callRecord{tool: e.Name, summary: e.Text, turn: c.replies})
	case orchestrator.KindStubbed:
		c.applyStubs(e.Stubs)
	case orchestrator.KindMessage:
		c.append(*e.Message)
		if e.Usage != nil {
			c.countedTokens, c.countedBytes = e.Usage.InputTokens+e.Usage.OutputTokens, c.history.Size()
		}
		if e.Name != "" && c.endedBy == "" {
			c.endedBy, c.finalAnswer = e.Name, e.Text
		}
	case orchestrator.KindCompacted:
		messages := c.history.Messages()
		kept := messages[len(messages)-min(max(e.Keep, 0), len(messages)):]
		c.rewrite(append([]orchestrator.Message{*e.Message}, kept...))
	}
}

// rewrite puts other messages in place of the history.
func (c *Conversation) rewrite(messages []orchestrator.Message) {
	c.history, c.countedTokens, c.countedBytes, c.long = historyOf(), 0, 0, nil
	for _, m := range messages {
		c.addToHistory(m)
	}
}

func (c *Conversation) addToHistory(m orchestrator.Message) {
	if call := c.call(m.CallID); call != nil && len(m.Text) >= leastStubbed && call.mayStub() {
		c.long = append(c.long, longResult{index: len(c.history.Messages()), turn: call.turn, offset: c.history.Size()})
	}
	c.history.Append(m)
}

// call returns nil for a call that has not begun.
func (c *Conversation) call(id string) *callRecord {
	if i, ok := c.callByID[id]; ok {
		return &c.calls[i]
	}
	return nil
}

func (c *Conversation) append(m orchestrator.Message) {
	c.addToHistory(m)
	switch m.Role {
	case orchestrator.User:
		c.endedBy, c.finalAnswer = "", ""
		if !c.Opened {
			c.Opened, c.progress = true, progress{}
			c.briefs = append(c.briefs, m.Text)
		}
	case orchestrator.Assistant:
		c.replies++
		c.unanswered = slices.Clone(m.Calls)
		for _, call := range m.Calls {
			delete(c.callByID, call.ID) // After a compaction, a server may use an id again.
		}
		c.progress.replied(m)
	case orchestrator.Tool:
		if call := c.call(m.CallID); call != nil {
			call.failed = m.Failed
		}
		i := slices.IndexFunc(c.unanswered, func(call orchestrator.Call) bool { return call.ID == m.CallID })
		if i >= 0 {
			c.progress.answered(c.unanswered[i], m.Text)
			c.unanswered = slices.Delete(c.unanswered, i, i+1)
		}
	}
}

func (c *Conversation) last() orchestrator.Message {
	messages := c.history.Messages()
	return messages[len(messages)-1]
}

func historyOf(messages ...orchestrator.Message) *llm.History {
	history := new(llm.History)
	history.Append(messages...)
	return history
}

func fromUser(text string) orchestrator.Message {
	return orchestrator.Message{Role: orchestrator.User, Text: text}
}
