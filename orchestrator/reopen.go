package orchestrator

// reopenAll takes up every unfinished task where it stood. With retry, tasks that
// failed on their merits begin again too.
func (s *State) reopenAll(retry bool) {
	s.line.Displaced = nil
	s.reopen(retry, func(int) bool { return true })
}

// reopenPending takes up only follow-ups, and the work that a rebuild took out of the tip.
func (s *State) reopenPending() {
	wanted := make([]bool, len(s.tasks))
	for i, t := range s.tasks {
		wanted[i] = t.status == "" || t.phase == pending && t.unmet == 0
	}
	for _, i := range s.line.Displaced {
		wanted[i] = true
	}
	s.reopen(false, func(i int) bool { return wanted[s.ownerOf(&s.tasks[i])] })
}

// reopen begins a session for the wanted tasks. The others stay as they ended.
func (s *State) reopen(retry bool, wanted func(int) bool) {
	s.stop, s.finished, s.exitCode = nil, false, ExitPassed
	s.working, s.ready, s.ending = 0, nil, nil
	s.line.Flying, s.line.Confirming = 0, false
	for i := range s.tasks {
		if t := &s.tasks[i]; wanted(i) {
			s.reopenTask(i, retry)
		} else if s.spoilsRun(t) && t.phase != unmerged {
			s.exitCode = max(s.exitCode, t.failure.Cause.ExitCode())
		}
	}
	for i, t := range s.tasks {
		if t.status != "" && !t.announced {
			s.ending = append(s.ending, i)
		} else if t.phase == failed {
			s.skipDependents(i)
		}
		s.settle(i)
	}
	s.resumeMends()
	s.reopenClimbs(retry)
}

func (s *State) reopenTask(i int, retry bool) {
	switch t := &s.tasks[i]; {
	case t.isCandidate():
		s.reopenCandidate(i)
	case t.phase == dropped:
	case t.phase == pending && t.unmet == 0:
		s.mergeAgain(i)
	case t.phase == failed && retry:
		t.phase, t.status, t.failure, t.repairs, t.claims, t.mends = waiting, "", nil, 0, nil, 0
		if t.unmet == 0 {
			s.take(i, Begin, "")
		}
	case t.phase == failed:
		if s.spoilsRun(t) {
			s.exitCode = max(s.exitCode, ExitFailed)
		}
	case t.phase == waiting && t.unmet == 0:
		s.take(i, Begin, "")
	case t.phase != passed:
		t.status, t.failure = "", nil
		if t.phase == ready || t.phase == working || t.phase == unmerged {
			s.claimFiles(i) // a mend that was suspended gave them up
		}
		if t.phase == ready || t.phase == working {
			s.enqueue(i)
		}
	}
}
