package orchestrator

import (
	"maps"
	"slices"
	"strconv"
)

// A check that fails the same way with and without a change may be hopeless: misspelt, or broken by
// something that no task is about. So of the tasks that share it, only one climbs the tiers at a time.
// If that one passes, the rest go on. If it fails, they stop.

// climb is the attempt to fix one check on one set of starting files.
type climb struct {
	// Climber is the task that may try again, or -1.
	Climber int
	// Waiting holds the tasks that wait to hear how it does.
	Waiting []waiter `json:",omitzero"`
	// Fixed and Hopeless say how it did.
	Fixed, Hopeless bool `json:",omitzero"`
}

// waiter is a task with the outcome that is yet to be acted on.
type waiter struct {
	Task    int
	Outcome Outcome
}

// climbKey names a climb.
func climbKey(t *task) string { return strconv.Itoa(t.check) + " " + t.step.From }

// holdBack keeps a task from trying again after a failure that its change did not bear on,
// if another task is trying or has tried. It reports whether it did.
func (s *State) holdBack(i int, outcome Outcome) bool {
	t := &s.tasks[i]
	if outcome.Failure == nil || !outcome.Failure.AsOnBase || t.isCandidate() || t.step.Action == FollowUp ||
		t.step.Mends != nil || s.evaluates {
		return false
	}
	c := s.climbs[climbKey(t)]
	if c == nil {
		c = &climb{Climber: -1}
		s.climbs[climbKey(t)] = c
	}
	switch {
	case c.Fixed || t.climbing != "":
		return false
	case c.Hopeless:
		s.stopAtBaseline(i, c, outcome.Failure)
	case c.Climber >= 0:
		t.phase = blocked
		c.Waiting = append(c.Waiting, waiter{i, Outcome{Failure: outcome.Failure, Rungs: outcome.Rungs, Work: outcome.Work}})
		if s.stop != nil {
			s.cancel(i)
		}
	default:
		if t.repairs < t.maxRepairs || t.escalate && t.step.Rung+1 < outcome.Rungs {
			c.Climber, t.climbing = i, climbKey(t)
		}
		return false
	}
	return true
}

// endClimb acts on a task's round, if it was the last of a climb.
func (s *State) endClimb(i int, outcome Outcome) {
	t := &s.tasks[i]
	if t.climbing == "" || outcome.Failure != nil && !outcome.Suspended() && (t.phase == ready || t.phase == competing) {
		return
	}
	c := s.climbs[t.climbing]
	t.climbing = ""
	switch {
	case outcome.Failure == nil:
		c.Fixed = true
	case outcome.Suspended(): // nothing was learned, so the next one tries
		c.Climber = -1
	default:
		c.Hopeless = true
	}
	s.unblock(c)
}

// unblock acts on the outcomes of the tasks that wait for a climb.
func (s *State) unblock(c *climb) {
	waiting := c.Waiting
	c.Waiting = nil
	for _, w := range waiting {
		if waiter := &s.tasks[w.Task]; waiter.phase == blocked && waiter.status == "" {
			s.worked(w.Task, w.Outcome)
		} else if waiter.phase == blocked {
			c.Waiting = append(c.Waiting, w) // the run has stopped, and a resume takes it up
		}
	}
}

func (s *State) stopAtBaseline(i int, c *climb, check *Failure) {
	failure := Failf(CauseBaseline, "its check fails just as it does without its change, and task %q could not fix it",
		s.tasks[c.Climber].id).WithHint("dsr check shows the failure; fix it, or name another check")
	failure.Output = check.Output
	s.fail(i, failure)
}

// reopenClimbs takes up the tasks that wait for a climb which is no longer under way.
// With retry, checks that were hopeless get another.
func (s *State) reopenClimbs(retry bool) {
	for _, key := range slices.Sorted(maps.Keys(s.climbs)) {
		c := s.climbs[key]
		if c.Climber >= 0 && s.tasks[c.Climber].climbing == key {
			if s.tasks[c.Climber].phase != dropped {
				continue
			}
			s.tasks[c.Climber].climbing, c.Climber = "", -1
		}
		if retry && c.Hopeless {
			c.Climber, c.Hopeless = -1, false
		}
		s.unblock(c)
	}
}
