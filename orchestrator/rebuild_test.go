package orchestrator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func mergeAll(Merge) Merged { return Merged{Tip: "tip"} }

// finishedRun returns the state of a run in trees that is over, in which the named tasks gave up.
func finishedRun(plan Plan, failed ...string) *State {
	state := NewState(plan)
	play(state, 1, failing(CauseSchema, failed...), mergeAll)
	state.Apply(Event{Kind: KindFinished})
	return state
}

func rebuildOnly(state *State, rebuild Rebuild) {
	state.Apply(Event{Kind: KindRebuilt, Rebuild: &rebuild})
	state.Apply(Event{Kind: KindResumed, Run: &RunInfo{PendingOnly: true}})
}

func wantLog(t *testing.T, log []string, want string) {
	t.Helper()
	if got := strings.Join(log, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestADroppedTaskNeverRunsAgainAndFailsNoRun(t *testing.T) {
	state := finishedRun(planOf(Worktree, "a", "b", "c b"), "b")
	rebuildOnly(state, Rebuild{Tip: "new", Dropped: map[string]*Failure{"b": {Cause: CauseDropped}}})
	wantLog(t, play(state, 1, failing(""), mergeAll), "skipped b, skipped c")
	state.Apply(Event{Kind: KindFinished})
	state.Apply(Event{Kind: KindResumed})
	wantLog(t, play(state, 1, failing(""), mergeAll), "")
	if status, _ := state.Result(); status != Passed || state.Finished("b") {
		t.Errorf("the run is %s, and b takes follow-ups: %v", status, state.Finished("b"))
	}
}

func TestARebuildRetriesNoFailedTask(t *testing.T) {
	state := finishedRun(planOf(Worktree, "a", "b"), "b")
	rebuildOnly(state, Rebuild{Tip: "new", Pending: []Change{{Task: "a", Work: "a"}}})
	wantLog(t, play(state, 1, failing(""), mergeAll), "passed a")
	if _, exit := state.Result(); exit != ExitFailed {
		t.Errorf("exit code %d, though b has failed", exit)
	}
}

func TestARebuildThatWasStoppedGoesOnWithItsOwnTasksAlone(t *testing.T) {
	state := NewState(planOf(Worktree, "a", "b a", "c"))
	play(state, 1, failing(CauseRoute, "c"), mergeAll)
	rebuildOnly(state, Rebuild{Tip: "new", Pending: []Change{{Task: "a", Work: "old"}, {Task: "b", Work: "b"}}})
	conflict := func(merge Merge) Merged {
		return Merged{Tip: merge.Tip, Conflicts: map[string]*Failure{"a": {Cause: CauseConflict}}}
	}
	wantLog(t, play(state, 1, failing(CauseRoute, "a"), conflict), "mend a, failed a, skipped b")
	stopped := state.Rebuilding()
	state.Apply(Event{Kind: KindResumed, Run: &RunInfo{PendingOnly: true}})
	wantLog(t, play(state, 1, failing(""), mergeAll), "mend a, passed a, passed b")
	if !stopped || state.Rebuilding() {
		t.Errorf("rebuilding when stopped: %v, and at the end: %v", stopped, state.Rebuilding())
	}
}

func TestPendingWorkWaitsForTheTaskThatItNeeds(t *testing.T) {
	state := finishedRun(planOf(Worktree, "a", "b a"))
	rebuildOnly(state, Rebuild{Tip: "new", Pending: []Change{{Task: "a", Work: "old"}, {Task: "b", Work: "b"}}})
	var merged []string
	play(state, 1, failing(""), func(merge Merge) Merged {
		merged = append(merged, merge.Changes[0].Work)
		if merge.Changes[0].Work == "old" {
			return Merged{Tip: merge.Tip, Conflicts: map[string]*Failure{"a": {Cause: CauseConflict}}}
		}
		return mergeAll(merge)
	})
	wantLog(t, merged, "old, a, b")
}

func TestABrokenCheckBindsNoLaterMerge(t *testing.T) {
	state := finishedRun(planOf(Worktree, "a", "b"))
	rebuildOnly(state, Rebuild{Tip: "new", Broken: map[string]*Failure{"a": {Cause: CauseCheck}}})
	wantLog(t, state.Checks(), "b")
}

// rebuild drops some tasks of a run that has passed, and takes others out of its tip.
func (w *world) rebuild() (dropped []string) {
	pick := func() []string { return w.state.WithDependents(w.plan.Tasks[w.random.IntN(len(w.plan.Tasks))].ID) }
	dropped = pick()
	rebuild := Rebuild{Tip: "rebuilt", Dropped: map[string]*Failure{}}
	for _, id := range dropped {
		rebuild.Dropped[id] = &Failure{Cause: CauseDropped}
	}
	for _, id := range slices.DeleteFunc(pick(), func(id string) bool { return rebuild.Dropped[id] != nil }) {
		rebuild.Pending = append(rebuild.Pending, Change{Task: id, Work: id})
		w.status[id] = ""
	}
	kept := slices.DeleteFunc(slices.Clone(w.tips[w.state.Tip()].tasks), func(id string) bool {
		return w.status[id] == "" || rebuild.Dropped[id] != nil
	})
	w.tips[rebuild.Tip] = tip{kept, kept}
	w.record(Event{Kind: KindRebuilt, Rebuild: &rebuild})
	w.record(Event{Kind: KindResumed, Run: &RunInfo{PendingOnly: true}})
	return dropped
}

func TestRebuildsLoseNoWorkOverRandomGraphsFailuresAndCrashes(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			if w.plan.Workspace != Worktree {
				return
			}
			w.session(3, false)
			dropped := w.rebuild()
			// The drop or the rebase is run again until it is finished, unless the whole run is resumed.
			for !w.session(3, true) || w.state.Rebuilding() {
				w.resumeFor(3, RunInfo{PendingOnly: !w.chance(10)})
			}
			if !w.state.Idle() {
				t.Fatalf("a task has not ended: %v", w.status)
			}
			for range 2 {
				w.resume(3)
				w.session(3, false)
			}
			for _, task := range w.plan.Tasks {
				want := Passed
				if slices.Contains(dropped, task.ID) {
					want = Skipped
				}
				if w.status[task.ID] != want {
					t.Errorf("%s is %s, want %s", task.ID, w.status[task.ID], want)
				}
				w.checkResult(task, want == Passed)
			}
		})
	}
}
