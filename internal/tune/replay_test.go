package tune_test

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/jsonl"
	"dsr/internal/testenv"
	"dsr/orchestrator"
	"dsr/tiers"
)

// recorded is a benchmark task with what each model made of it.
type recorded struct {
	Outcomes map[string]struct {
		Resolved bool
		Cost     float64
	}
	scored tiers.Tier
}

// climb drives the real State through one task, and returns the tiers that worked on it.
func climb(ladder []tiers.Rung, checkFails func(tiers.Tier) bool) (tried []tiers.Tier) {
	// A model was recorded once, so a repair could only repeat its outcome.
	task := orchestrator.Task{ID: "task", Prompt: "recorded", Verify: "check", Escalate: true}
	state := orchestrator.NewState(orchestrator.Plan{Tasks: []orchestrator.Task{task}, Workspace: orchestrator.Shared})
	for e, ok := state.Next(1); ok; e, ok = state.Next(1) {
		if state.Apply(e); e.Kind != orchestrator.KindStep {
			continue
		}
		tier := ladder[e.Step.Rung].Tier
		tried = append(tried, tier)
		outcome := orchestrator.Outcome{Rungs: len(ladder), Verified: !checkFails(tier)}
		if !outcome.Verified {
			outcome.Failure = orchestrator.Failf(orchestrator.CauseCheck, "caught")
		}
		state.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: e.Task, Outcome: &outcome})
	}
	return tried
}

// models holds the model of each tier.
type models [3]string

type totals struct{ solved, cost float64 }

// replay returns the exact expected totals under a check that catches each wrong
// patch with the given chance, and never refuses a right one.
func replay(tasks []recorded, m models, start func(recorded) tiers.Tier, catches float64) (sum totals) {
	table := tiers.Table{Routes: map[tiers.Tier][]tiers.Route{}}
	for i, tier := range tiers.All {
		table.Routes[tier] = []tiers.Route{{Model: m[i]}}
	}
	type situation struct {
		start tiers.Tier
		fails int // a bit for each tier whose check fails
	}
	climbs := map[situation][]tiers.Tier{}
	for _, task := range tasks {
		for fails := range 1 << len(m) {
			s := situation{start(task), fails}
			if climbs[s] == nil {
				climbs[s] = climb(table.Ladder(s.start, tiers.Route{}), func(t tiers.Tier) bool { return fails>>slices.Index(tiers.All, t)&1 == 1 })
			}
			chance := task.chanceOf(fails, m, catches)
			for i, tier := range climbs[s] {
				outcome := task.Outcomes[table.Routes[tier][0].Model]
				sum.cost += chance * outcome.Cost
				if outcome.Resolved && i == len(climbs[s])-1 {
					sum.solved += chance
				}
			}
		}
	}
	return sum
}

// chanceOf returns the chance that the check would fail on just the given tiers.
func (r recorded) chanceOf(fails int, m models, catches float64) float64 {
	chance := 1.0
	for i, model := range m {
		failure := catches
		if r.Outcomes[model].Resolved {
			failure = 0
		}
		if fails>>i&1 == 0 {
			failure = 1 - failure
		}
		chance *= failure
	}
	return chance
}

func alwaysHard(recorded) tiers.Tier { return tiers.Hard }
func scored(r recorded) tiers.Tier   { return r.scored }
func cheapest(recorded) tiers.Tier   { return tiers.Easy }

// dataLadder comes with the data, and was chosen on all of its outcomes.
var dataLadder = models{"deepseek-v3.2-reasoner", "gemini-3-pro-preview-20251118", "claude-opus-4-5-20251101"}

// pick chooses a ladder from tasks by the rule that gave [dataLadder]: hard solves
// the most, medium the most of those that cost less, and easy the most for a dollar.
func pick(tasks []recorded) models {
	names := slices.Sorted(maps.Keys(tasks[0].Outcomes))
	alone := map[string]totals{}
	for _, name := range names {
		alone[name] = replay(tasks, models{name, name, name}, alwaysHard, 0)
	}
	bySolved := func(a, b string) int { return cmp.Compare(alone[a].solved, alone[b].solved) }
	hard := slices.MaxFunc(names, bySolved)
	names = slices.DeleteFunc(names, func(name string) bool { return alone[name].cost >= alone[hard].cost })
	easy := slices.MaxFunc(names, func(a, b string) int {
		return cmp.Compare(alone[a].solved/alone[a].cost, alone[b].solved/alone[b].cost)
	})
	return models{easy, slices.MaxFunc(names, bySolved), hard}
}

