package task

import (
	"slices"
	"sync"

	"dsr/internal/profile"
	"dsr/orchestrator"
)

// Past is what a task or a child has done so far.
type Past struct {
	Step    orchestrator.Step
	Routing profile.Routing
	// FirstRung is how many rungs the task had climbed when it got this routing.
	FirstRung int

	// Conversation holds the events of its latest conversation. It is dropped when the task is done.
	Conversation []orchestrator.Event
	// OpenedIn is the round that opened that conversation.
	OpenedIn int
	// Briefed says that the conversation has had the opening message of the round under way.
	Briefed   bool
	FollowUps []string

	// Outcome is that of the last round, and Prior that of the last one that was not suspended.
	Outcome, Prior orchestrator.Outcome
	// PriorFrom is the commit that Prior's work is measured against.
	PriorFrom string
	// Clash says why its work last failed to merge, and Redone that it is being mended for that.
	Clash  *orchestrator.Failure
	Redone bool

	// Children counts those that it started itself. Descendants and Spent, in US dollars,
	// are kept for the plan's tasks only, and count children at any depth.
	Children, Descendants int
	Spent                 float64

	byCall   map[string][]string // the children of its unanswered calls
	reserved float64             // for its own request under way
}

// Rungs returns the length of the task's whole ladder.
func (p Past) Rungs() int { return p.FirstRung + len(p.Routing.Ladder) }

func (p Past) lastFollowUp() string { return p.FollowUps[len(p.FollowUps)-1] }

// History holds the [Past] of each task and child. It is a fold over a run's events, so any process
// that has them can go on with the run. The zero History is ready, and safe for concurrent use.
type History struct {
	mu      sync.Mutex
	pasts   map[string]*Past
	merging []orchestrator.Change
}

// Of returns a copy of the past of a task or a child.
func (h *History) Of(id string) Past {
	h.mu.Lock()
	defer h.mu.Unlock()
	return *h.of(id)
}

// ChildrenOf returns the ids of the children that an agent's unanswered call has started.
func (h *History) ChildrenOf(id, call string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.of(id).byCall[call])
}

// Spent returns what the whole run has spent, in US dollars.
func (h *History) Spent() (spent float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, past := range h.pasts {
		spent += past.Spent
	}
	return spent
}

// Recall takes a task's conversation from another history, for a task that is done and is wanted again.
func (h *History) Recall(id string, from *History) {
	conversation := from.Of(id).Conversation
	h.mu.Lock()
	defer h.mu.Unlock()
	h.of(id).Conversation = conversation
}

func (h *History) of(id string) *Past {
	if h.pasts == nil {
		h.pasts = map[string]*Past{}
	}
	if h.pasts[id] == nil {
		h.pasts[id] = new(Past)
	}
	return h.pasts[id]
}

// Apply takes in an event of the run.
func (h *History) Apply(e orchestrator.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case e.Kind == orchestrator.KindResumed:
		// A request that a kill cut off may have been billed in full.
		for id, past := range h.pasts {
			h.of(orchestrator.RootOf(id)).Spent += past.reserved
			past.reserved = 0
		}
	case e.Kind == orchestrator.KindMerge:
		h.merging = e.Merge.Changes
	case e.Kind == orchestrator.KindMerged:
		for id, conflict := range e.Merged.Conflicts {
			if conflict.Cause != orchestrator.CauseWaiting {
				h.of(id).Clash = conflict
			}
		}
		if e.Merged.Failure != nil && len(h.merging) == 1 {
			h.of(h.merging[0].Task).Clash = e.Merged.Failure
		}
	case e.Task != "":
		h.applyToTask(e)
	}
}

func (h *History) applyToTask(e orchestrator.Event) {
	past, root := h.of(e.Task), h.of(orchestrator.RootOf(e.Task))
	if e.Kind == orchestrator.KindRouted && past != root && past.Routing.Ladder == nil {
		h.of(orchestrator.ParentOf(e.Task)).addChild(e.Task, e.CallID)
		root.Descendants++
	}
	if e.Usage != nil {
		root.Spent += e.Usage.CostUSD
		past.reserved = 0
	}
	past.remember(e)
	past.apply(e)
}

func (p *Past) addChild(id, call string) {
	if p.byCall == nil {
		p.byCall = map[string][]string{}
	}
	p.Children++
	p.byCall[call] = append(p.byCall[call], id)
}

// remember keeps the events that a worker needs to go on with the conversation.
func (p *Past) remember(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindAttempt:
		p.Conversation = []orchestrator.Event{e}
		return
	case orchestrator.KindStep:
		if e.Step.Round == p.Step.Round { // announced again, after a resume
			return
		}
	case orchestrator.KindRequest, orchestrator.KindSpent, orchestrator.KindNotice, orchestrator.KindWarning,
		orchestrator.KindCommand, orchestrator.KindWorkspace:
		return
	}
	if p.Conversation != nil {
		p.Conversation = append(p.Conversation, e)
	}
}

func (p *Past) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStep:
		p.Briefed = p.Briefed && e.Step.Round == p.Step.Round
		p.Step, p.Redone = *e.Step, e.Step.Redoes(p.Redone)
	case orchestrator.KindRouted:
		p.Routing, p.FirstRung = profile.RoutingOf(e), p.Step.Rung
	case orchestrator.KindAttempt:
		p.OpenedIn, p.Briefed, p.byCall = p.Step.Round, false, nil
	case orchestrator.KindFollowUp:
		p.FollowUps = append(p.FollowUps, e.Text)
	case orchestrator.KindRequest:
		p.reserved = e.Reserved
	case orchestrator.KindMessage:
		p.Briefed = p.Briefed || e.Message.Role == orchestrator.User
		delete(p.byCall, e.Message.CallID)
	case orchestrator.KindOutcome:
		p.Outcome = *e.Outcome
		if !e.Outcome.Suspended() {
			p.Prior, p.PriorFrom = *e.Outcome, p.Step.From
		}
	case orchestrator.KindDone:
		if e.Failure == nil || !e.Failure.Cause.Suspends() {
			p.Conversation = nil
		}
	}
}
