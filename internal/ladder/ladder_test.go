package ladder

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dsr/orchestrator"
	"dsr/tiers"
)

// model solves the tasks below its skill, of a difficulty from 0 to 1. A negative cost is unknown.
type model struct {
	name        string
	skill, cost float64
}

func simulate(count int, models ...model) (tasks []Task) {
	for i := range count {
		task := Task{ID: fmt.Sprint(i), Outcomes: map[string]Outcome{}}
		for _, m := range models {
			outcome := Outcome{Resolved: (float64(i)+0.5)/float64(count) < m.skill}
			if m.cost >= 0 {
				outcome.Cost = new(m.cost)
			}
			task.Outcomes[m.name] = outcome
		}
		tasks = append(tasks, task)
	}
	return tasks
}

func TestPropose(t *testing.T) {
	small, large := model{"small", 0.78, 0.1}, model{"large", 0.8, 1}
	for _, c := range []struct {
		name  string
		tasks []Task
		catch float64
		want  string
	}{
		{"a check makes the small model safe", simulate(200, small, large), 0.7, "saves [small large] cheapest"},
		{"no check", simulate(200, small, large), 0, "noSaving [large] scored"},
		{"as good and cheaper", simulate(200, model{"twin", 0.8, 0.1}, large), 0.7, "noSaving [twin] scored"},
		{"nearly as good", simulate(2000, model{"near", 0.799, 0.1}, large), 0.7, "saves [near] scored"},
		{"far ahead", simulate(200, model{"weak", 0.4, 0.1}, large), 0.7, "farAhead [large] scored"},
		{"a perfect check", simulate(200, model{"weak", 0.4, 0.1}, large), 1, "saves [weak large] cheapest"},
		{"too dear to save", simulate(200, model{"dear", 0.78, 0.9}, large), 0.7, "noSaving [large] scored"},
		{"too few", simulate(19, small, large), 1, "tooFew [small] scored"},
		{"stopped early", append(simulate(3, small, large), simulate(1, small)...), 1, "tooFew [small] scored"},
		{"one route", simulate(50, large), 0.7, "oneRoute [large] scored"},
		{"none solved", simulate(50, model{"a", 0, 1}, model{"b", 0, 2}), 0.7, "noneSolved [a] scored"},
		{"best has no price", simulate(200, small, model{"agent", 0.8, -1}), 0.7, "unpriced [agent] scored"},
		{"no price is not free", simulate(200, model{"agent", 0.78, -1}, large), 0.7, "noSaving [large] scored"},
		{"all free", simulate(200, model{"a", 0.78, 0}, model{"b", 0.8, 0}), 0.7, "noSaving [b] scored"},
		{
			"luck on three tasks", append(simulate(200, small, large), simulate(3, model{"lucky", 1, 0.01})...),
			0.7, "saves [small large] cheapest",
		},
	} {
		p := Propose(c.tasks, Gates{Catch: c.catch})
		if got := fmt.Sprint(p.Finding, " ", p.Rungs, " ", p.Start); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestScoresServeWhereChecksCatchNothing(t *testing.T) {
	tasks := simulate(200, model{"small", 0.5, 0.1}, model{"large", 0.8, 1})
	for i := range tasks {
		tasks[i].Tier = tiers.All[i*3/len(tasks)]
	}
	p := Propose(tasks, Gates{})
	if p.Start != orchestrator.Scored || len(p.Rungs) != 2 || math.Abs(p.HeldOut.CostShare-0.7) > 0.01 {
		t.Errorf("got %+v, %+v", p.Ladder, p.HeldOut)
	}
}

// The ladder chosen on some tasks looks better on them than it is. The held-out lead must not.
func TestHeldOutLeadIsHonestOnNoise(t *testing.T) {
	const runs, chance = 60, 0.6
	random := rand.New(rand.NewPCG(1, 2))
	var claimed, real sample
	for range runs {
		tasks := make([]Task, 60)
		for i := range tasks {
			tasks[i].Outcomes = map[string]Outcome{}
			for route := range 8 {
				tasks[i].Outcomes[fmt.Sprint(route)] = Outcome{Resolved: random.Float64() < chance, Cost: new(float64(1 + route))}
			}
		}
		if p := Propose(tasks, Gates{Catch: 0.2}); p.HeldOut != nil {
			claimed.add(p.HeldOut.Lead.Value)
			real.add((1 - chance) * 0.2 * chance * float64(len(p.Rungs)-1))
		}
	}
	if claimed.n == 0 || claimed.mean() > real.mean() {
		t.Errorf("%v ladders claim a lead of %.3f, and have at most %.3f", claimed.n, claimed.mean(), real.mean())
	}
}

// climb drives the real State through one task, and returns the routes that worked on it.
func climb(l Ladder, start tiers.Tier, refused func(route string) bool) (tried []string) {
	table := tiers.Table{Routes: map[tiers.Tier][]tiers.Route{}}
	for _, tier := range tiers.All {
		table.Routes[tier] = []tiers.Route{{Model: l.Route(tier)}}
	}
	rungs := table.Ladder(start, tiers.Route{})
	task := orchestrator.Task{ID: "task", Prompt: "recorded", Escalate: true}
	state := orchestrator.NewState(orchestrator.Plan{Tasks: []orchestrator.Task{task}, Workspace: orchestrator.Shared})
	for e, ok := state.Next(1); ok; e, ok = state.Next(1) {
		state.Apply(e)
		if e.Kind != orchestrator.KindStep {
			continue
		}
		route := rungs[e.Step.Rung].Routes[0].Model
		tried = append(tried, route)
		outcome := orchestrator.Outcome{Rungs: len(rungs)}
		if refused(route) {
			outcome.Failure = orchestrator.Failf(orchestrator.CauseCheck, "refused")
		}
		state.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: e.Task, Outcome: &outcome})
	}
	return tried
}

