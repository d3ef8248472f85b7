package orchestrator

// end decides a task's status, which Next then announces.
func (s *State) end(i int, status Status, failure *Failure) {
	t := &s.tasks[i]
	t.status, t.failure, t.announced = status, failure, false
	s.ending = append(s.ending, i)
	if s.spoilsRun(t) {
		s.exitCode = max(s.exitCode, failure.Cause.ExitCode())
	}
}

// done passes a task's announced end on to the rest of the run.
func (s *State) done(i int) {
	t := &s.tasks[i]
	t.announced = true
	s.releaseFiles(i)
	if t.failure != nil && t.failure.Cause == CauseBudget {
		s.halt(t.failure)
	}
	if t.isCandidate() {
		s.settle(s.ownerOf(t))
		return
	}
	if t.status == Passed {
		s.release(i)
		return
	}
	s.skipDependents(i)
	if s.failFast && t.status == Failed {
		s.halt(Failf(CauseFailFast, "task %q failed, and --fail-fast is set", t.id))
	}
}

func (s *State) release(i int) {
	if s.tasks[i].released {
		return
	}
	s.tasks[i].released = true
	for _, j := range s.tasks[i].dependents {
		d := &s.tasks[j]
		d.unmet--
		switch {
		case d.unmet > 0 || d.status != "":
		case d.phase == pending:
			s.mergeAgain(j)
		case d.phase == waiting:
			s.take(j, Begin, "")
		}
	}
}

func (s *State) skipDependents(i int) {
	for _, j := range s.tasks[i].dependents {
		if d := &s.tasks[j]; (d.phase == waiting || d.phase == pending) && d.status == "" {
			s.skip(j, i)
		}
	}
}

func (s *State) skip(i, need int) {
	s.end(i, Skipped, Failf(CauseNeeds, "it needs %q, which did not pass", s.tasks[need].id))
}

// halt starts no more work. Passed work still merges, since that costs no
// money, unless the whole run is going down.
func (s *State) halt(why *Failure) {
	if s.stop != nil && !abandons(why) {
		return
	}
	s.stop = why
	for i, t := range s.tasks {
		underWay := t.phase == working || t.phase == competing
		inLine := t.phase == unmerged || t.phase == provisional || t.phase == doubtful
		if t.status == "" && !underWay && (!inLine || abandons(why) && !s.line.busy()) {
			s.cancel(i)
		}
	}
}

func abandons(stop *Failure) bool {
	return stop != nil && (stop.Cause == CauseInterrupted || stop.Cause == CauseInternal)
}

func (s *State) cancel(i int) {
	if t := &s.tasks[i]; s.stop.Cause == CauseFailFast && t.step.Round <= 1 && !t.begun {
		s.end(i, Skipped, s.stop)
	} else {
		s.end(i, Cancelled, s.stop)
	}
}
