package orchestrator

import "slices"

// mergeLine is the line of passed tasks that wait to merge. They go in groups, with one round of
// checks for a whole group, so a wide batch is not made serial. When a group fails, halving it
// finds the task to blame.
type mergeLine struct {
	// Tip is what the next merge goes on top of.
	Tip   string
	Queue []int
	// Flying is how many tasks at the front are being merged now.
	Flying int
	// Suspects is how many at the front are known to hold a fault among them.
	Suspects int
	// Urgent says that some task waits for one in the line.
	Urgent bool

	// Checks holds one merged task for each check that the tip must go on passing.
	Checks  []string
	Checked map[int]bool

	// Displaced lists the tasks that the latest rebuild took out of the tip, until the run is resumed for more.
	Displaced []int

	mending
	unconfirmed
}

// hasCheck reports whether the tip must pass the task's check once it holds the task's work.
func (t *task) hasCheck() bool { return t.check != 0 && !t.readOnly && !t.unchecked }

// noteEvidence takes in whether the task's check speaks of its work. A follow-up that
// fails, or only answers, leaves the work in the tip as it was, and so its check too.
func (t *task) noteEvidence(outcome Outcome) {
	unchecked := outcome.Evidence == EvidenceNone
	onlyAnswers := t.released && outcome.Work == "" && unchecked
	if outcome.Failure == nil && !onlyAnswers {
		t.unchecked, t.late = unchecked, outcome.Outdated
	}
}

func (line *mergeLine) lacksCheck(t *task) bool { return t.hasCheck() && !line.Checked[t.check] }

func (line *mergeLine) addCheck(t *task) {
	if line.lacksCheck(t) {
		line.Checked[t.check] = true
		line.Checks = append(line.Checks, t.id)
	}
}

// busy reports whether a merge is under way.
func (line *mergeLine) busy() bool { return line.Flying > 0 || line.Confirming }

// mustMerge reports whether a passed task has something for the tip: changes, or a new check, which the
// tip must pass though the task found nothing to change. Nor can it pass before its needs have.
func (s *State) mustMerge(t *task) bool {
	return t.work != "" || s.line.lacksCheck(t) || t.unmet > 0 || s.buildsOnProvisional(t)
}

func (s *State) joinLine(i int) {
	t := &s.tasks[i]
	if t.unmet > 0 {
		s.awaitNeeds(i)
		return
	}
	t.phase = unmerged
	at := len(s.line.Queue)
	for !t.late && at > max(s.line.Flying, s.line.Suspects) && s.isLate(s.line.Queue[at-1]) {
		at--
	}
	s.line.Queue = slices.Insert(s.line.Queue, at, i)
	s.line.Urgent = s.line.Urgent || len(t.dependents) > 0 || t.claims != nil
	if abandons(s.stop) {
		s.cancel(i)
	}
}

func (s *State) isLate(i int) bool { return s.tasks[i].late }

// nextMerge returns the merge that is due, if any. Unless something waits for it, a group first grows
// to match the checks so far: that keeps the checks that are run in proportion to the tasks.
func (s *State) nextMerge() *Merge {
	line := &s.line
	size := len(line.Queue)
	switch {
	case line.busy() || abandons(s.stop):
		return nil
	case size == 0:
		return s.confirmation()
	case line.Suspects > 0:
		size = max(line.Suspects/2, 1)
	case !line.Urgent && s.working > 0 && size < len(line.Checks):
		return nil
	case s.isLate(line.Queue[0]):
		if s.working > 0 {
			return nil
		}
	case s.isLate(line.Queue[size-1]):
		size = slices.IndexFunc(line.Queue, s.isLate)
	}
	group := line.Queue[:size]
	merge := &Merge{Tip: line.Tip, Partial: s.mayCheckInPart(size)}
	for _, i := range group {
		t := &s.tasks[i]
		merge.Changes = append(merge.Changes, Change{Task: t.id, From: t.step.From, Work: t.work})
	}
	if line.Suspects == 0 {
		merge.Mending = s.beingMended()
	}
	if merge.Partial {
		merge.Checks = s.someChecks(group)
		return merge
	}
	merge.Checks = slices.Clone(line.Checks)
	for _, i := range group {
		if t := &s.tasks[i]; line.lacksCheck(t) {
			merge.Checks = append(merge.Checks, t.id)
		}
	}
	return merge
}

func (s *State) mergeStarted(merge Merge) {
	line := &s.line
	line.Flying, line.Partial = len(merge.Changes), merge.Partial
	line.Confirming = len(line.Provisional) > 0 && s.inPhase(merge.Changes[0].Task, provisional)
	if line.Confirming {
		line.Flying = 0
	}
}

func (s *State) merged(result Merged) {
	line := &s.line
	group := line.Queue[:line.Flying]
	line.Flying, line.Confirming = 0, false
	switch failure := result.Failure; {
	case failure != nil && abandons(failure):
		s.halt(failure)
	case failure != nil && !line.Partial && len(line.Provisional) > 0:
		s.searchProvisional(len(group), failure.Check)
	case failure != nil && len(group) > 1, s.leavesOutNeeds(group, result):
		line.Suspects = len(group)
	case failure != nil:
		line.Queue, line.Suspects = line.Queue[1:], 0
		s.reject(group[0], failure)
	default:
		line.Queue, line.Suspects = line.Queue[len(group):], max(line.Suspects-len(group), 0)
		s.advance(group, result)
	}
	s.setAsideUnmet()
	if len(line.Owners) == 0 {
		s.readmit()
	}
	line.Urgent = line.Urgent && len(line.Queue) > 0
	if abandons(s.stop) {
		s.halt(s.stop)
	}
}

// advance moves the tip to a merge that passed its checks.
func (s *State) advance(group []int, result Merged) {
	line := &s.line
	if len(line.Provisional) == 0 {
		line.Confirmed, line.ConfirmedChecks = line.Tip, len(line.Checks)
	}
	line.Tip = result.Tip
	// A merge that leaves out every change runs no check.
	confirms := !line.Partial && (len(group) == 0 || len(result.Conflicts) < len(group))
	if confirms {
		s.confirm()
	}
	for _, i := range group {
		switch conflict := result.Conflicts[s.tasks[i].id]; {
		case conflict != nil && conflict.Cause == CauseWaiting:
			line.Deferred = append(line.Deferred, i)
		case conflict != nil:
			s.reject(i, conflict)
		case confirms:
			line.addCheck(&s.tasks[i])
			s.pass(i)
		default:
			s.acceptProvisionally(i)
		}
	}
}

// pass ends a task whose work, if it has any, is in the tip for good.
func (s *State) pass(i int) {
	t := &s.tasks[i]
	t.phase, t.work, t.early = passed, "", false
	s.end(i, Passed, nil)
}
