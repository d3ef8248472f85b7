package report

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

func resultOf(s *reporttest.Story) *Result {
	run := New()
	s.Tell(run.Apply)
	return run.Result()
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func attemptsOf(task *Task) string {
	var parts []string
	for _, a := range task.Attempts {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %d %s", a.Tier, a.Status, a.Repairs, a.Cause)))
	}
	return strings.Join(parts, ", ")
}

var checkFailed = orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "make test failed", Output: "FAIL"}

func TestDocumentHasEveryFieldEvenWhenEmpty(t *testing.T) {
	needs := &orchestrator.Failure{Cause: orchestrator.CauseNeeds, Message: "needs b"}
	story := reporttest.Begin("r", "a").Done("a", orchestrator.Skipped, needs).Finish(orchestrator.Failed, 1)
	out, err := json.MarshalIndent(resultOf(story), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range []string{
		`"version": 1`, `"run": "r"`, `"branch": ""`, `"exitCode": 1`, `"error": null`, `"error": "needs b"`,
		`"verified": false`, `"answer": ""`, `"output": null`,
		`"score": null`, `"tier": ""`, `"mode": ""`, `"provider": ""`, `"model": ""`, `"effort": ""`,
		`"files": []`, `"attempts": []`, `"children": []`, `"costUSD": 0`,
	} {
		if !strings.Contains(string(out), field) {
			t.Errorf("no %s in %s", field, &out)
		}
	}
}

func TestRepairContinuesAnAttemptAndEscalationOpensOne(t *testing.T) {
	failed := orchestrator.Outcome{Failure: &checkFailed, Ref: "refs/dsr/r/a"}
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).Reply("a", "1").Outcome("a", failed).
		Step("a", orchestrator.Repair).Reply("a", "2").Outcome("a", failed).
		Try("a", orchestrator.Escalate, tiers.Hard).Reply("a", "3").Pass("a")
	task := resultOf(s).Tasks[0]
	want(t, "attempts", attemptsOf(task), "easy failed 1 check, hard passed 0")
	want(t, "route", task.Used(), reporttest.Route(tiers.Hard))
	want(
		t,
		"costs",
		[]float64{task.Attempts[0].Usage.CostUSD, task.Attempts[1].Usage.CostUSD, task.Usage.CostUSD},
		[]float64{0.5, 0.25, 0.75},
	)
	want(t, "verdict", []any{task.Verified, task.Message(), task.Ref}, []any{true, "", ""})
}

func TestRouteIsWhatWasLastSent(t *testing.T) {
	fallback := tiers.Route{Provider: "other", Model: "spare", Effort: tiers.Low}
	begin := func() *reporttest.Story {
		s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).Reply("a", "1")
		s.Events[len(s.Events)-1].Route = fallback
		return s.Outcome("a", orchestrator.Outcome{Failure: &checkFailed}).Try("a", orchestrator.Escalate, tiers.Hard)
	}
	unsent := resultOf(begin().Fail("a", orchestrator.Failure{Cause: orchestrator.CauseBudget})).Tasks[0]
	want(
		t,
		"after a budget stop",
		[]any{unsent.Tier, unsent.Used(), unsent.Asked},
		[]any{tiers.Easy, fallback, reporttest.Route(tiers.Easy)},
	)
	refused := resultOf(begin().Fail("a", orchestrator.Failure{Cause: orchestrator.CauseRoute})).Tasks[0]
	want(t, "after a refusal", refused.Used(), reporttest.Route(tiers.Hard))
}

func TestUsageIncludesChildrenAtAnyDepth(t *testing.T) {
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Hard).Reply("a", "")
	for _, id := range []string{"a/10", "a/2", "a/2/1"} {
		s.Try(id, "", tiers.Easy).Reply(id, "")
	}
	result := resultOf(s)
	var got []string
	for task := range result.All() {
		got = append(got, fmt.Sprint(task.ID, "=", task.Usage.CostUSD))
	}
	want(t, "costs", got, []string{"a=1", "a/2=0.5", "a/2/1=0.25", "a/10=0.25"})
	want(t, "total", result.Usage, orchestrator.Usage{InputTokens: 400, CachedTokens: 160, OutputTokens: 40, CostUSD: 1})

	result = resultOf(
		s.Add(orchestrator.Event{Kind: orchestrator.KindSpent, Task: "a/2/1", Usage: &orchestrator.Usage{Unpriced: true}}),
	)
	unpriced := []bool{result.Usage.Unpriced, result.Task("a").Usage.Unpriced, result.Task("a/10").Usage.Unpriced}
	want(t, "unknown costs", unpriced, []bool{true, true, false})
}

