package tune_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/tune"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// areaTasks names one of three areas in each task, and labels it by label.
func areaTasks(n int, label func(area int) tiers.Tier) (tasks []tune.Task) {
	for i := range n {
		area := []string{"banner", "roster", "ledger"}[i%3]
		tasks = append(tasks,
			tune.Task{Text: fmt.Sprintf("adjust the %s for case %d", area, i), Tier: label(i % 3), Group: "only"})
	}
	return tasks
}

func TestTuneLearnsAProjectsWords(t *testing.T) {
	for _, table := range []tiers.Table{defaults, {EasyThreshold: 4, HardThreshold: 10}} {
		trial, err := tune.Tune(t.Context(), areaTasks(45, func(area int) tiers.Tier { return tiers.All[area] }),
			scoring.Options{}, table)
		check(t, err)
		if !trial.Better || trial.After.Tier < 0.9 || trial.Before.Tier > 0.7 {
			t.Fatalf("got %+v", trial)
		}
		scorer := scoring.New(scoring.Options{Weights: trial.Weights})
		if got := scorer.Score("adjust the ledger for case 99"); table.Tier(got.Score) != tiers.Hard {
			t.Errorf("the ledger scores %v %v", got.Score, got.Why)
		}
	}
}

func TestTuneKeepsNothingLearnedFromNoise(t *testing.T) {
	for seed := range uint64(4) {
		random, tasks := rand.New(rand.NewPCG(seed, 0)), readInstructions(t, "test")
		for i := range tasks {
			tasks[i].Tier, tasks[i].Mode = tiers.All[random.IntN(3)], ""
		}
		trial, err := tune.Tune(t.Context(), tasks, scoring.Options{}, defaults)
		if err != nil || trial.Better || trial.Weights != nil {
			t.Errorf("seed %d: %v, better %v: %+v then %+v", seed, err, trial.Better, trial.Before, trial.After)
		}
	}
}

func TestCrossValidationHoldsOutWholeGroups(t *testing.T) {
	tasks := []tune.Task{{Text: "a", Group: "x"}, {Text: "b", Group: "x"}, {Text: "c"}, {Text: "C "}, {Text: "d"}}
	var fitted []string
	_, err := tune.CrossValidate(t.Context(), tasks, 5, scoring.Options{}, func(rest []tune.Task) *scoring.Weights {
		texts := ""
		for _, task := range rest {
			texts += task.Text
		}
		fitted = append(fitted, texts)
		return nil
	})
	if want := []string{"cC d", "abd", "abcC "}; err != nil || !reflect.DeepEqual(fitted, want) {
		t.Errorf("fitted to %q, want %q: %v", fitted, want, err)
	}
}

func TestMeasure(t *testing.T) {
	tasks := []tune.Task{
		{Tier: tiers.Easy, Mode: scoring.Spec}, {Tier: tiers.Easy, Mode: scoring.Spec},
		{Tier: tiers.Medium, Mode: scoring.Spec}, {Tier: tiers.Hard, Mode: scoring.React},
	}
	results := []scoring.Result{{Score: -2, Mode: scoring.Spec}, {Score: 1, Mode: scoring.React},
		{Score: 0, Mode: scoring.Weak}, {Score: 5, Mode: scoring.React}}
	got := tune.Measure(tasks, results, defaults)
	if math.Abs(got.Spearman-3/math.Sqrt(5*4.5)) > 1e-9 || got.Tier != 0.75 || math.Abs(*got.Mode-0.75) > 1e-9 {
		t.Errorf("got %+v with mode %v", got, *got.Mode)
	}
}

func TestReadTakesGzipAndFindsRepositories(t *testing.T) {
	var file bytes.Buffer
	zipper := gzip.NewWriter(&file)
	_, err := zipper.Write([]byte(`{"id": "a/b@1f", "text": "x", "tier": "Hard", "kind": "fix"}
{"id": "a__b-c-12", "text": "x", "tier": "easy", "kind": null}
{"id": 7, "text": "x", "tier": "easy", "group": "g"}
{"id": "task-3", "text": "x", "tier": "easy"}`))
	check(t, err)
	check(t, zipper.Close())
	got, err := tune.Read("f", &file)
	want := []tune.Task{
		{Text: "x", Tier: tiers.Hard, Mode: scoring.Spec, Group: "a/b"}, {Text: "x", Tier: tiers.Easy, Group: "a__b-c"},
		{Text: "x", Tier: tiers.Easy, Group: "g"}, {Text: "x", Tier: tiers.Easy},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"id": "a/b@1", "text": "x", "tier": "easy", "kind": "fix"}` + "\r\n\n")
	f.Add("\x1f\x8b\x08")
	f.Add("\xff\xfe{\x00}\x00")
	f.Fuzz(func(t *testing.T, data string) {
		tasks, err := tune.Read("file", strings.NewReader(data))
		if err != nil && !strings.HasPrefix(fault.Text(err), "file:") {
			t.Fatalf("the error names no file: %v", err)
		}
		for _, task := range tasks {
			if task.Text == "" || task.Tier == "" {
				t.Fatalf("took %+v", task)
			}
		}
	})
}

func TestHistoryLabelsByTheFirstTierToPass(t *testing.T) {
	type event = orchestrator.Event
	attempt := func(id string, tier tiers.Tier) event {
		return event{Kind: orchestrator.KindAttempt, Task: id, Tier: tier}
	}
	outcome := func(id string, o orchestrator.Outcome) event {
		return event{Kind: orchestrator.KindOutcome, Task: id, Outcome: &o}
	}
	passed, failed := orchestrator.Outcome{Verified: true},
		orchestrator.Outcome{Failure: orchestrator.Failf(orchestrator.CauseCheck, "no")}
	var plan orchestrator.Plan
	for _, id := range []string{"escalated", "unchecked", "followed", "reused"} {
		plan.Tasks = append(plan.Tasks, orchestrator.Task{ID: id, Prompt: "do " + id})
	}
	store := journal.Store{Dir: t.TempDir()}
	run, err := store.Create("1")
	check(t, err)
	writer, err := run.Open(func(event) {})
	check(t, err)
	for _, e := range []event{
		{Kind: orchestrator.KindStarted, Run: &orchestrator.RunInfo{}, Plan: &plan},
		attempt("escalated", tiers.Easy), outcome("escalated", failed), attempt("escalated", tiers.Medium),
		attempt("escalated/1", tiers.Hard), outcome("escalated", passed), attempt("escalated", tiers.Hard),
		outcome("escalated", passed),
		attempt("unchecked", tiers.Easy), outcome("unchecked", orchestrator.Outcome{}),
		attempt("followed", tiers.Easy), outcome("followed", failed), {Kind: orchestrator.KindFollowUp, Task: "followed"},
		outcome("followed", passed),
		outcome("reused", orchestrator.Outcome{Verified: true, Reused: "0"}),
	} {
		writer.Relay(e)
	}
	check(t, writer.Close())
	damaged, err := store.Create("2")
	check(t, err)
	check(t, os.WriteFile(damaged.Path(), []byte("nonsense\n"), 0o600))

	warnings := 0
	got, err := tune.History(store, func(error) { warnings++ })
	if want := []tune.Task{{Text: "do escalated", Tier: tiers.Medium}}; err != nil || warnings != 1 ||
		!reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %d warnings, %v", got, warnings, err)
	}
}
