package agent

import (
	"encoding/json"
	"hash/maphash"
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

	// tokens is the provider's count of the history when it had counted bytes.
	tokens, counted int

	unanswered []orchestrator.Call
	begun      map[string]bool // by call id
	cut        bool            // the output limit cut the last reply

	round round
}

// round is what an agent has done since it was last spoken to.
type round struct {
	turns, cuts int
	gaveUp      *orchestrator.Failure
	// seen counts how often each call has had each result since one was last new.
	seen    map[uint64]int
	recent  []uint64
	repeats int
}

// NewConversation returns the conversation that an attempt's event opens.
func NewConversation(attempt orchestrator.Event) *Conversation {
	return &Conversation{System: attempt.Text, Mode: attempt.Mode, history: new(llm.History), begun: map[string]bool{}}
}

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
			c.tokens, c.counted = e.Usage.InputTokens+e.Usage.OutputTokens, c.history.Size()
		}
	case orchestrator.KindCompacted:
		messages := c.history.Messages()
		c.history, c.tokens, c.counted = new(llm.History), 0, 0
		c.history.Append(*e.Message)
		c.history.Append(messages[len(messages)-min(max(e.Keep, 0), len(messages)):]...)
	}
}

func (c *Conversation) append(m orchestrator.Message) {
	c.history.Append(m)
	switch m.Role {
	case orchestrator.User:
		if !c.Opened {
			c.Opened, c.round, c.briefs = true, round{}, append(c.briefs, m.Text)
		}
	case orchestrator.Assistant:
		c.replies++
		c.unanswered, c.begun, c.cut = slices.Clone(m.Calls), map[string]bool{}, m.Failed
		c.round.replied(m)
	case orchestrator.Tool:
		if i := slices.IndexFunc(c.unanswered, func(call orchestrator.Call) bool { return call.ID == m.CallID }); i >= 0 {
			c.round.answered(c.unanswered[i], m.Text)
			c.unanswered = slices.Delete(c.unanswered, i, i+1)
		}
	}
}

func (c *Conversation) last() orchestrator.Message {
	messages := c.history.Messages()
	return messages[len(messages)-1]
}

func (r *round) replied(m orchestrator.Message) {
	r.turns++
	if m.Failed {
		r.cuts++
		return
	}
	r.cuts = 0
	for _, call := range m.Calls {
		if call.Name != GiveUp {
			continue
		}
		// However badly it is put, giving up must never read as success.
		var in giveUpInput
		if json.Unmarshal([]byte(call.Arguments), &in) != nil || in.Reason == "" {
			in.Reason = "no reason given"
		}
		r.gaveUp = orchestrator.Failf(orchestrator.CauseGaveUp, "the agent gave up: %s", in.Reason)
	}
}

var seed = maphash.MakeSeed()

// answered counts repeats. Anything new clears them, so running the same test
// between different edits is not being stuck, but going round a loop is.
func (r *round) answered(call orchestrator.Call, result string) {
	key := maphash.Comparable(seed, [...]string{call.Name, call.Arguments, result})
	if r.seen == nil {
		r.seen = map[uint64]int{}
	}
	if _, known := r.seen[key]; !known {
		for _, old := range r.recent {
			r.seen[old] = 0
		}
		r.recent = r.recent[:0]
	}
	r.seen[key]++
	r.recent, r.repeats = append(r.recent, key), r.seen[key]
}
