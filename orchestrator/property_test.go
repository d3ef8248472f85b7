package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
)

// world runs a random plan with random failures, and crashes at random points.
type world struct {
	*testing.T
	random  *rand.Rand
	plan    Plan
	state   *State
	journal []Event

	underWay []Event
	status   map[string]Status
	merged   map[string]int
	// awaiting holds the tasks that passed a round and have not been told to redo it.
	awaiting map[string]bool
	contests contests
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 1)), status: map[string]Status{}, merged: map[string]int{}, awaiting: map[string]bool{}}
	w.plan = Plan{Workspace: []Workspace{Shared, Worktree}[w.random.IntN(2)], FailFast: w.chance(6)}
	for i := range 1 + w.random.IntN(20) {
		task := Task{ID: fmt.Sprint("t", i), Prompt: "work", Verify: fmt.Sprint(w.random.IntN(4)), Repairs: w.random.IntN(3), Escalate: w.chance(2)}
		if w.plan.Workspace == Worktree && w.chance(4) {
			task.Candidates = 2 + w.random.IntN(3)
		}
		for j := range i {
			if w.chance(i + 1) {
				task.Needs = append(task.Needs, w.plan.Tasks[j].ID)
			}
		}
		w.plan.Tasks = append(w.plan.Tasks, task)
	}
	w.state = NewState(w.plan)
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) record(e Event) {
	w.journal = append(w.journal, e)
	w.state.Apply(e)
	w.contests.check(w, e)
}

// session runs until the run is over, which it reports, or it crashes.
func (w *world) session(limit int, faulty bool) (over bool) {
	for w.underWay = nil; !faulty || !w.chance(40); {
		if faulty && w.chance(150) {
			w.record(Event{Kind: KindStopped, Failure: &Failure{Cause: CauseInterrupted}})
		}
		e, ok := w.state.Next(limit)
		if !ok && len(w.underWay) == 0 {
			w.record(Event{Kind: KindFinished})
			return true
		}
		if ok {
			w.check(e, limit)
		} else {
			i := w.random.IntN(len(w.underWay))
			e = w.result(w.underWay[i], faulty)
			w.underWay = append(w.underWay[:i], w.underWay[i+1:]...)
		}
		w.record(e)
	}
	return false
}

func (w *world) check(e Event, limit int) {
	if e.Kind == KindDone {
		w.status[e.Task] = e.Status
		w.awaiting[e.Task] = w.awaiting[e.Task] && e.Status != Failed
		return
	}
	working := 0
	for _, other := range w.underWay {
		if other.Task == e.Task {
			w.Fatalf("%s %q is under way twice", e.Kind, e.Task)
		}
		if other.Kind == KindStep {
			working++
		}
	}
	if w.underWay = append(w.underWay, e); e.Kind == KindMerge {
		return
	}
	if working >= limit {
		w.Fatalf("more than %d tasks work at once", limit)
	}
	if CandidateNumber(e.Task) == 0 && (w.status[e.Task] == Passed || w.awaiting[e.Task] && e.Step.Action != Redo) {
		w.Fatalf("%s passed and runs again", e.Task)
	}
	w.status[e.Task], w.awaiting[e.Task] = "", false
	for _, need := range w.plan.Tasks[w.plan.index()[RootOf(e.Task)]].Needs {
		if w.status[need] != Passed {
			w.Fatalf("%s runs before %s has passed", e.Task, need)
		}
	}
}

func (w *world) result(e Event, faulty bool) Event {
	if e.Kind == KindStep {
		outcome := Outcome{Rungs: 3, Work: e.Task, Verified: w.chance(2)}
		if causes := []Cause{CauseCheck, CauseCheck, CauseStuck, CauseSchema, CauseRoute, CauseBudget, CauseTimeout}; faulty && w.chance(3) {
			outcome.Failure = &Failure{Cause: causes[w.random.IntN(len(causes))]}
		}
		if e.Step.Action == Choose && !outcome.Suspended() {
			outcome = w.contests.outcomes[e.Step.Finalists[w.random.IntN(len(e.Step.Finalists))]]
		}
		w.awaiting[e.Task] = outcome.Failure == nil
		return Event{Kind: KindOutcome, Task: e.Task, Outcome: &outcome}
	}
	if faulty && w.chance(4) {
		return Event{Kind: KindMerged, Merged: &Merged{Failure: &Failure{Cause: CauseMerged}}}
	}
	merged := Merged{Tip: fmt.Sprint(len(w.journal)), Conflicts: map[string]*Failure{}}
	for _, change := range e.Merge.Changes {
		if faulty && w.chance(5) {
			merged.Conflicts[change.Task] = &Failure{Cause: CauseConflict, Files: []string{fmt.Sprint(w.random.IntN(2))}}
		} else {
			w.merged[change.Task]++
		}
	}
	return Event{Kind: KindMerged, Merged: &merged}
}

// resume goes on from the journal alone, which must give the same next decision.
func (w *world) resume(limit int) {
	replayed := NewState(w.plan)
	for _, e := range w.journal {
		replayed.Apply(e)
	}
	w.record(Event{Kind: KindResumed})
	replayed.Apply(Event{Kind: KindResumed})
	want, _ := w.state.Next(limit)
	if got, _ := replayed.Next(limit); !reflect.DeepEqual(got, want) {
		w.Fatalf("replay decides %+v, not %+v", got, want)
	}
	w.state = replayed
	if w.chance(4) {
		w.state = throughSnapshot(w.T, replayed)
	}
}

func (w *world) checkEnd() (allPassed bool) {
	allPassed = true
	for _, task := range w.plan.Tasks {
		passed := w.status[task.ID] == Passed
		if w.status[task.ID] == "" {
			w.Fatalf("%s has no status", task.ID)
		}
		if merges := w.merged[task.ID]; w.plan.Workspace == Worktree && (passed != (merges == 1) || merges > 1) {
			w.Fatalf("%s is %s and merged %d times", task.ID, w.status[task.ID], merges)
		}
		allPassed = allPassed && passed
	}
	if status, exit := w.state.Result(); allPassed != (status == Passed) || allPassed != (exit == ExitPassed) {
		w.Fatalf("run %s with exit code %d, tasks %v", status, exit, w.status)
	}
	return allPassed
}

func TestRulesHoldOverRandomGraphsFailuresAndCrashes(t *testing.T) {
	for seed := range uint64(3000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			limit := 1 + w.random.IntN(5)
			for !w.session(limit, true) {
				w.resume(limit)
			}
			w.checkEnd()
			// Once nothing goes wrong, one resume ends the run and one more retries its failures.
			for range 2 {
				w.resume(limit)
				w.session(limit, false)
			}
			if !w.checkEnd() {
				t.Fatalf("work was lost: %v", w.status)
			}
		})
	}
}

func TestSpendNeverPassesTheCap(t *testing.T) {
	const limit = 10
	for seed := range uint64(50) {
		budget := NewBudget(limit, 1)
		var spenders sync.WaitGroup
		for i := range uint64(16) {
			spenders.Go(func() {
				random := rand.New(rand.NewPCG(seed, i))
				for {
					granted, err := budget.Reserve(context.Background(), 0.01, 0.01+3*random.Float64())
					if errors.Is(err, ErrOverBudget) {
						return
					}
					budget.Settle(granted, granted*min(1, 1.5*random.Float64()))
				}
			})
		}
		spenders.Wait()
		if _, spent := budget.Balance(); spent > limit+1e-9 || spent < limit-0.01 {
			t.Fatalf("seed %d: spent %v of %v", seed, spent, limit)
		}
	}
}
