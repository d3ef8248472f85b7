package orchestrator

import "slices"

// In a long chain, running every earlier check at each merge would take time that grows with the
// square of its length. So there a merge is partial: it runs only its own tasks' checks, and their
// dependents start at once. Those tasks are provisional until a later merge has run every check.
// If that fails, they all return to the line, where halving finds the one to blame.

// fewChecks is how many checks a tip may have and still be given all of them at every merge.
const fewChecks = 6

// unconfirmed is the part of the merge line that deals with partial merges.
type unconfirmed struct {
	// Provisional lists the tasks that have merged since every check last ran, in order.
	Provisional []int
	// Confirmed and ConfirmedChecks are the tip, and the number of its checks, before the first of them.
	Confirmed       string
	ConfirmedChecks int
	// Doubtful lists the tasks that failed on top of provisional work, which may be at fault.
	Doubtful []int

	// Partial says that the latest merge is so, and Confirming that one under way only runs every check.
	Partial, Confirming bool
	// Focus names the task whose check the suspects break, if that is known.
	Focus string
	// Searched says that a search by one check has begun, and nobody has been blamed since.
	Searched bool
}

// mayCheckInPart reports whether a merge of some tasks may be partial. Every check is run once
// the provisional tasks number two thirds of the checks, so those rounds cost 1.5 checks a task.
func (s *State) mayCheckInPart(size int) bool {
	line := &s.line
	if line.Suspects > 0 {
		return line.Focus != "" || len(line.Provisional) > 0
	}
	checks := len(line.Checks)
	return line.Urgent && checks > fewChecks && 3*(len(line.Provisional)+size) < 2*(checks+size)
}

// someChecks returns the checks of a partial merge: its tasks' own and those that they broke
// before, or only the one that is being traced.
func (s *State) someChecks(group []int) (checks []string) {
	line := &s.line
	if j, tracing := s.index[line.Focus]; tracing && line.Suspects > 0 {
		hasIt := func(i int) bool { return s.tasks[i].hasCheck() && s.tasks[i].check == s.tasks[j].check }
		if line.Checked[s.tasks[j].check] || slices.ContainsFunc(group, hasIt) {
			return []string{line.Focus}
		}
		return nil
	}
	for _, i := range group {
		t := &s.tasks[i]
		if t.hasCheck() {
			checks = append(checks, t.id)
		}
		if j, broke := s.index[t.broke]; broke && line.Checked[s.tasks[j].check] {
			checks = append(checks, t.broke)
		}
	}
	return checks
}

// confirmation returns a merge that only runs every check, if provisional work has nothing else to wait for.
func (s *State) confirmation() *Merge {
	line := &s.line
	if len(line.Provisional) == 0 || s.working > 0 {
		return nil
	}
	last := s.tasks[line.Provisional[len(line.Provisional)-1]]
	return &Merge{Tip: line.Tip, Changes: []Change{{Task: last.id}}, Checks: slices.Clone(line.Checks)}
}

func (s *State) acceptProvisionally(i int) {
	t := &s.tasks[i]
	t.phase, t.early, t.claims = provisional, !t.released, nil
	s.line.addCheck(t)
	s.line.Provisional = append(s.line.Provisional, i)
	s.releaseFiles(i)
	s.release(i)
}

// confirm ends the tasks that waited for every check to pass.
func (s *State) confirm() {
	line := &s.line
	for _, i := range line.Provisional {
		s.pass(i)
	}
	for _, i := range line.Doubtful {
		s.tasks[i].phase = failed
		s.end(i, Failed, s.tasks[i].doubt)
	}
	line.Provisional, line.Doubtful, line.Focus, line.Searched = nil, nil, "", false
}

// fail ends a task that has no attempt left, unless a need of its may yet prove to be at fault.
func (s *State) fail(i int, failure *Failure) {
	t := &s.tasks[i]
	switch {
	case t.unmet > 0:
		s.startOver(i)
	case s.buildsOnProvisional(t):
		t.phase, t.doubt = doubtful, failure
		s.line.Doubtful = append(s.line.Doubtful, i)
		s.releaseFiles(i)
		if abandons(s.stop) {
			s.cancel(i)
		}
	default:
		t.phase = failed
		s.end(i, Failed, failure)
	}
}

func (s *State) buildsOnProvisional(t *task) bool {
	return slices.ContainsFunc(t.needs, func(j int) bool { return s.tasks[j].early })
}

