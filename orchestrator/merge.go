package orchestrator

import "slices"

// mergeLine is the line of passed tasks that wait to merge. They go in groups,
// with one round of checks for a whole group, so a wide batch is not made
// serial. When a group fails, halving it finds the task to blame.
type mergeLine struct {
	tip   string
	queue []int
	// flying is how many tasks at the front are being merged now.
	flying int
	// suspects is how many at the front are known to hold a fault among them.
	suspects int
	// urgent says that some task waits for one in the line.
	urgent bool

	// checks holds one merged task for each check that the tip must go on passing.
	checks  []string
	checked map[int]bool

	// Tasks that clashed on a file are redone one at a time, or they would
	// clash with each other again. owners maps such a file to its task.
	held   []int
	owners map[string]int
}

// wants reports whether a passed task has something for the tip: changes, or a
// new check, which the tip must pass though the task found nothing to change.
func (line *mergeLine) wants(t *task) bool {
	return t.work != "" || !t.readOnly && line.lacksCheck(t)
}

func (line *mergeLine) lacksCheck(t *task) bool { return t.check != 0 && !line.checked[t.check] }

func (s *State) joinLine(i int) {
	t := &s.tasks[i]
	t.phase = unmerged
	s.line.queue = append(s.line.queue, i)
	s.line.urgent = s.line.urgent || len(t.dependents) > 0 || t.redo != nil
	if abandons(s.stop) {
		s.cancel(i)
	}
}

// nextMerge returns the merge that is due, if any. Every merge runs every check
// so far, so unless something waits for it, a group first grows to match them:
// that keeps the checks run in proportion to the tasks.
func (s *State) nextMerge() *Merge {
	line := &s.line
	size := len(line.queue)
	switch {
	case size == 0 || line.flying > 0 || abandons(s.stop):
		return nil
	case line.suspects > 0:
		size = max(line.suspects/2, 1)
	case !line.urgent && s.working > 0 && size < len(line.checks):
		return nil
	}
	merge := &Merge{Tip: line.tip, Checks: slices.Clone(line.checks)}
	for _, i := range line.queue[:size] {
		t := &s.tasks[i]
		merge.Changes = append(merge.Changes, Change{Task: t.id, From: t.step.From, Work: t.work})
		if line.lacksCheck(t) {
			merge.Checks = append(merge.Checks, t.id)
		}
	}
	return merge
}

func (s *State) merged(result Merged) {
	line := &s.line
	group := line.queue[:line.flying]
	line.flying = 0
	switch failure := result.Failure; {
	case failure != nil && abandons(failure):
		s.halt(failure)
	case failure != nil && len(group) > 1:
		line.suspects = len(group)
	case failure != nil:
		line.queue, line.suspects = line.queue[1:], 0
		s.reject(group[0], failure)
	default:
		line.tip = result.Tip
		line.queue, line.suspects = line.queue[len(group):], max(line.suspects-len(group), 0)
		for _, i := range group {
			if conflict := result.Conflicts[s.tasks[i].id]; conflict != nil {
				s.reject(i, conflict)
			} else {
				s.accept(i)
			}
		}
	}
	line.urgent = line.urgent && len(line.queue) > 0
	if abandons(s.stop) {
		s.halt(s.stop)
	}
}

func (s *State) accept(i int) {
	t, line := &s.tasks[i], &s.line
	if line.lacksCheck(t) {
		line.checked[t.check] = true
		line.checks = append(line.checks, t.id)
	}
	t.phase, t.work = passed, ""
	s.end(i, Passed, nil)
}

// reject has a task that does not merge redone, once.
func (s *State) reject(i int, failure *Failure) {
	t := &s.tasks[i]
	if t.redo != nil || failure.Cause.Suspends() {
		t.phase = failed
		s.end(i, Failed, failure)
		return
	}
	t.phase, t.repairs, t.redo = held, 0, failure.Files
	if failure.Cause != CauseConflict || len(t.redo) == 0 {
		t.redo = []string{""} // a failed check can't be pinned on files
	}
	if !s.redo(i) {
		s.line.held = append(s.line.held, i)
	}
}

// redo readies a held task, unless another is being redone on one of its files.
func (s *State) redo(i int) bool {
	t := &s.tasks[i]
	if s.stop != nil {
		if t.status == "" {
			s.cancel(i)
		}
		return false
	}
	for _, file := range t.redo {
		if _, taken := s.line.owners[file]; taken {
			return false
		}
	}
	s.claimFiles(i)
	s.take(i, Redo, "")
	return true
}

func (s *State) claimFiles(i int) {
	for _, file := range s.tasks[i].redo {
		s.line.owners[file] = i
	}
}

// releaseFiles lets the tasks that were held behind task i go ahead.
func (s *State) releaseFiles(i int) {
	owned := len(s.line.owners)
	for _, file := range s.tasks[i].redo {
		if s.line.owners[file] == i {
			delete(s.line.owners, file)
		}
	}
	if len(s.line.owners) < owned {
		s.resumeRedos()
	}
}

func (s *State) resumeRedos() {
	s.line.held = slices.DeleteFunc(s.line.held, func(i int) bool { return s.tasks[i].phase != held || s.redo(i) })
}