// readRecorded returns the tasks that have outcomes, each scored by weights that
// never saw its repository.
func readRecorded(b *testing.B) (tasks []recorded) {
	sets := readPublic(b)
	results, err := sets.CrossValidate(b.Context(), readInstructions(b, "train"))
	check(b, err)
	last := len(sets) - 1
	f, err := os.Open(filepath.Join(testenv.Shared(b, "routing-data"), sets[last].Name+".jsonl.gz"))
	check(b, err)
	defer f.Close()
	lines, err := gzip.NewReader(f)
	check(b, err)
	check(b, jsonl.Read(f.Name(), lines, func(task recorded) error {
		task.scored = defaults.Tier(results[last][len(tasks)].Score)
		tasks = append(tasks, task)
		return nil
	}))
	return slices.DeleteFunc(tasks, func(task recorded) bool { return len(task.Outcomes) == 0 })
}

// part is some tasks and the ladder that they are replayed on.
type part struct {
	tasks  []recorded
	ladder models
}

// heldOut gives each fifth of the tasks a ladder that was picked from the rest.
func heldOut(tasks []recorded) []part {
	parts := make([]part, 5)
	for fold := range parts {
		var rest []recorded
		for i, task := range tasks {
			if i%len(parts) == fold {
				parts[fold].tasks = append(parts[fold].tasks, task)
			} else {
				rest = append(rest, task)
			}
		}
		parts[fold].ladder = pick(rest)
	}
	return parts
}

func replayTable(parts []part) string {
	policies := map[string]func(recorded) tiers.Tier{"always hard": alwaysHard, "scored": scored, "cheapest": cheapest}
	var table strings.Builder
	for _, catches := range []float64{0.5, 0.7, 1} {
		fmt.Fprintf(&table, "\ncatches %3.0f%%", 100*catches)
		for _, name := range slices.Sorted(maps.Keys(policies)) {
			var sum totals
			count := 0.0
			for _, p := range parts {
				got := replay(p.tasks, p.ladder, policies[name], catches)
				sum, count = totals{sum.solved + got.solved, sum.cost + got.cost}, count+float64(len(p.tasks))
			}
			fmt.Fprintf(&table, " | %s %.1f%% $%.3f", name, 100*sum.solved/count, sum.cost/count)
		}
	}
	for _, p := range parts {
		fmt.Fprintf(&table, "\n%d tasks on %v", len(p.tasks), p.ladder)
	}
	return table.String()
}

// BenchmarkReplay prints the tables in docs/routing.md.
func BenchmarkReplay(b *testing.B) {
	tasks := readRecorded(b)
	run := func(name string, parts []part) {
		b.Run(name, func(b *testing.B) {
			var table string
			for b.Loop() {
				table = replayTable(parts)
			}
			b.Log(table)
		})
	}
	run("data ladder", []part{{tasks, dataLadder}})
	run("held out", heldOut(tasks))
}

func TestReplayFollowsTheEscalationRules(t *testing.T) {
	var task recorded
	check(t, jsonl.Read("task", strings.NewReader(`{"outcomes": {"a": {"cost": 1}, "b": {"cost": 10}, "c": {"cost": 100, "resolved": true}}}`),
		func(r recorded) error { task = r; return nil }))
	for _, tt := range []struct {
		name    string
		models  models
		start   func(recorded) tiers.Tier
		catches float64
		want    totals
	}{
		{"always hard", models{"a", "b", "c"}, alwaysHard, 0.5, totals{1, 100}},
		{"perfect check", models{"a", "b", "c"}, cheapest, 1, totals{1, 111}},
		{"leaky check", models{"a", "b", "c"}, cheapest, 0.5, totals{0.25, 1 + 5 + 25}},
		{"a repeated route is skipped", models{"a", "a", "c"}, cheapest, 0.5, totals{0.5, 1 + 50}},
		{"a pass ends the climb", models{"c", "b", "a"}, cheapest, 1, totals{1, 100}},
	} {
		got := replay([]recorded{task}, tt.models, tt.start, tt.catches)
		if math.Abs(got.solved-tt.want.solved)+math.Abs(got.cost-tt.want.cost) > 1e-9 {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
