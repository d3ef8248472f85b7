package task

import (
	"slices"
	"strings"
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
	// Restarted says that the machine went down since the conversation's last message, which may not be its last.
	Restarted bool
	// Reminded says that the agent has been told that it changed nothing, and NoChange holds the
	// reason for that, if it gave one in the round under way.
	Reminded bool
	NoChange string
	// Review is a reviewer's verdict. Vetoed says that the last one on a task's work refused it.
	Review *orchestrator.Review
	Vetoed bool
	// Meant lists files of its work that are no by-products: they have passed, or a file tool wrote them.
	Meant []string
	// Choice is a judge's.
	Choice *orchestrator.Choice

	// Outcome is that of the last round, and Prior that of the last one that was not suspended.
	Outcome, Prior orchestrator.Outcome
	// Passed is the outcome with which the task last passed, if it has.
	Passed *orchestrator.Outcome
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
	cutOff   float64             // for its requests that a kill cut off, until they are booked
	reserved float64             // for its own request under way
}

// Rungs returns the length of the task's whole ladder.
func (p Past) Rungs() int { return p.FirstRung + len(p.Routing.Ladder) }

// isAtWork reports whether the agent has a conversation that does not end with its answer.
func (p Past) isAtWork() bool {
	for _, e := range slices.Backward(p.Conversation) {
		if e.Message != nil {
			return e.Message.Role != orchestrator.Assistant || len(e.Message.Calls) > 0
		}
	}
	return false
}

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

// CutOff returns an event that books each request which a kill cut off, at what it may have cost.
func (h *History) CutOff() (events []orchestrator.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, past := range h.pasts {
		if past.cutOff > 0 {
			usage := &orchestrator.Usage{CostUSD: past.cutOff, Estimated: true}
			events = append(events, orchestrator.Event{Kind: orchestrator.KindSpent, Task: id, Usage: usage})
		}
	}
	slices.SortFunc(events, func(a, b orchestrator.Event) int { return strings.Compare(a.Task, b.Task) })
	return events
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
		for _, past := range h.pasts {
			past.cutOff, past.reserved = past.cutOff+past.reserved, 0
			past.Restarted = past.Restarted || e.Restarted && past.isAtWork()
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
	if e.Kind == orchestrator.KindRouted && e.CallID != "" && past.Routing.Ladder == nil {
		h.of(orchestrator.ParentOf(e.Task)).addChild(e.Task, e.CallID)
		h.of(orchestrator.AuthorOf(e.Task)).Descendants++
	}
	if e.Usage != nil {
		root.Spent += e.Usage.CostUSD
		past.reserved, past.cutOff = 0, 0
	}
	if e.Kind == orchestrator.KindOutcome && e.Outcome.Choice != nil {
		h.adopt(e.Task, e.Outcome.Choice.Candidate)
	}
	if e.Kind == orchestrator.KindMessage {
		h.forgetReview(reviewerID(e.Task, past.Step.Round))
	}
	past.remember(e)
	past.apply(e)
}

// forgetReview has a reviewer begin again, since its author has gone on working, as it may after a resume.
func (h *History) forgetReview(id string) {
	if past := h.pasts[id]; past != nil {
		past.Review, past.Outcome, past.Conversation, past.Briefed = nil, orchestrator.Outcome{}, nil, false
	}
}

// adopt gives a task the conversation of its chosen candidate, for a mend or a follow-up to go on with.
func (h *History) adopt(id, candidate string) {
	past := h.of(id)
	past.Conversation, past.OpenedIn = h.of(candidate).Conversation, past.Step.Round
	for number := 1; h.pasts[orchestrator.CandidateID(id, number)] != nil; number++ {
		h.pasts[orchestrator.CandidateID(id, number)].Conversation = nil
	}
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
		orchestrator.KindCommand, orchestrator.KindExited, orchestrator.KindWorkspace:
		return
	}
	if p.Conversation != nil {
		p.Conversation = append(p.Conversation, e)
	}
}

func (p *Past) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStep:
		if e.Step.Round != p.Step.Round {
			p.Briefed, p.NoChange = false, ""
		}
		p.Step, p.Redone = *e.Step, e.Step.Redoes(p.Redone)
	case orchestrator.KindRouted:
		p.Routing, p.FirstRung = profile.RoutingOf(e), p.Step.Rung
	case orchestrator.KindAttempt:
		p.OpenedIn, p.Briefed, p.byCall = p.Step.Round, false, nil
		p.Reminded, p.NoChange = false, ""
		if !p.Step.Action.Continues() {
			p.Meant = nil
		}
	case orchestrator.KindWorkspace:
		p.Meant = append(slices.Clip(p.Meant), e.Files...)
	case orchestrator.KindReminded:
		p.Reminded = true
	case orchestrator.KindNoChange:
		p.NoChange = e.Text
	case orchestrator.KindVerdict:
		p.Review, p.Choice = e.Review, e.Choice
	case orchestrator.KindFollowUp:
		p.FollowUps, p.Reminded = append(p.FollowUps, e.Text), false
	case orchestrator.KindRequest:
		p.reserved = e.Reserved
	case orchestrator.KindMessage:
		p.Briefed = p.Briefed || e.Message.Role == orchestrator.User
		p.Restarted = false
		delete(p.byCall, e.Message.CallID)
	case orchestrator.KindOutcome:
		p.Outcome = *e.Outcome
		if e.Outcome.Failure == nil && e.Outcome.Ref != "" { // In place, by-products stay among the files.
			p.Meant = e.Outcome.Files
		}
		if review := e.Outcome.Review; review != nil {
			p.Vetoed = !review.Approved
		}
		if !e.Outcome.Suspended() {
			p.Prior, p.PriorFrom = *e.Outcome, p.Step.From
		}
	case orchestrator.KindDone:
		if e.Status == orchestrator.Passed {
			p.Passed = new(p.Outcome)
		}
		mayBeChosen := e.Failure == nil && orchestrator.CandidateNumber(e.Task) > 0
		if !mayBeChosen && (e.Failure == nil || !e.Failure.Cause.Suspends()) {
			p.Conversation = nil
		}
	}
}
