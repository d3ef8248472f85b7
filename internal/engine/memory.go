package engine

import (
	"strings"

	"dsr/internal/agent"
	"dsr/orchestrator"
)

// memory is what the steps of a task, or of a child, need of its past. It is a
// fold over the task's events, so any process that has them can go on with it.
type memory struct {
	step   orchestrator.Step
	routed orchestrator.Event // the latest
	// foot is the step's Rung when routed was made, and so where its ladder starts.
	foot int

	conversation *agent.Conversation // nil once it can't be needed
	begunIn      int                 // the round that opened it
	toolStates   []orchestrator.Event
	followUps    []string
	messages     int // from the user, in this conversation

	// place is the latest workspace event. A worktree's is dropped when the
	// round ends, so one that is set at the start of a step was left by a kill.
	place orchestrator.Event
	// cutOff says that a kill ended a round that may have changed files.
	cutOff bool
	calls  callLog // of that round, the children's too

	outcome   orchestrator.Outcome  // of the last round
	prior     orchestrator.Outcome  // of the last round that ended on its merits
	priorFrom string                // what prior's work is measured against
	clash     *orchestrator.Failure // why its work last failed to merge
	redone    bool
	ref       string

	children int                 // how many it has started
	byCall   map[string][]string // those of its unanswered calls

	// These two count the children too.
	spent       float64
	descendants int
	reserved    float64 // for its own request under way
}

func (m *memory) followUp() string { return m.followUps[len(m.followUps)-1] }

func parentOf(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

func rootOf(id string) string {
	root, _, _ := strings.Cut(id, "/")
	return root
}

// memories holds the memory of each task and child by id.
type memories map[string]*memory

func (ms memories) of(id string) *memory {
	if ms[id] == nil {
		ms[id] = new(memory)
	}
	return ms[id]
}

func (ms memories) apply(e orchestrator.Event) {
	switch {
	case e.Kind == orchestrator.KindResumed:
		// A request that a kill cut off may have been billed in full.
		for id, m := range ms {
			ms[rootOf(id)].spent += m.reserved
			m.reserved = 0
		}
	case e.Kind == orchestrator.KindMerged:
		for id, conflict := range e.Merged.Conflicts {
			ms.of(id).clash = conflict
		}
	case e.Task != "":
		m, root := ms.of(e.Task), ms.of(rootOf(e.Task))
		if e.Kind == orchestrator.KindRouted && m != root && m.routed.Kind == "" {
			ms.of(parentOf(e.Task)).adopt(e)
			root.descendants++
		}
		if e.Usage != nil {
			root.spent, m.reserved = root.spent+e.Usage.CostUSD, 0
		}
		root.calls.apply(e)
		m.apply(e)
	}
}

func (m *memory) adopt(child orchestrator.Event) {
	if m.byCall == nil {
		m.byCall = map[string][]string{}
	}
	m.children++
	m.byCall[child.CallID] = append(m.byCall[child.CallID], child.Task)
}

func (m *memory) apply(e orchestrator.Event) {
	if m.conversation != nil {
		m.conversation.Apply(e)
	}
	switch e.Kind {
	case orchestrator.KindStep:
		if m.conversation != nil && e.Step.Round != m.step.Round {
			m.conversation.Opened = false
		}
		m.step = *e.Step
		m.redone = redoes(*e.Step, m.redone)
	case orchestrator.KindRouted:
		m.routed, m.foot = e, m.step.Rung
	case orchestrator.KindWorkspace:
		if m.place.Snapshot != "" {
			e.Time = m.place.Time // that of the snapshot
		}
		m.place, m.cutOff = e, true
	case orchestrator.KindAttempt:
		m.conversation, m.begunIn = agent.NewConversation(e), m.step.Round
		m.toolStates, m.byCall, m.messages = nil, nil, 1
	case orchestrator.KindFollowUp:
		m.followUps = append(m.followUps, e.Text)
		m.messages++
	case orchestrator.KindToolState:
		m.toolStates = append(m.toolStates, e)
	case orchestrator.KindRequest:
		m.reserved = e.Reserved
	case orchestrator.KindMessage:
		delete(m.byCall, e.Message.CallID)
	case orchestrator.KindOutcome:
		m.ended(*e.Outcome)
	case orchestrator.KindDone:
		if !suspended(e.Failure) {
			m.conversation, m.toolStates = nil, nil
		}
	}
}

func (m *memory) ended(outcome orchestrator.Outcome) {
	m.outcome, m.ref = outcome, outcome.Ref
	if !suspended(outcome.Failure) {
		m.prior, m.priorFrom = outcome, m.step.From
	}
	unsaved := outcome.Failure != nil && outcome.Failure.Cause == orchestrator.CauseInternal
	if m.cutOff = m.cutOff && unsaved; !m.cutOff {
		m.calls = callLog{}
	}
	if m.place.Step != nil && !unsaved {
		m.place = orchestrator.Event{}
	}
}

func suspended(failure *orchestrator.Failure) bool { return failure != nil && failure.Cause.Suspends() }

// redoes reports whether a step is a redo, or a repair that follows one.
func redoes(step orchestrator.Step, lastRedid bool) bool {
	return step.Action == orchestrator.Redo || lastRedid && step.Action == orchestrator.Repair
}
