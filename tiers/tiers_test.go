package tiers_test

import (
	"fmt"
	"testing"

	"dsr/tiers"
)

var table = tiers.Table{
	Default: tiers.Route{Provider: "deepseek", Model: "deepseek-flash"},
	Routes: map[tiers.Tier][]tiers.Route{
		tiers.Easy:   {{Effort: tiers.Low}},
		tiers.Medium: {{Effort: tiers.High}},
		tiers.Hard:   {{Effort: tiers.Max}, {Provider: "lab", Model: "qwen"}},
	},
	HardThreshold: 3, EasyThreshold: -1,
}

func Example() {
	for _, rung := range table.Ladder(table.Tier(0.5), tiers.Route{}) {
		fmt.Println(rung.Tier, rung.Routes)
	}
	// Output:
	// medium [deepseek/deepseek-flash (high)]
	// hard [deepseek/deepseek-flash (max) lab/qwen (max)]
}

func TestThresholdsAreInclusive(t *testing.T) {
	for score, want := range map[float64]tiers.Tier{-1: tiers.Easy, -0.9: tiers.Medium, 2.9: tiers.Medium, 3: tiers.Hard} {
		if got := table.Tier(score); got != want {
			t.Errorf("score %v is %s, want %s", score, got, want)
		}
	}
}

func TestLadderLeavesOutTiersOnTheSameRoute(t *testing.T) {
	if ladder := table.Ladder(tiers.Easy, tiers.Route{Effort: tiers.Off}); len(ladder) != 1 ||
		ladder[0].Routes[0].Effort != tiers.Off {
		t.Errorf("got %v", ladder)
	}
}

func TestChildInheritsModelButNotEffort(t *testing.T) {
	got := table.Under(tiers.Route{Provider: "lab", Model: "qwen", Effort: tiers.Max}).Rung(tiers.Easy,
		tiers.Route{}).Routes[0]
	if want := (tiers.Route{Provider: "lab", Model: "qwen", Effort: tiers.Low}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNearest(t *testing.T) {
	have := []tiers.Effort{tiers.Low, tiers.High}
	for from, want := range map[tiers.Effort]tiers.Effort{"": "", tiers.Off: tiers.Low, tiers.Mid: tiers.High,
		tiers.Max: tiers.High, tiers.Low: tiers.Low} {
		if got := from.Nearest(have); got != want {
			t.Errorf("nearest to %q is %q, want %q", from, got, want)
		}
	}
	if got := tiers.Max.Nearest(nil); got != "" {
		t.Errorf("nearest of none is %q", got)
	}
}
