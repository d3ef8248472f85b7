package tune_test

import (
	"math"
	"testing"

	"dsr/internal/testenv"
	"dsr/internal/tune"
	"dsr/scoring"
	"dsr/tiers"
)

var defaults = tiers.Table{HardThreshold: 3, EasyThreshold: -1}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readPublic(t testing.TB) tune.Sets {
	t.Helper()
	sets, err := tune.ReadPublic(testenv.Shared(t, "routing-data"))
	check(t, err)
	return sets
}

func readInstructions(t testing.TB, part string) []tune.Task {
	t.Helper()
	tasks, err := tune.ReadFile("testdata/instructions-" + part + ".jsonl")
	check(t, err)
	return tasks
}

// landings counts the instructions by their label and the tier that they are scored.
func landings(tasks []tune.Task) map[tiers.Tier]map[tiers.Tier]int {
	landed := map[tiers.Tier]map[tiers.Tier]int{tiers.Easy: {}, tiers.Medium: {}, tiers.Hard: {}}
	for i, result := range tune.ScoreAll(tasks, scoring.Options{}) {
		landed[tasks[i].Tier][defaults.Tier(result.Score)]++
	}
	return landed
}

func TestPlainInstructionsLandOnTheirTier(t *testing.T) {
	landed := landings(readInstructions(t, "train"))
	if landed[tiers.Easy][tiers.Hard]+landed[tiers.Hard][tiers.Easy] > 0 {
		t.Errorf("some land on the opposite tier: %v", landed)
	}
	for tier, got := range landed {
		if all := got[tiers.Easy] + got[tiers.Medium] + got[tiers.Hard]; got[tier]*3 < all*2 {
			t.Errorf("only %d of %d %s instructions land on their tier", got[tier], all, tier)
		}
	}
}

// BenchmarkHeldOutInstructions reports on the instructions that are kept for
// measuring. It is no test, since a failing one would get the scorer fitted to them.
func BenchmarkHeldOutInstructions(b *testing.B) {
	tasks := readInstructions(b, "test")
	var landed map[tiers.Tier]map[tiers.Tier]int
	for b.Loop() {
		landed = landings(tasks)
	}
	for _, label := range tiers.All {
		for _, tier := range tiers.All {
			b.ReportMetric(float64(landed[label][tier]), string(label)+"-as-"+string(tier))
		}
	}
}

func TestAccuracyOnUnseenRepositories(t *testing.T) {
	sets := readPublic(t)
	results, err := sets.CrossValidate(t.Context(), readInstructions(t, "train"))
	check(t, err)
	least := map[string]float64{"commits-en": 0.33, "commits-zh": 0.33, "locbench": 0.33, "swebench": 0.15}
	for i, set := range sets {
		got := tune.Measure(set.Tasks, results[i], defaults)
		if got.Spearman < least[set.Name] {
			t.Errorf("%s: Spearman correlation %.3f, want at least %v", set.Name, got.Spearman, least[set.Name])
		}
		if got.Mode != nil && (*got.Mode < 0.7 || *got.ModePrecision < 0.88) {
			t.Errorf("%s: mode accuracy %.3f and precision %.3f, want 0.7 and 0.88", set.Name, *got.Mode, *got.ModePrecision)
		}
	}
}

func TestShippedWeightsAreUpToDate(t *testing.T) {
	tasks := readPublic(t).Tasks()
	fresh := tune.ScoreAll(tasks, scoring.Options{Weights: tune.FitShipped(tasks, readInstructions(t, "train"))})
	for i, shipped := range tune.ScoreAll(tasks, scoring.Options{}) {
		// Processors may round the last bit of a weight differently.
		if math.Abs(shipped.Score-fresh[i].Score) > 0.03 {
			t.Fatalf("%q scores %v, but %v with fresh weights; run go run ./internal/tune/ship DATA", tasks[i].Text,
				shipped.Score, fresh[i].Score)
		}
	}
}
