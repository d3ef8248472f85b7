package fleet

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A change that fails this would strand the runs under way, so it needs a new
// workflowName. Then record a history with go test ./cmd/dsr-temporal -update.
func TestARecordedHistoryStillReplays(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflowName})
	ok(t, replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		"testdata/history.json"))
}

func TestAllowancesNeverPassTheBudgetAndNeverStall(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		p := budget{Limit: 10}
		var held []allowance
		for p.Spent < p.Limit-1e-6 {
			g, granted := p.take(random.Float64()*float64(random.IntN(4)), 1+random.IntN(8))
			switch {
			case !granted && len(held) == 0:
				t.Fatalf("seed %d: waits for no one", seed)
			case g.Last && len(held) > 0:
				t.Fatalf("seed %d: the last grant, while others hold money", seed)
			case granted:
				held = append(held, g)
			}
			maxCost := p.Spent
			for _, g := range held {
				maxCost += g.Amount
			}
			if maxCost > p.Limit+1e-9 {
				t.Fatalf("seed %d: $%v could be spent", seed, maxCost)
			}
			if i := random.IntN(len(held)); !granted || random.IntN(2) == 0 {
				p.settle(held[i], held[i].Amount*min(1, 2*random.Float64()))
				held = slices.Delete(held, i, i+1)
			}
		}
	}
}

// The submitter follows a run by giving the whole plan and results to the rules.
func TestTheStateDecidesAlikeWithoutTheWords(t *testing.T) {
	causes := []orchestrator.Cause{orchestrator.CauseCheck, orchestrator.CauseStuck, orchestrator.CauseRoute,
		orchestrator.CauseBudget}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 2))
		chance := func(oneIn int) bool { return random.IntN(oneIn) == 0 }
		plan := orchestrator.Plan{Workspace: orchestrator.Worktree, FailFast: chance(5)}
		for i := range 1 + random.IntN(15) {
			task := orchestrator.Task{
				ID: fmt.Sprint("task", i), Verify: []string{"", "a", "b"}[random.IntN(3)], Item: fmt.Sprint(chance(3)),
				Repairs: random.IntN(2), Escalate: chance(2), ReadOnly: chance(4), Candidates: random.IntN(4),
			}
			if i > 0 && chance(2) {
				task.Needs = []string{plan.Tasks[random.IntN(i)].ID}
			}
			plan.Tasks = append(plan.Tasks, task)
		}
		names, whole, strip := newTaskIndex(plan), orchestrator.NewState(plan), orchestrator.NewState(stripPlan(plan))
		var inProgress []orchestrator.Event
		for {
			e, more := whole.Next(3)
			twin, _ := strip.Next(3)
			if e.Kind != twin.Kind || names.numbers[e.Task] != twin.Task || e.Status != twin.Status ||
				e.Step != nil && len(e.Step.Finalists) != len(twin.Step.Finalists) ||
				e.Merge != nil &&
					(len(e.Merge.Changes) != len(twin.Merge.Changes) || len(e.Merge.Checks) != len(twin.Merge.Checks)) {
				t.Fatalf("seed %d: %+v, but without the words %+v", seed, e, twin)
			}
			if more {
				whole.Apply(e)
				if strip.Apply(twin); e.Kind != orchestrator.KindDone {
					inProgress = append(inProgress, e)
				}
				continue
			}
			if len(inProgress) == 0 {
				break
			}
			i := random.IntN(len(inProgress))
			r := record{Step: inProgress[i].Step}
			if r.Step != nil {
				r.Outcome = &orchestrator.Outcome{Rungs: 2, Work: []string{"", "work", "work"}[random.IntN(3)], Answer: "words"}
				r.Outcome.Verified = chance(2)
				if chance(3) {
					r.Outcome.Failure = orchestrator.Failf(causes[random.IntN(len(causes))], "words")
				}
			} else {
				r.Merged = &orchestrator.Merged{Tip: "tip", Conflicts: map[string]*orchestrator.Failure{}}
				for _, change := range inProgress[i].Merge.Changes {
					if chance(3) {
						r.Merged.Conflicts[change.Task] = &orchestrator.Failure{Cause: orchestrator.CauseConflict,
							Files: []string{fmt.Sprint(chance(2))}}
					}
				}
			}
			inProgress = slices.Delete(inProgress, i, i+1)
			e = r.closing()
			whole.Apply(e)
			stripped := names.strip(r.result)
			strip.Apply(orchestrator.Event{Kind: e.Kind, Task: names.numbers[e.Task], Outcome: stripped.Outcome,
				Merged: stripped.Merged})
		}
	}
}

