package orchestrator

import (
	"cmp"
	"container/heap"
	"slices"
	"strconv"
	"strings"
)

// MaxCandidates is the most attempts that a task may make at once.
const MaxCandidates = 16

// Choice says which candidate's work became its task's, and why.
type Choice struct {
	// Candidate is the candidate's id.
	Candidate string  `json:"candidate" mask:"no"`
	By        Chooser `json:"by"`
	// Reasons are the judge's.
	Reasons string `json:"reasons,omitempty"`
}

// Chooser is what decided a [Choice].
type Chooser string

// The choosers.
const (
	ByNone     Chooser = "none"     // no candidate passed, and this one's failure stands for all
	ByGates    Chooser = "gates"    // it alone passed
	ByEvidence Chooser = "evidence" // it alone had the strongest evidence
	ByJudge    Chooser = "judge"
	BySize     Chooser = "size" // the finalists were the same, or the judge gave no verdict: the smallest change
)

// CandidateID returns the id of a task's candidate, by its number from 1.
func CandidateID(task string, number int) string { return task + "/c" + strconv.Itoa(number) }

// CandidateNumber returns the number of the candidate with an id, or 0 if it is no candidate's.
func CandidateNumber(id string) int {
	_, child, _ := strings.Cut(id, "/")
	digits, isCandidate := strings.CutPrefix(child, "c")
	if !isCandidate {
		return 0
	}
	number, _ := strconv.Atoi(digits) // 0 unless they are all digits
	return number
}

// Entrants returns a task's candidates as tasks of their own, or nil if it makes one attempt at a time.
func (t Task) Entrants() []Task {
	if t.Candidates < 2 {
		return nil
	}
	entrants := make([]Task, t.Candidates)
	for i := range entrants {
		entrants[i] = t
		entrants[i].ID, entrants[i].Candidates = CandidateID(t.ID, i+1), 0
	}
	return entrants
}

// addCandidates gives each candidate an entry after those of the plan's tasks. It takes
// steps and repairs as they do, but its end matters only to the task that owns it.
func (s *State) addCandidates(plan Plan) {
	for _, spec := range plan.Tasks {
		for _, entrant := range spec.Entrants() {
			s.index[entrant.ID] = len(s.tasks)
			s.tasks = append(s.tasks, task{
				id: entrant.ID, maxRepairs: entrant.Repairs, phase: eliminated, status: Skipped, announced: true,
			})
		}
	}
}

func (t *task) isCandidate() bool { return CandidateNumber(t.id) > 0 }

// ownerOf returns the index of the plan's task that an entry is, or is a candidate of.
func (s *State) ownerOf(t *task) int { return s.index[RootOf(t.id)] }

func (s *State) candidatesOf(i int) (candidates []int) {
	for {
		j, ok := s.index[CandidateID(s.tasks[i].id, len(candidates)+1)]
		if !ok {
			return candidates
		}
		candidates = append(candidates, j)
	}
}

// compete has a task's candidates take a step in its place, and reports whether they do. Only
// fresh attempts compete: a follow-up or a redo builds on the one piece of work that won.
func (s *State) compete(i int, action Action) bool {
	candidates := s.candidatesOf(i)
	if len(candidates) == 0 || action != Begin && action != Escalate {
		return false
	}
	t := &s.tasks[i]
	t.phase, t.status, t.failure, t.begun = competing, "", nil, action == Escalate
	for _, j := range candidates {
		c := &s.tasks[j]
		c.repairs, c.step.Rung, c.step.From = 0, t.step.Rung, t.step.From
		s.take(j, action, "")
	}
	return true
}

// shareStart has all of a task's candidates start from the commit that the first one did.
func (s *State) shareStart(candidate *task) {
	i := s.ownerOf(candidate)
	if s.tasks[i].begun {
		return
	}
	for _, j := range append(s.candidatesOf(i), i) {
		s.tasks[j].step.From, s.tasks[j].begun = candidate.step.From, true
	}
}

// retire ends a candidate that has passed, or has no repair left.
func (s *State) retire(j int, outcome Outcome) {
	c := &s.tasks[j]
	if outcome.Failure != nil {
		c.phase = eliminated
		s.end(j, Failed, outcome.Failure)
		return
	}
	c.phase, c.strength = survived, outcome.strength()
	s.end(j, Passed, nil)
}

// strength ranks the evidence for passed work.
func (o Outcome) strength() int {
	switch {
	case !o.Verified:
		return 0
	case o.Evidence == EvidenceFixed:
		return 2
	}
	return 1
}

// settle gives a task the step that chooses among its candidates, once they have all ended.
func (s *State) settle(i int) {
	t := &s.tasks[i]
	if t.phase != competing || t.status != "" {
		return
	}
	candidates := s.candidatesOf(i)
	open := func(j int) bool { return s.tasks[j].status == "" || !s.tasks[j].announced }
	if slices.ContainsFunc(candidates, open) {
		return
	}
	survivors := s.inPhaseAmong(candidates, survived)
	losers := s.inPhaseAmong(candidates, eliminated)
	suspended := s.inPhaseAmong(candidates, ready)
	switch {
	case s.stop != nil && s.stop.Cause != CauseBudget:
		s.cancel(i)
	case len(survivors) > 0:
		t.repairs = 0
		s.choose(i, s.strongest(survivors))
	case len(suspended) > 0 && (len(losers) == 0 || s.stop != nil):
		why := s.tasks[suspended[0]].failure
		s.end(i, why.Cause.Status(), why)
	default:
		t.repairs = t.maxRepairs // The candidates have had them.
		escalates := slices.IndexFunc(losers, func(j int) bool { return s.tasks[j].failure.Cause.escalates() })
		s.choose(i, []int{losers[max(escalates, 0)]})
	}
}

func (s *State) inPhaseAmong(tasks []int, p phase) []int {
	return slices.DeleteFunc(slices.Clone(tasks), func(j int) bool { return s.tasks[j].phase != p })
}

func (s *State) strongest(survivors []int) []int {
	best := slices.MaxFunc(survivors, func(a, b int) int { return cmp.Compare(s.tasks[a].strength, s.tasks[b].strength) })
	return slices.DeleteFunc(survivors, func(j int) bool { return s.tasks[j].strength < s.tasks[best].strength })
}

// choose readies a task's choice. It does so even when the budget has run out, since work
// that has passed is paid for, and only the judge costs more.
func (s *State) choose(i int, finalists []int) {
	t := &s.tasks[i]
	t.step = Step{Task: t.id, Round: t.step.Round + 1, Action: Choose, Rung: t.step.Rung, From: t.step.From}
	for _, j := range finalists {
		t.step.Finalists = append(t.step.Finalists, s.tasks[j].id)
	}
	t.phase = ready
	heap.Push(&s.ready, place{i, t.step.Round, t.chain})
}

// reopenCandidate takes up a candidate that was left unfinished, if its task still waits for it.
func (s *State) reopenCandidate(j int) {
	c := &s.tasks[j]
	if (c.phase == ready || c.phase == working) && s.tasks[s.ownerOf(c)].phase == competing {
		c.status, c.failure = "", nil
		s.enqueue(j)
	}
}
