package orchestrator

import (
	"cmp"
	"container/heap"
)

// take readies a task's next round.
func (s *State) take(i int, action Action, work string) {
	if s.compete(i, action) {
		return
	}
	t := &s.tasks[i]
	last := t.step
	t.step = Step{Task: t.id, Round: last.Round + 1, Action: action, Rung: last.Rung, From: last.From, Work: work}
	if action == Repair || work != "" {
		t.step.Mends = last.Mends
	}
	t.begun, t.status, t.failure = false, "", nil
	s.enqueue(i)
}

func (s *State) enqueue(i int) {
	t := &s.tasks[i]
	t.phase = ready
	if s.stop != nil {
		s.cancel(i)
		return
	}
	heap.Push(&s.ready, place{i, t.step.Round, t.chain})
}

// worked decides what follows a round.
func (s *State) worked(i int, outcome Outcome) {
	s.tasks[i].work = outcome.Work
	if s.holdBack(i, outcome) {
		return
	}
	s.followRound(i, outcome)
	s.endClimb(i, outcome)
}

// followRound gives a task its next round, or its end.
func (s *State) followRound(i int, outcome Outcome) {
	t, failure := &s.tasks[i], outcome.Failure
	t.noteEvidence(outcome)
	if failure != nil && failure.Cause.Suspends() {
		t.work = cmp.Or(t.work, t.step.Work)
		t.phase, t.step.Work = ready, t.work
		s.end(i, failure.Cause.Status(), failure)
		return
	}
	unsettled := failure != nil && failure.Cause == CauseConflict && t.step.Mends != nil
	repairs := failure != nil && (failure.Cause.repairable() || unsettled) && t.repairs < t.maxRepairs
	switch {
	case t.isCandidate() && !repairs:
		s.retire(i, outcome)
	case failure == nil && s.merges && s.mustMerge(t):
		s.joinLine(i)
	case failure == nil:
		t.phase = passed
		s.end(i, Passed, nil)
	case repairs:
		t.repairs++
		s.take(i, Repair, t.work)
	case failure.Cause.escalates() && t.escalate && t.mends == 0 && t.step.Rung+1 < outcome.Rungs:
		t.repairs = 0
		t.step.Rung++
		s.take(i, Escalate, "")
	default:
		s.fail(i, failure)
	}
}

// startsAtTip reports whether the task's step builds on what has merged. Other
// tasks start from the run's base, whatever order the rest finish in.
func (s *State) startsAtTip(t *task) bool {
	if s.evaluates {
		return false
	}
	switch t.step.Action {
	case Begin:
		return len(s.tasks[s.ownerOf(t)].needs) > 0 || t.step.Round > 1
	case FollowUp:
		return t.step.Work == ""
	}
	return t.step.Action == Mend
}
