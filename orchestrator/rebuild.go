package orchestrator

import (
	"maps"
	"slices"
)

// Point is a real commit, with a snapshot of it that adds the user's uncommitted
// work and the files of submodules. Tasks work on snapshots; branches hold commits.
type Point struct {
	Commit   string `json:"commit,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
}

// Rebuild gives a run another merged result: one without the tasks that were
// dropped, on another base, or as the user left its branch.
type Rebuild struct {
	// Base is where the branch now starts, and Head where it ends.
	Base Point `json:"base"`
	Head Point `json:"head"`
	// Tip is Head's snapshot, with any merged work that no branch holds.
	Tip string `json:"tip"`
	// Replaces is the commit that the branch was found at.
	Replaces string `json:"replaces,omitempty"`
	// Dropped holds, by task, why it is rejected for good.
	Dropped map[string]*Failure `json:"dropped,omitempty"`
	// Pending holds passed work that is not in Tip, and must merge again.
	Pending []Change `json:"pending,omitempty"`
	// Broken holds, by task, why its check fails on Tip. Its work stays, unverified.
	Broken map[string]*Failure `json:"broken,omitempty"`
}

// WithDependents returns the given tasks and all that need them, however indirectly.
func (s *State) WithDependents(ids ...string) []string {
	return s.closure(ids, func(t *task) []int { return t.dependents })
}

// WithNeeds returns the given tasks and all that they need, however indirectly.
func (s *State) WithNeeds(ids ...string) []string {
	return s.closure(ids, func(t *task) []int { return t.needs })
}

// closure returns the tasks that next leads to from some tasks, with those, in the plan's order.
func (s *State) closure(ids []string, next func(*task) []int) []string {
	seen := map[int]bool{}
	var queue []int
	for _, id := range ids {
		if i, ok := s.index[id]; ok {
			queue = append(queue, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if i := queue[0]; !seen[i] {
			seen[i] = true
			queue = append(queue, next(&s.tasks[i])...)
		}
	}
	var found []string
	for _, i := range slices.Sorted(maps.Keys(seen)) {
		found = append(found, s.tasks[i].id)
	}
	return found
}

// Passed reports whether a task has passed, and its work is merged.
func (s *State) Passed(id string) bool { return s.inPhase(id, passed) }

// Dropped reports whether a task has been rejected for good.
func (s *State) Dropped(id string) bool { return s.inPhase(id, dropped) }

// HasCheck reports whether a task has a check, other than one that its work passed without.
func (s *State) HasCheck(id string) bool {
	i, ok := s.index[id]
	return ok && s.tasks[i].check != 0 && !s.tasks[i].unchecked
}

func (s *State) inPhase(id string, p phase) bool {
	i, ok := s.index[id]
	return ok && s.tasks[i].phase == p
}

// Idle reports whether every task has ended, as it has unless the run was killed.
func (s *State) Idle() bool {
	return !slices.ContainsFunc(s.tasks, func(t task) bool { return t.status == "" })
}

// Rebuilding reports whether the latest rebuild was killed or stopped before all the work that it
// took out of the tip had merged again, or failed to.
func (s *State) Rebuilding() bool {
	return slices.ContainsFunc(s.line.Displaced, func(i int) bool {
		t := &s.tasks[i]
		return t.status == "" || t.phase != failed && t.failure != nil && t.failure.Cause.Suspends()
	})
}

// rebuild puts another tip in place. No step or merge may be under way.
func (s *State) rebuild(r Rebuild) {
	s.unwind()
	s.line.Tip, s.line.Displaced = r.Tip, nil
	for i := range s.tasks {
		t := &s.tasks[i]
		if why := r.Dropped[t.id]; why != nil {
			s.drop(i, why)
		} else if !t.begun && t.step.Action == Begin {
			t.step.From = r.Tip
		}
	}
	for _, change := range r.Pending {
		if s.Passed(change.Task) {
			s.takeOut(s.index[change.Task], change)
		}
	}
	s.requireChecks(r.Broken)
	s.setAsideUnmet()
}

// takeOut notes that a passed task's work has left the tip, so that its dependents wait for it again.
func (s *State) takeOut(i int, change Change) {
	t := &s.tasks[i]
	t.phase, t.status, t.repairs, t.claims, t.mends = pending, "", 0, nil, 0
	t.step.From, t.work = change.From, change.Work
	s.line.Displaced = append(s.line.Displaced, i)
	s.retract(i)
}

// drop rejects a task, and those of its dependents that could now never start.
func (s *State) drop(i int, why *Failure) {
	t := &s.tasks[i]
	t.phase, t.work = dropped, ""
	s.line.Queue = slices.DeleteFunc(s.line.Queue, func(j int) bool { return j == i })
	s.line.Deferred = slices.DeleteFunc(s.line.Deferred, func(j int) bool { return j == i })
	s.line.Suspects = 0
	s.end(i, Skipped, why)
	for _, j := range t.dependents {
		if s.tasks[j].phase == waiting {
			s.drop(j, Failf(CauseDropped, "it needs %q, which was dropped", t.id))
		}
	}
}

// requireChecks has later merges pass the checks of the tasks that the tip holds, but for the broken ones.
func (s *State) requireChecks(broken map[string]*Failure) {
	line := &s.line
	line.Checks, line.Checked = nil, map[int]bool{}
	for i := range s.tasks {
		t := &s.tasks[i]
		if t.inTip() && broken[t.id] == nil {
			line.addCheck(t)
		}
	}
}

// inTip reports whether the tip holds the task's work. It does so even once a follow-up has failed.
func (t *task) inTip() bool { return t.released && !t.early && !t.readOnly && t.phase != dropped }

// Merged returns the tasks whose work the tip holds, with those that found nothing to change.
func (s *State) Merged() []string {
	var ids []string
	for i := range s.tasks {
		if t := &s.tasks[i]; t.inTip() {
			ids = append(ids, t.id)
		}
	}
	return ids
}

// mergeAgain puts a pending task, whose needs are all in the tip, back in the merge line.
func (s *State) mergeAgain(i int) {
	t := &s.tasks[i]
	t.status, t.failure = "", nil
	if s.mustMerge(t) {
		s.joinLine(i)
		return
	}
	t.phase = passed
	s.end(i, Passed, nil)
}
