package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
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
	tips     map[string]tip
	// awaiting holds the tasks that passed a round and have not been told to mend it.
	awaiting map[string]bool
	contests contests
}

// A tip is the tasks that a merged commit holds, in order, and those whose checks it has passed.
type tip struct{ tasks, checked []string }

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 1)), status: map[string]Status{}, tips: map[string]tip{}}
	w.awaiting = map[string]bool{}
	w.plan = Plan{Workspace: []Workspace{Shared, Worktree}[w.random.IntN(2)], FailFast: w.chance(6)}
	// Only long chains of many checks have partial merges.
	size, checks, chained := 1+w.random.IntN(20), 4, w.chance(3)
	if chained {
		size, checks, w.plan.Workspace = size+20, 100, Worktree
	}
	for i := range size {
		task := Task{ID: fmt.Sprint("t", i), Prompt: "work", Repairs: w.random.IntN(3), Escalate: w.chance(2)}
		task.Verify = fmt.Sprint(w.random.IntN(checks))
		if w.plan.Workspace == Worktree && w.chance(4) {
			task.Candidates = 2 + w.random.IntN(3)
		}
		for j := range i {
			if w.chance(i+1) || chained && j == i-2 {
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
		if e.Status == Passed && CandidateNumber(e.Task) == 0 {
			w.checkNeeds(e.Task, func(need string) bool { return w.status[need] == Passed })
		}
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
	w.underWay = append(w.underWay, e)
	if e.Kind == KindMerge {
		return
	}
	if working >= limit {
		w.Fatalf("more than %d tasks work at once", limit)
	}
	if CandidateNumber(e.Task) == 0 && (w.status[e.Task] == Passed || w.awaiting[e.Task] && e.Step.Action != Mend) {
		w.Fatalf("%s passed and runs again", e.Task)
	}
	w.status[e.Task], w.awaiting[e.Task] = "", false
	w.checkNeeds(RootOf(e.Task), func(need string) bool {
		if w.plan.Workspace == Worktree {
			return slices.Contains(w.tips[e.Step.From].tasks, need)
		}
		return w.status[need] == Passed
	})
}

func (w *world) task(id string) Task { return w.plan.Tasks[w.plan.index()[id]] }

func (w *world) checkNeeds(id string, met func(need string) bool) {
	for _, need := range w.task(id).Needs {
		if !met(need) {
			w.Fatalf("%s goes ahead without %s", id, need)
		}
	}
}

func (w *world) result(e Event, faulty bool) Event {
	if e.Kind == KindStep {
		outcome := Outcome{Rungs: 3, Work: e.Task, Verified: w.chance(2)}
		outcome.Outdated = w.chance(8)
		causes := []Cause{CauseCheck, CauseCheck, CauseStuck, CauseSchema, CauseRoute, CauseBudget, CauseTimeout}
		if faulty && w.chance(3) {
			outcome.Failure = &Failure{Cause: causes[w.random.IntN(len(causes))]}
		}
		if e.Step.Action == Choose && !outcome.Suspended() {
			outcome = w.contests.outcomes[e.Step.Finalists[w.random.IntN(len(e.Step.Finalists))]]
		}
		w.awaiting[e.Task] = outcome.Failure == nil
		return Event{Kind: KindOutcome, Task: e.Task, Outcome: &outcome}
	}
	return Event{Kind: KindMerged, Merged: w.merge(*e.Merge, faulty)}
}

func (w *world) merge(merge Merge, faulty bool) *Merged {
	if faulty && len(merge.Checks) > 0 && w.chance(4) {
		return &Merged{Failure: &Failure{Cause: CauseMerged, Check: merge.Checks[w.random.IntN(len(merge.Checks))]}}
	}
	merged := &Merged{Tip: fmt.Sprint(len(w.journal)), Conflicts: map[string]*Failure{}}
	next := tip{slices.Clone(w.tips[merge.Tip].tasks), merge.Checks}
	for _, change := range merge.Changes {
		isOwn := func(mending Change) bool { return mending.Task == change.Task }
		switch {
		case change.Work == "":
		case len(merge.Mending) > 0 && !slices.ContainsFunc(merge.Mending, isOwn) && w.chance(2):
			merged.Conflicts[change.Task] = &Failure{Cause: CauseWaiting}
		case faulty && w.chance(5):
			merged.Conflicts[change.Task] = &Failure{Cause: CauseConflict, Files: []string{fmt.Sprint(w.random.IntN(2))}}
		default:
			next.tasks = append(next.tasks, change.Task)
		}
	}
	if len(merged.Conflicts) == len(merge.Changes) {
		merged.Tip = merge.Tip
	} else {
		w.tips[merged.Tip] = next
	}
	return merged
}

// resume goes on from the journal alone, which must give the same next decision.
func (w *world) resume(limit int) { w.resumeFor(limit, RunInfo{}) }

func (w *world) resumeFor(limit int, info RunInfo) {
	replayed := NewState(w.plan)
	for _, e := range w.journal {
		replayed.Apply(e)
	}
	w.record(Event{Kind: KindResumed, Run: &info})
	replayed.Apply(Event{Kind: KindResumed, Run: &info})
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
		if w.plan.Workspace == Worktree {
			w.checkResult(task, passed)
		}
		allPassed = allPassed && passed
	}
	if status, exit := w.state.Result(); allPassed != (status == Passed) || allPassed != (exit == ExitPassed) {
		w.Fatalf("run %s with exit code %d, tasks %v", status, exit, w.status)
	}
	return allPassed
}

// checkResult checks that the run's result holds a task once if it passed, and has passed its check.
func (w *world) checkResult(task Task, passed bool) {
	result := w.tips[w.state.Tip()]
	merges := len(slices.DeleteFunc(slices.Clone(result.tasks), func(id string) bool { return id != task.ID }))
	if passed != (merges == 1) || merges > 1 {
		w.Fatalf("%s is %s and merged %d times", task.ID, w.status[task.ID], merges)
	}
	if passed && !slices.ContainsFunc(result.checked, func(id string) bool { return w.task(id).Verify == task.Verify }) {
		w.Fatalf("the result has not passed the check of %s", task.ID)
	}
}

func TestRulesHoldOverRandomGraphsFailuresAndCrashes(t *testing.T) {
	for seed := range uint64(600) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			limit := 1 + w.random.IntN(5)
			// A long chain gets far only if its failures are tried again.
			for range 1 + len(w.plan.Tasks)/3 {
				for !w.session(limit, true) {
					w.resume(limit)
				}
				w.checkEnd()
				w.resume(limit)
			}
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
