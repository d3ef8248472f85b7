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

// The test part is for measuring alone: fit neither weights nor lexicon to it.
func TestPlainInstructionsLandOnTheirTier(t *testing.T) {
	for _, part := range []string{"train", "test"} {
		tasks := readInstructions(t, part)
		landed := map[tiers.Tier]map[tiers.Tier]int{tiers.Easy: {}, tiers.Medium: {}, tiers.Hard: {}}
		for i, result := range tune.ScoreAll(tasks, scoring.Options{}) {
			want, got := tasks[i].Tier, defaults.Tier(result.Score)
			landed[want][got]++
			if want != got && want != tiers.Medium && got != tiers.Medium {
				t.Errorf("%q is plainly %s, but scored %v: %v", tasks[i].Text, want, result.Score, result.Why)
			}
		}
		for _, tier := range tiers.All {
			got := landed[tier]
			t.Logf("%s, %s: %v", part, tier, got)
			if all := got[tiers.Easy] + got[tiers.Medium] + got[tiers.Hard]; got[tier]*3 < all*2 {
				t.Errorf("%s: only %d of %d %s instructions land on their tier", part, got[tier], all, tier)
			}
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
		if got.Mode != nil && *got.Mode < 0.75 {
			t.Errorf("%s: mode accuracy %.3f, want at least 0.75", set.Name, *got.Mode)
		}
	}
}

func TestShippedWeightsAreUpToDate(t *testing.T) {
	tasks := readPublic(t).Tasks()
	fresh := tune.ScoreAll(tasks, scoring.Options{Weights: tune.FitShipped(tasks, readInstructions(t, "train"))})
	for i, shipped := range tune.ScoreAll(tasks, scoring.Options{}) {
		// Processors may round the last bit of a weight differently.
		if math.Abs(shipped.Score-fresh[i].Score) > 0.03 {
			t.Fatalf("%q scores %v, but %v with fresh weights; run go run ./internal/tune/ship DATA", tasks[i].Text, shipped.Score, fresh[i].Score)
		}
	}
}