func TestReplayFollowsTheRulesOfState(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		l := Ladder{Rungs: []string{"a", "b", "c"}[:1+random.IntN(3)], Start: orchestrator.Scored}
		gates := Gates{Catch: random.Float64(), Refuse: random.Float64()}
		task := Task{Tier: tiers.All[random.IntN(3)], Outcomes: map[string]Outcome{}}
		start := task.Tier
		if random.IntN(2) == 0 {
			l.Start, start = orchestrator.Cheapest, tiers.Easy
		}
		for _, route := range l.Rungs {
			task.Outcomes[route] = Outcome{Resolved: random.IntN(2) == 0, Cost: new(random.Float64())}
		}
		var want Expected
		for verdicts := range 1 << len(l.Rungs) {
			refused := func(route string) bool { return verdicts>>slices.Index(l.Rungs, route)&1 == 1 }
			chance := 1.0
			for _, route := range l.Rungs {
				refusal := map[bool]float64{true: gates.Refuse, false: gates.Catch}[task.Outcomes[route].Resolved]
				chance *= map[bool]float64{true: refusal, false: 1 - refusal}[refused(route)]
			}
			tried := climb(l, start, refused)
			for _, route := range tried {
				want.Cost += chance * *task.Outcomes[route].Cost
			}
			if task.Outcomes[tried[len(tried)-1]].Resolved {
				want.Solved += chance
			}
		}
		got := l.Replay([]Task{task}, gates)
		if math.Abs(got.Solved-want.Solved)+math.Abs(got.Cost-want.Cost) > 1e-9 {
			t.Fatalf("%+v on %+v: got %+v, want %+v", l, task, got, want)
		}
	}
}

func TestShare(t *testing.T) {
	for want, got := range map[string]Estimate{
		"{0.000 0.000 0.161}": Share(0, 20),
		"{1.000 0.839 1.000}": Share(20, 20),
		"{0.500 0.404 0.596}": Share(50, 100),
		"{0.000 0.000 1.000}": Share(0, 0),
	} {
		if fmt.Sprintf("%.3f", got) != want {
			t.Errorf("got %.3f, want %s", got, want)
		}
	}
}

func TestLabel(t *testing.T) {
	tasks := simulate(5, model{"small", 0.2, 0.01}, model{"middle", 0.4, 0.5}, model{"large", 0.8, 1})
	if got := fmt.Sprint(Label(tasks)); got != "[easy medium hard hard hard]" {
		t.Error(got)
	}
}

func TestReadJoinsShardsAndNamesFaults(t *testing.T) {
	const a = `{"id": 7, "outcomes": {"a": {"resolved": true, "cost": 1}, "c": null}}` + "\n"
	tasks, err := Read("f", strings.NewReader(a+a+`{"id": "7", "text": "x", "outcomes": {"b": {"resolved": false}}}`))
	want := []Task{{ID: "7", Text: "x", Outcomes: map[string]Outcome{"a": {Resolved: true, Cost: new(1.0)}, "b": {}}}}
	if err != nil || !reflect.DeepEqual(tasks, want) {
		t.Errorf("got %+v, %v", tasks, err)
	}
	for content, want := range map[string]string{
		"":                                       "f holds no outcomes",
		`{"outcomes": {"a": {"solved": true}}}`:  `f:1: the outcome of "a" lacks "resolved"`,
		`{"outcomes": {"": {"resolved": true}}}`: "f:1: an outcome names no route",
		a + strings.Replace(a, "true", "false", 1):           `f:2: task "7" has another outcome for "a"`,
		a + strings.Replace(a, `"cost": 1`, `"cost": -1`, 1): `f:2: the cost of "a" is -1`,
	} {
		if _, err := Read("f", strings.NewReader(content)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func FuzzReadAndPropose(f *testing.F) {
	var seed bytes.Buffer
	if err := Write(&seed, simulate(MinTasks, model{"a", 0.8, 0.1}, model{"b", 0.9, 1})); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		tasks, err := Read("f", bytes.NewReader(content))
		if err != nil {
			return
		}
		p := Propose(tasks, Gates{Catch: DefaultCatch})
		if rungs := len(p.Rungs); rungs < 1 || rungs > 3 || (p.Finding == Saves) != (p.HeldOut != nil) {
			t.Errorf("%+v", p)
		}
	})
}
