package orchestrator

import (
	"maps"
	"slices"
)

// maxMends bounds how often a task is mended. It gets another only if the tip moved during the last.
const maxMends = 3

// mending is the part of the merge line that deals with work that does not fit the tip.
type mending struct {
	// Tasks that conflict in a file are mended one at a time, or they would conflict with each
	// other again. Owners maps such a file to its task, and Held lists those that wait their turn.
	Owners map[string]int
	Held   []int
	// Deferred lists the tasks that would have overtaken one that is being mended.
	Deferred []int
}

// reject has a task that does not merge mended, or fails it.
func (s *State) reject(i int, failure *Failure) {
	t := &s.tasks[i]
	s.line.Focus, s.line.Searched = "", false
	overtaken := t.step.From != s.line.Tip && t.mends < maxMends
	if t.mends > 0 && !overtaken || failure.Cause.Suspends() {
		t.phase = failed
		s.end(i, Failed, failure)
		return
	}
	t.phase, t.repairs, t.claims, t.broke = held, 0, failure.Files, failure.Check
	t.mends++
	if failure.Cause != CauseConflict || len(t.claims) == 0 {
		t.claims = []string{""} // a failed check can't be pinned on files
	}
	// One that is mended again keeps its place ahead of those that it held up.
	freed := s.disown(i)
	if !s.mend(i) {
		s.line.Held = append(s.line.Held, i)
	}
	if freed {
		s.resumeMends()
	}
}

// mend readies a held task, unless another is being mended in one of its files.
func (s *State) mend(i int) bool {
	t := &s.tasks[i]
	if s.stop != nil && t.status == "" {
		s.cancel(i)
	}
	if t.status != "" {
		return false
	}
	for _, file := range t.claims {
		if _, taken := s.line.Owners[file]; taken {
			return false
		}
	}
	s.claimFiles(i)
	passed := &Change{Task: t.id, From: t.step.From, Work: t.work}
	s.take(i, Mend, "")
	t.step.Mends = passed
	return true
}

func (s *State) claimFiles(i int) {
	for _, file := range s.tasks[i].claims {
		s.line.Owners[file] = i
	}
}

// disown takes away the files that a task has claimed, and reports whether it had any.
func (s *State) disown(i int) bool {
	owned := len(s.line.Owners)
	if s.tasks[i].mends > 0 {
		maps.DeleteFunc(s.line.Owners, func(_ string, owner int) bool { return owner == i })
	}
	return len(s.line.Owners) < owned
}

// releaseFiles lets the tasks that waited behind task i go ahead.
func (s *State) releaseFiles(i int) {
	if s.disown(i) {
		s.resumeMends()
	}
}

func (s *State) resumeMends() {
	s.line.Held = slices.DeleteFunc(s.line.Held, func(i int) bool { return s.tasks[i].phase != held || s.mend(i) })
	s.readmit()
}

// readmit puts the deferred tasks back in the line.
func (s *State) readmit() {
	deferred := s.line.Deferred
	s.line.Deferred = nil
	for _, i := range deferred {
		if s.tasks[i].status == "" {
			s.joinLine(i)
		} else { // cancelled, and it merges when the run is resumed
			s.line.Queue = append(s.line.Queue, i)
		}
	}
}

// beingMended returns the passed work of the tasks that are being mended.
func (s *State) beingMended() (changes []Change) {
	for _, i := range slices.Compact(slices.Sorted(maps.Values(s.line.Owners))) {
		if change := s.tasks[i].step.Mends; change != nil {
			changes = append(changes, *change)
		}
	}
	return changes
}