func TestTheLargestRunFitsInTemporalsPayloads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	hash := func() string { return fmt.Sprintf("%016x%016x%08x", random.Uint64(), random.Uint64(), random.Uint32()) }
	plan := orchestrator.Plan{Workspace: orchestrator.Worktree}
	for i := range MaxTasks {
		plan.Tasks = append(plan.Tasks,
			orchestrator.Task{ID: fmt.Sprint(strings.Repeat("long", 40), i), Verify: fmt.Sprint("check ", i)})
	}
	p, err := Submission{Plan: plan, Concurrency: MaxConcurrency}.firstInput()
	ok(t, err)
	// At worst every task waits to merge, and each has hashes of its own.
	var state orchestrator.State
	ok(t, state.UnmarshalBinary(p.State))
	p.Past = map[string]taskRecords{}
	e, _ := state.Next(1)
	for ; e.Kind == orchestrator.KindStep; e, _ = state.Next(1) {
		e.Step.From, p.Past[e.Task] = hash(), taskRecords{Record: hash()}
		state.Apply(e)
		state.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: e.Task,
			Outcome: &orchestrator.Outcome{Work: hash()}})
	}
	for range MaxConcurrency {
		p.Waiting = append(p.Waiting, &assignment{Step: &orchestrator.Step{Task: "9999", From: hash(), Work: hash()}})
	}
	p.State, err = state.MarshalBinary()
	ok(t, err)
	conflicts := &orchestrator.Merged{Conflicts: map[string]*orchestrator.Failure{}}
	for _, task := range plan.Tasks {
		conflicts.Conflicts[task.ID] = &orchestrator.Failure{Cause: orchestrator.CauseConflict,
			Files: make([]string, maxConflictFiles)}
	}
	if len(e.Merge.Changes) != MaxTasks {
		t.Fatalf("a merge of only %d tasks", len(e.Merge.Changes))
	}
	for name, payload := range map[string]any{"input": p, "merge": e.Merge,
		"conflicts": newTaskIndex(plan).strip(result{Merged: conflicts})} {
		if data, err := json.Marshal(payload); err != nil || len(data) > 2_000_000 {
			t.Errorf("%s: %d bytes, %v", name, len(data), err)
		}
	}

	plan.Tasks = append(plan.Tasks, orchestrator.Task{ID: "more"})
	if _, err := (Submission{Plan: plan, Concurrency: 1}).firstInput(); err == nil {
		t.Error("one task more is not refused")
	}
}

// newDepots returns those of two clones of one remote, and a way to run git in the remote.
func newDepots(t *testing.T) (one, two *store, remote func(...string) string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	run := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %s", args, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("init", "--bare", "remote.git")
	clone := func(name string) *store {
		run("init", name)
		repo, err := git.Find(filepath.Join(dir, name))
		ok(t, err)
		return newStore(repo, filepath.Join(dir, "remote.git"), "--run/../x")
	}
	return clone("one"), clone("two"),
		func(args ...string) string { return run(append([]string{"-C", "remote.git"}, args...)...) }
}

func TestTheFirstRecordOfAnAssignmentStands(t *testing.T) {
	one, two, _ := newDepots(t)
	first, ours, err := one.put(t.Context(), 1, &record{result: result{Author: 1}})
	if err != nil || !ours {
		t.Fatal(ours, err)
	}
	// Not even a record that descends from the first can replace it.
	ok(t, two.Fetch(t.Context(), first))
	if holder, ours, err := two.put(t.Context(), 1, &record{Earlier: []string{first}}); holder != first || ours ||
		err != nil {
		t.Errorf("a late try got %s, %v, %v", holder, ours, err)
	}
	// A retry finds it, and needs no engine.
	retry := try{activityInput: activityInput{assignment: assignment{Number: 1, Step: new(orchestrator.Step),
		Tries: make([]spending, 2)}}, workerRun: &workerRun{store: two}}
	if got, err := retry.run(t.Context(), t.Context()); err != nil || got.Record != first || got.Author != 1 {
		t.Errorf("a retry got %+v, %v", got, err)
	}
}

func TestConsolidatedRecordsShareOneRefAndOutliveACleanUp(t *testing.T) {
	one, two, remote := newDepots(t)
	records := map[int]string{}
	events := []orchestrator.Event{{Kind: orchestrator.KindNotice, Text: "line\nreset\x00"}}
	for number := range 3 {
		var err error
		records[number], _, err = one.put(t.Context(), number, &record{result: result{Author: number}, events: events})
		ok(t, err)
	}
	for range 2 {
		ok(t, one.consolidate(t.Context(), records))
	}
	remote("gc", "--prune=now")
	if refs := remote("for-each-ref", "--format=%(refname)"); refs != one.ref("sealed", "0") {
		t.Errorf("the remote has %s", refs)
	}
	got, err := two.records(t.Context(), records[2], records[0])
	if err != nil || got[0].Author != 2 || !reflect.DeepEqual(got[1].events, events) {
		t.Errorf("read %+v, %v", got, err)
	}
}

func TestOnlyHashesAreFetched(t *testing.T) {
	one, _, _ := newDepots(t)
	for _, commit := range []string{"--upload-pack=false", "main:refs/heads/main", "HEAD",
		strings.Repeat("a", 39) + "\n"} {
		if _, err := one.manifest(t.Context(), commit); err == nil ||
			!strings.Contains(fault.Text(err), "not a commit's hash") {
			t.Errorf("%q: %v", commit, err)
		}
	}
}