func TestWorkThatDoesNotMergeIsNotVerified(t *testing.T) {
	conflict := &orchestrator.Failure{Cause: orchestrator.CauseConflict, Message: "conflict in x.go"}
	merged := &orchestrator.Merged{Conflicts: map[string]*orchestrator.Failure{"a": conflict}}
	passed := orchestrator.Outcome{Verified: true, Work: "w", Ref: "refs/dsr/r/a"}
	s := reporttest.Begin("r", "a").Add(orchestrator.Event{Kind: orchestrator.KindBase, Commit: "head", Snapshot: "base"}).
		Try("a", orchestrator.Begin, tiers.Easy).Reply("a", "").Outcome("a", passed).
		Add(orchestrator.Event{Kind: orchestrator.KindMerged, Merged: merged}).
		Try("a", orchestrator.Redo, tiers.Easy).Reply("a", "").Outcome("a", passed).
		Done("a", orchestrator.Failed, &orchestrator.Failure{Cause: orchestrator.CauseMerged})
	task := resultOf(s).Tasks[0]
	want(t, "attempts", attemptsOf(task), "easy failed 0 conflict, easy failed 0 merged")
	want(t, "work", []any{task.Verified, task.Ref, task.From, task.Work}, []any{false, "refs/dsr/r/a", "base", "w"})
}

func TestResumeReopensATaskAndCountsNoIdleTime(t *testing.T) {
	stopped := &orchestrator.Failure{Cause: orchestrator.CauseInterrupted, Message: "interrupted"}
	s := reporttest.Begin("r", "a").
		Try("a", orchestrator.Begin, tiers.Easy).
		Outcome("a", orchestrator.Outcome{Failure: &checkFailed}).
		Step("a", orchestrator.Repair)
	again := s.Events[len(s.Events)-1]
	before := resultOf(
		s.Outcome("a", orchestrator.Outcome{Failure: stopped}).
			Done("a", orchestrator.Cancelled, stopped).
			Finish(orchestrator.Cancelled, 143),
	)

	s.Add(orchestrator.Event{Kind: orchestrator.KindResumed, Time: again.Time.Add(24 * time.Hour)})
	want(t, "reopened", []any{resultOf(s).Status, resultOf(s).ExitCode == nil}, []any{Running, true})
	again.Time = time.Time{}
	after := resultOf(s.Add(again).Reply("a", "").Pass("a").Finish(orchestrator.Passed, 0))
	want(t, "attempts", attemptsOf(after.Tasks[0]), "easy passed 1")
	want(t, "seconds", []float64{after.Seconds, after.Tasks[0].Seconds}, []float64{13, 9})
	want(t, "the earlier result", attemptsOf(before.Tasks[0]), "easy cancelled 1 interrupted")
}

func TestLaterCheckIsNoPartOfATasksTime(t *testing.T) {
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).Pass("a").
		Add(orchestrator.Event{Kind: orchestrator.KindCommand, Task: "a", Name: "verify"})
	want(t, "seconds", resultOf(s).Tasks[0].Seconds, 4)
}

func TestUnfinishedRunNeverPasses(t *testing.T) {
	run := New()
	reporttest.Begin("r", "a", "b", "c").
		Try("a", orchestrator.Begin, tiers.Easy).
		Pass("a").
		Try("b", orchestrator.Begin, tiers.Easy).
		Tell(run.Apply)
	live, killed := run.Result(), run.Final()
	want(t, "live", []any{live.Status, live.Code()}, []any{Running, 1})
	want(t, "live tasks", live.Counts(), Counts{orchestrator.Passed: 1, Running: 1, Pending: 1})
	want(t, "killed", []any{killed.Status, killed.Code()}, []any{orchestrator.Cancelled, 1})
	want(t, "killed tasks", killed.Counts(), Counts{orchestrator.Passed: 1, orchestrator.Cancelled: 2})
}

