package orchestrator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func chain(n int) Plan {
	plan := wide(n)
	for i := range plan.Tasks[1:] {
		plan.Tasks[i+1].Needs = []string{plan.Tasks[i].ID}
	}
	return plan
}

// A merger names each tip after the work that it holds. The work called culprit breaks the check of victim.
type merger struct {
	culprit, victim string
	checks          int
}

func (m *merger) merge(merge Merge) Merged {
	tip := merge.Tip
	for _, change := range merge.Changes {
		if change.Work != "" {
			tip += "<" + change.Work + ">"
		}
	}
	for _, check := range merge.Checks {
		m.checks++
		if check == m.victim && strings.Contains(tip, "<"+m.culprit+">") {
			return Merged{Failure: &Failure{Cause: CauseMerged, Check: check}}
		}
	}
	return Merged{Tip: tip}
}

func unusual(log []string) string {
	return strings.Join(slices.DeleteFunc(log, func(line string) bool {
		return strings.HasPrefix(line, "begin") || strings.HasPrefix(line, "passed")
	}), ", ")
}

func TestChecksOfAChainGrowWithItsLength(t *testing.T) {
	for _, n := range []int{5, 22, 64, 100, 1000} {
		state, m := NewState(chain(n)), &merger{}
		play(state, 8, failing(""), m.merge)
		if status, _ := state.Result(); status != Passed || len(state.Checks()) != n || m.checks > 4*n {
			t.Errorf("a chain of %d: %s after %d checks in merges", n, status, m.checks)
		}
	}
}

func TestTheTaskThatBreaksAChainIsMended(t *testing.T) {
	for _, culprit := range []int{3, 30, 62, 70, 99} {
		id := fmt.Sprint("t", culprit)
		state, m := NewState(chain(100)), &merger{culprit: id, victim: "t2"}
		log := play(state, 8, func(step Step) Outcome {
			if step.Action == Mend && step.Mends.Work == id {
				return Outcome{Work: "mended"}
			}
			return Outcome{Work: step.Task}
		}, m.merge)
		if got := unusual(log); got != "mend "+id || strings.Count(state.Tip(), "<") != 100 || m.checks > 400 {
			t.Errorf("%s: got %q after %d checks, and the tip %s", id, got, m.checks, state.Tip())
		}
	}
}

func TestAChainEndsBeforeATaskThatCannotBeMended(t *testing.T) {
	state, m := NewState(chain(15)), &merger{culprit: "t12", victim: "t2"}
	log := play(state, 8, failing(""), m.merge)
	if got := unusual(log); got != "mend t12, failed t12, skipped t13, skipped t14" || !strings.HasSuffix(state.Tip(),
		"<t11>") {
		t.Errorf("got %q, and the tip %s", got, state.Tip())
	}
}

func TestATaskIsNotBlamedForWhatItsNeedBroke(t *testing.T) {
	plan := chain(15)
	plan.Tasks[13].Repairs, plan.Tasks[13].Escalate = 0, false
	state, m := NewState(plan), &merger{culprit: "t10", victim: "t2"}
	log := play(state, 8, func(step Step) Outcome {
		switch {
		case step.Action == Mend:
			return Outcome{Work: "mended"}
		case step.Task == "t13" && strings.Contains(step.From, "<t10>"):
			return Outcome{Failure: &Failure{Cause: CauseCheck}}
		}
		return Outcome{Work: step.Task}
	}, m.merge)
	if got := unusual(log); got != "mend t10" {
		t.Errorf("got %q", got)
	}
}

func TestATaskBeingMendedIsNotOvertaken(t *testing.T) {
	// All three change one line, and c starts only once a has merged.
	state := NewState(planOf(Worktree, "a", "b", "c a"))
	var mended bool
	log := play(state, 8, func(step Step) Outcome {
		if step.Task == "b" && step.Action == Mend && !mended { // It takes a repair, and so is slower than c.
			mended = true
			return Outcome{Work: "b", Failure: &Failure{Cause: CauseCheck}}
		}
		return Outcome{Work: step.Task}
	}, func(m Merge) Merged {
		merged := Merged{Tip: m.Tip, Conflicts: map[string]*Failure{}}
		for _, change := range m.Changes {
			switch {
			case len(m.Mending) > 0 && m.Mending[0].Task != change.Task:
				merged.Conflicts[change.Task] = &Failure{Cause: CauseWaiting}
			case change.From != merged.Tip:
				merged.Conflicts[change.Task] = &Failure{Cause: CauseConflict, Files: []string{"file"}}
			default:
				merged.Tip += change.Task
			}
		}
		return merged
	})
	if got := unusual(log); got != "mend b, repair b, mend c" || state.Tip() != "abc" {
		t.Errorf("got %q, and the tip %s", got, state.Tip())
	}
}

func TestARedoOfTheFirstReleaseIsATasksOnlyOne(t *testing.T) {
	state := NewState(planOf(Worktree, "a"))
	conflict := &Merged{Tip: "moved", Conflicts: map[string]*Failure{"a": {Cause: CauseConflict}}}
	for round, action := range []Action{Begin, Redo} {
		state.Apply(Event{Kind: KindStep, Task: "a", Step: &Step{Task: "a", Round: round + 1, Action: action}})
		state.Apply(Event{Kind: KindOutcome, Task: "a", Outcome: &Outcome{Work: "a"}})
		state.Apply(Event{Kind: KindMerge, Merge: &Merge{Changes: []Change{{Task: "a", Work: "a"}}}})
		state.Apply(Event{Kind: KindMerged, Merged: conflict})
	}
	if e, _ := state.Next(1); e.Status != Failed {
		t.Errorf("got %+v", e)
	}
}

func TestWorkThatNeedsOtherPackagesMergesLast(t *testing.T) {
	state, m := NewState(planOf(Worktree, "adds", "uses adds", "a", "b a", "c")), &merger{}
	play(state, 2, func(step Step) Outcome {
		return Outcome{Work: step.Task, Findings: Findings{Outdated: step.Task == "adds"}}
	}, m.merge)
	if tip := state.Tip(); strings.Count(tip, "<") != 5 || !strings.HasSuffix(tip, "<adds><uses>") {
		t.Errorf("got the tip %s", tip)
	}
}