// searchProvisional starts the search for a fault among the provisional tasks and a group that followed them.
// If a search by one check blames nobody, as when that check is flaky, the next runs them all.
func (s *State) searchProvisional(group int, check string) {
	line := &s.line
	suspects := len(line.Provisional) + group
	s.unwind()
	line.Suspects, line.Focus = suspects, check
	if line.Searched {
		line.Focus = ""
	}
	line.Searched = true
}

// unwind takes the provisional tasks out of the tip, and puts them back at the front of the line.
func (s *State) unwind() {
	line := &s.line
	if len(line.Provisional) == 0 {
		return
	}
	for _, i := range line.Provisional {
		t := &s.tasks[i]
		t.phase = unmerged
		if t.early {
			t.early = false
			s.retract(i)
		}
	}
	for _, id := range line.Checks[line.ConfirmedChecks:] {
		delete(line.Checked, s.tasks[s.index[id]].check)
	}
	for i := range s.tasks {
		s.keepStart(i)
	}
	line.Tip, line.Checks = line.Confirmed, line.Checks[:line.ConfirmedChecks]
	line.Queue, line.Urgent = slices.Concat(line.Provisional, line.Queue), true
	line.Provisional, line.Doubtful = nil, nil
	for i := range s.tasks {
		switch t := &s.tasks[i]; {
		case t.phase == doubtful:
			s.startOver(i)
		case t.phase == held && t.unmet > 0:
			s.awaitNeeds(i)
		}
	}
}

// retract undoes [State.release], so that a task's dependents wait for it again.
func (s *State) retract(i int) {
	t := &s.tasks[i]
	if !t.released {
		return
	}
	t.released = false
	for _, j := range t.dependents {
		s.tasks[j].unmet++
	}
}

// keepStart has a task that is about to start do so from the present tip, if its needs are leaving that.
func (s *State) keepStart(i int) {
	t := &s.tasks[i]
	if t.unmet == 0 || t.begun || t.phase != competing && (t.phase != ready || !s.startsAtTip(t)) {
		return
	}
	for _, j := range append(s.candidatesOf(i), i) {
		s.tasks[j].step.From, s.tasks[j].begun = s.line.Tip, true
	}
}

// awaitNeeds keeps passed work out of the line until its needs are in the tip again.
func (s *State) awaitNeeds(i int) {
	t := &s.tasks[i]
	t.phase, t.claims = pending, nil
	s.releaseFiles(i)
	s.skipIfNeedEnded(i)
}

// startOver has a task begin again once its needs are in the tip again.
func (s *State) startOver(i int) {
	t := &s.tasks[i]
	s.releaseFiles(i)
	t.phase, t.repairs, t.claims, t.mends = waiting, 0, nil, 0
	s.skipIfNeedEnded(i)
}

func (s *State) skipIfNeedEnded(i int) {
	for _, j := range s.tasks[i].needs {
		need := &s.tasks[j]
		if !need.released && need.status != "" && need.status != Passed && s.tasks[i].status == "" {
			s.skip(i, j)
		}
	}
}

// leavesOutNeeds reports whether a merge took a task, but left out one that it needs.
func (s *State) leavesOutNeeds(group []int, result Merged) bool {
	isLeftOut := func(i int) bool { return result.Conflicts[s.tasks[i].id] != nil }
	return slices.ContainsFunc(group, func(i int) bool {
		return s.tasks[i].unmet > 0 && slices.ContainsFunc(s.tasks[i].needs, isLeftOut)
	})
}

// setAsideUnmet takes out of the line each task whose needs are neither in the tip nor ahead of it.
func (s *State) setAsideUnmet() {
	line := &s.line
	if !slices.ContainsFunc(line.Queue, func(i int) bool { return s.tasks[i].unmet > 0 }) {
		return
	}
	ahead := map[int]bool{}
	isMissing := func(j int) bool { return !s.tasks[j].released && s.tasks[j].phase != passed && !ahead[j] }
	var kept, unmet []int
	for _, i := range line.Queue {
		if slices.ContainsFunc(s.tasks[i].needs, isMissing) {
			unmet = append(unmet, i)
		} else {
			kept, ahead[i] = append(kept, i), true
		}
	}
	line.Queue, line.Suspects = kept, min(line.Suspects, len(kept))
	for _, i := range unmet {
		s.awaitNeeds(i)
	}
}
