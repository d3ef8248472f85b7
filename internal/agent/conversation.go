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

	// Of the last reply: the calls that have no result yet, and the ids of those that began.
	unanswered []orchestrator.Call
	begun      map[string]bool
	// endedBy names the tool whose result was final, and finalAnswer is that result's answer.
	endedBy, finalAnswer string

	progress progress
}

// NewConversation returns the conversation that an attempt's event opens.
func NewConversation(attempt orchestrator.Event) *Conversation {
	return &Conversation{System: attempt.Text, Mode: attempt.Mode, history: new(llm.History), begun: map[string]bool{}}
}

// EndedBy names the tool whose final result ended the agent's run. It is empty if
// the model gave an answer of its own, or has been told something since.
func (c *Conversation) EndedBy() string { return c.endedBy }

// Apply folds in one of the agent's events.
func (c *Conversation) Apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindMode:
		c.Override, c.Mode, c.System = e.Name, e.Mode, e.Text
	case orchestrator.KindCall:
		c.begun[e.CallID] = true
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

func (c *Conversation) rewrite(messages []orchestrator.Message) {
	c.history, c.countedTokens, c.countedBytes = new(llm.History), 0, 0
	c.history.Append(messages...)
}

func (c *Conversation) append(m orchestrator.Message) {
	c.history.Append(m)
	switch m.Role {
	case orchestrator.User:
		c.endedBy, c.finalAnswer = "", ""
		if !c.Opened {
			c.Opened, c.progress = true, progress{}
			c.briefs = append(c.briefs, m.Text)
		}
	case orchestrator.Assistant:
		c.replies++
		c.unanswered, c.begun = slices.Clone(m.Calls), map[string]bool{}
		c.progress.replied(m)
	case orchestrator.Tool:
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