// dice is an executor whose rounds and merges fail at random.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
	record func(orchestrator.Event)
}

func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

func (d *dice) Work(_ context.Context, step orchestrator.Step) orchestrator.Outcome {
	route := reporttest.Route(tiers.All[step.Rung])
	if step.Action != orchestrator.Repair {
		d.record(
			orchestrator.Event{Kind: orchestrator.KindAttempt, Task: step.Task, Tier: tiers.All[step.Rung], Route: route},
		)
	}
	d.record(
		orchestrator.Event{
			Kind:  orchestrator.KindMessage,
			Task:  step.Task,
			Route: route,
			Usage: &orchestrator.Usage{OutputTokens: 1},
		},
	)
	if d.roll(2) == 0 {
		return orchestrator.Outcome{Rungs: 3, Verified: true, Work: "w"}
	}
	causes := []orchestrator.Cause{
		orchestrator.CauseCheck,
		orchestrator.CauseCheck,
		orchestrator.CauseStuck,
		orchestrator.CauseTimeout,
		orchestrator.CauseRoute,
	}
	return orchestrator.Outcome{Rungs: 3, Failure: orchestrator.Failf(causes[d.roll(len(causes))], "bad luck")}
}

func (d *dice) Merge(context.Context, orchestrator.Merge) orchestrator.Merged {
	if d.roll(4) == 0 {
		return orchestrator.Merged{Failure: orchestrator.Failf(orchestrator.CauseMerged, "broke")}
	}
	return orchestrator.Merged{Tip: fmt.Sprint("tip", d.roll(1<<30))}
}

func TestResultAgreesWithRandomRuns(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		plan := orchestrator.Plan{Workspace: orchestrator.Worktree, FailFast: seed%5 == 0}
		for i := range 1 + random.IntN(8) {
			task := orchestrator.Task{ID: fmt.Sprint(i), Prompt: "p", Verify: "v", Repairs: 1, Escalate: true}
			if i > 0 && random.IntN(2) == 0 {
				task.Needs = []string{fmt.Sprint(random.IntN(i))}
			}
			plan.Tasks = append(plan.Tasks, task)
		}
		run, state := New(), orchestrator.NewState(plan)
		var mu sync.Mutex
		record := func(e orchestrator.Event) { mu.Lock(); defer mu.Unlock(); run.Apply(e) }
		record(orchestrator.Event{Kind: orchestrator.KindStarted, Plan: &plan})
		orchestrator.Run(t.Context(), state, &dice{random: random, record: record}, 3, record)

		result, turns := run.Result(), 0
		for _, task := range result.Tasks {
			passed := task.Status == orchestrator.Passed
			if task.Open() || task.Verified != passed || (task.Error == nil) != passed {
				t.Fatalf("seed %d: %+v", seed, task)
			}
			for i, attempt := range task.Attempts {
				turns += attempt.Turns
				last := i == len(task.Attempts)-1
				agrees := (attempt.Status == orchestrator.Passed) == (last && passed)
				if attempt.Open() || task.Status != orchestrator.Cancelled && !agrees {
					t.Fatalf("seed %d: task %s %s with attempts %s", seed, task.ID, task.Status, attemptsOf(task))
				}
			}
		}
		status, _ := state.Result()
		want(t, "all passed", result.Counts()[orchestrator.Passed] == len(plan.Tasks), status == orchestrator.Passed)
		want(t, "turns", turns, result.Usage.OutputTokens)
	}
}

func TestResultSurvivesItsOwnJSON(t *testing.T) {
	for _, story := range []*reporttest.Story{reporttest.Nasty("r"), reporttest.Mixed(), reporttest.Begin("r", "new")} {
		result := resultOf(story)
		first, _ := json.Marshal(result)
		read, err := parseResult(first)
		if err != nil {
			t.Fatal(err)
		}
		second, _ := json.Marshal(read)
		want(t, "document", string(second), string(first))
	}
}
