package orchestrator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// play drives a state by hand, one thing at a time and in order, and returns a
// line for each decision.
func play(state *State, limit int, work func(Step) Outcome, merge func(Merge) Merged) (log []string) {
	var underWay []Event
	for {
		e, ok := state.Next(limit)
		switch {
		case !ok && len(underWay) == 0:
			return log
		case !ok && underWay[0].Kind == KindStep:
			e, underWay = Event{Kind: KindOutcome, Task: underWay[0].Task, Outcome: new(work(*underWay[0].Step))}, underWay[1:]
		case !ok:
			e, underWay = Event{Kind: KindMerged, Merged: new(merge(*underWay[0].Merge))}, underWay[1:]
		case e.Kind == KindStep:
			underWay, log = append(underWay, e), append(log, fmt.Sprintf("%s %s", e.Step.Action, e.Task))
		case e.Kind == KindMerge:
			underWay = append(underWay, e)
		default:
			log = append(log, fmt.Sprintf("%s %s", e.Status, e.Task))
		}
		state.Apply(e)
	}
}

func planOf(workspace Workspace, specs ...string) Plan {
	plan := Plan{Workspace: workspace}
	for _, spec := range specs {
		ids := strings.Fields(spec)
		plan.Tasks = append(plan.Tasks, Task{ID: ids[0], Prompt: "work", Needs: ids[1:], Verify: "check " + ids[0],
			Repairs: 1, Escalate: true})
	}
	return plan
}

func failing(cause Cause, ids ...string) func(Step) Outcome {
	return func(step Step) Outcome {
		outcome := Outcome{Rungs: 2, Work: step.Task}
		if slices.Contains(ids, step.Task) {
			outcome.Failure = &Failure{Cause: cause}
		}
		return outcome
	}
}

func TestDecisions(t *testing.T) {
	failFast := planOf(Shared, "a", "b")
	failFast.FailFast = true
	for _, c := range []struct {
		name string
		plan Plan
		work func(Step) Outcome
		want string
		exit int
	}{
		{"longest chain first", planOf(Shared, "a", "b", "c b"), failing(""),
			"begin b, passed b, begin a, passed a, begin c, passed c", 0},
		{"repair then escalate", planOf(Shared, "a"), failing(CauseCheck, "a"),
			"begin a, repair a, escalate a, repair a, failed a", 1},
		{"giving up is not repaired", planOf(Shared, "a"), failing(CauseGaveUp, "a"), "begin a, escalate a, failed a", 1},
		{"a blocked check fails at once", planOf(Shared, "a"), failing(CauseSandbox, "a"), "begin a, failed a", 1},
		{"only dependents are skipped", planOf(Shared, "a", "b a", "c b", "d"), failing(CauseRoute, "a"),
			"begin a, failed a, skipped b, skipped c, begin d, passed d", 3},
		{"the budget stops the run", planOf(Shared, "a", "b"), failing(CauseBudget, "a"),
			"begin a, failed a, cancelled b", 4},
		{"a task's budget stops only it", planOf(Shared, "a", "b"), failing(CauseTaskBudget, "a"),
			"begin a, failed a, begin b, passed b", 4},
		{"fail fast", failFast, failing(CauseSchema, "a"), "begin a, failed a, skipped b", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := NewState(c.plan)
			if got := strings.Join(play(state, 1, c.work, nil), ", "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if _, exit := state.Result(); exit != c.exit {
				t.Errorf("exit code %d, want %d", exit, c.exit)
			}
		})
	}
}

func wide(n int) Plan {
	specs := make([]string, n)
	for i := range specs {
		specs[i] = fmt.Sprint("t", i)
	}
	return planOf(Worktree, specs...)
}

func TestHalvingFindsTheTaskThatBreaksTheMerge(t *testing.T) {
	merges := 0
	log := play(NewState(wide(64)), 64, failing(""), func(m Merge) Merged {
		merges++
		if slices.ContainsFunc(m.Changes, func(c Change) bool { return c.Task == "t41" }) {
			return Merged{Failure: &Failure{Cause: CauseMerged}}
		}
		return Merged{Tip: "tip"}
	})
	unusual := slices.DeleteFunc(log, func(line string) bool {
		return strings.HasPrefix(line, "begin") ||
			strings.HasPrefix(line, "passed")
	})
	if want := []string{"mend t41", "failed t41"}; !slices.Equal(unusual, want) || merges > 16 {
		t.Errorf("%v after %d merges; want %v after at most 16", unusual, merges, want)
	}
}

func TestMergeChecksGrowWithTheTasks(t *testing.T) {
	const tasks = 2000
	checks := 0
	play(NewState(wide(tasks)), 4, failing(""), func(m Merge) Merged {
		checks += len(m.Checks)
		return Merged{Tip: "tip"}
	})
	if checks < tasks || checks > 3*tasks {
		t.Errorf("%d checks for %d tasks", checks, tasks)
	}
}

func TestTasksThatClashOnOneFileAllMerge(t *testing.T) {
	state := NewState(wide(6))
	play(state, 6, failing(""), func(m Merge) Merged {
		merged := Merged{Tip: m.Tip, Conflicts: map[string]*Failure{}}
		for _, change := range m.Changes {
			if change.From == merged.Tip {
				merged.Tip += change.Task
			} else {
				merged.Conflicts[change.Task] = &Failure{Cause: CauseConflict, Files: []string{"list.txt"}}
			}
		}
		return merged
	})
	if status, _ := state.Result(); status != Passed || state.Tip() != "t0t1t2t3t4t5" {
		t.Errorf("%s with tip %s", status, state.Tip())
	}
}

func TestResumeRetriesFailuresOnlyAfterAWholeRun(t *testing.T) {
	for ended, want := range map[bool]string{true: "begin a, passed a, begin b, passed b", false: "skipped b"} {
		state := NewState(planOf(Shared, "a", "b a", "c"))
		play(state, 1, failing(CauseSchema, "a"), nil)
		if ended {
			state.Apply(Event{Kind: KindFinished})
		}
		state.Apply(Event{Kind: KindResumed})
		if got := strings.Join(play(state, 1, failing(""), nil), ", "); got != want {
			t.Errorf("ended %v: got %s, want %s", ended, got, want)
		}
	}
}

func TestValidateListsEveryFault(t *testing.T) {
	plan := planOf(Shared, "a b", "b a", "b", "c nobody")
	plan.Tasks[3].Prompt = " "
	want := "duplicate id \"b\"\ntask \"c\" has no prompt\ntask \"c\" needs unknown task \"nobody\"\ncycle: a -> b -> a"
	if err := plan.Validate(); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func BenchmarkChain(b *testing.B) {
	plan := wide(10_000)
	for i := range plan.Tasks[1:] {
		plan.Tasks[i+1].Needs = []string{plan.Tasks[i].ID}
	}
	plan.Workspace = Shared
	for b.Loop() {
		play(NewState(plan), 64, failing(""), nil)
	}
}

func TestMendsOfOneFileTakeTurnsAcrossAResume(t *testing.T) {
	s := NewState(Plan{Workspace: Worktree, Tasks: []Task{{ID: "a"}, {ID: "b"}}})
	settle := func() (steps int) {
		for e, ok := s.Next(2); ok; e, ok = s.Next(2) {
			if s.Apply(e); e.Kind == KindStep {
				steps++
			}
		}
		return steps
	}
	settle()
	conflict := &Failure{Cause: CauseConflict, Files: []string{"list"}}
	s.Apply(Event{Kind: KindOutcome, Task: "a", Outcome: &Outcome{Work: "a"}})
	s.Apply(Event{Kind: KindOutcome, Task: "b", Outcome: &Outcome{Work: "b"}})
	settle()
	s.Apply(Event{Kind: KindMerged, Merged: &Merged{Conflicts: map[string]*Failure{"a": conflict, "b": conflict}}})
	settle()
	interrupted := &Failure{Cause: CauseInterrupted}
	s.Apply(Event{Kind: KindStopped, Failure: interrupted})
	s.Apply(Event{Kind: KindOutcome, Task: "a", Outcome: &Outcome{Failure: interrupted}})
	settle()
	s.Apply(Event{Kind: KindResumed})
	if steps := settle(); steps != 1 {
		t.Fatalf("%d tasks are mended at once, want 1", steps)
	}
}
