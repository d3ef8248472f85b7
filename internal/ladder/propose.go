package ladder

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"dsr/orchestrator"
)

const (
	// MinTasks is the fewest tasks from which a saving is proposed.
	MinTasks = 20
	// DefaultCatch is the share of wrong work that checks are assumed to catch, until it is measured.
	DefaultCatch = 0.7
	// farAhead is the lead over every other route that explains why no ladder keeps up.
	farAhead = 0.05
	folds    = 10
)

// Finding says why a proposal is what it is.
type Finding string

// The findings. With any but Saves, the ladder is the best route alone.
const (
	Saves      Finding = "saves"      // a cheaper ladder keeps up with the best route
	NoSaving   Finding = "noSaving"   // none does
	FarAhead   Finding = "farAhead"   // none does, as the best route is far ahead of all others
	TooFew     Finding = "tooFew"     // there are too few tasks to tell
	OneRoute   Finding = "oneRoute"   // there is nothing to compare
	Unpriced   Finding = "unpriced"   // the best route's cost is unknown
	NoneSolved Finding = "noneSolved" // no route solved any task
)

// Proposal is the ladder to use, with the evidence for it.
type Proposal struct {
	Ladder
	Finding Finding `json:"finding"`
	// Best is the single route that solves the most.
	Best string `json:"best"`
	// Compared counts the tasks on which the best route was tried.
	Compared int `json:"compared"`
	Gates
	// HeldOut is nil unless the finding is [Saves].
	HeldOut *HeldOut `json:"heldOut"`
	// Routes has the route that solves the most first.
	Routes []Route `json:"routes"`
	// Caveats say how far the proposal can be trusted.
	Caveats []string `json:"caveats"`
}

// HeldOut sets a ladder beside the best route, on tasks that it was not chosen on:
// each tenth of the tasks is replayed on the ladder that the others would choose.
type HeldOut struct {
	// Lead is how much larger a share of tasks the ladder solves. It is negative if it solves fewer.
	Lead Estimate `json:"lead"`
	// Cost is the mean cost of a task in US dollars, and CostShare that over the best route's.
	Cost      float64 `json:"costUSD"`
	CostShare float64 `json:"costShare"`
}

// Route is what one route made of its tasks.
type Route struct {
	Route  string   `json:"route"`
	Tasks  int      `json:"tasks"`
	Solved int      `json:"solved"`
	Rate   Estimate `json:"rate"`
	// Cost is the mean cost of a task in US dollars, and nil if the route has no price.
	Cost *float64 `json:"costUSD"`
}

// Propose returns the cheapest ladder that solves within a point of the best single
// route. At least one of the tasks must have an outcome.
func Propose(tasks []Task, gates Gates) Proposal {
	t := newTable(tasks)
	columns := t.comparable()
	best := columns[0]
	p := Proposal{
		Ladder:   Ladder{Rungs: []string{t.routes[best.index]}, Start: orchestrator.Scored},
		Best:     t.routes[best.index],
		Compared: int(best.solved.n),
		Gates:    gates,
	}
	p.Routes, p.Caveats = t.describe(columns)
	switch {
	case best.solved.sum == 0:
		p.Finding = NoneSolved
	case p.Compared < MinTasks && len(t.routes) > 1:
		p.Finding = TooFew
	case len(columns) == 1:
		p.Finding = OneRoute
	case t.unpriced[best.index]:
		p.Finding = Unpriced
	default:
		p.search(t, best.index, columns[1].index)
	}
	return p
}

func (p *Proposal) search(t table, best, runnerUp int) {
	if warning := sizeWarning(p.Compared); warning != "" {
		p.Caveats = append(p.Caveats, warning)
	}
	chosen := t.choose(p.Gates)
	if !slices.Equal(chosen.rungs, []int{best}) {
		heldOut := t.crossValidate(best, p.Gates)
		if heldOut.holds() {
			p.Finding, p.Ladder, p.HeldOut = Saves, t.ladder(chosen), &heldOut
			if heldOut.Lead.Value < -tolerance {
				p.Caveats = append(p.Caveats, "on other tasks the ladder fell more than a point behind; "+
					"if every point counts, use "+p.Best+" alone")
			}
			return
		}
	}
	p.Finding = NoSaving
	second := t.compare(policy{}, []int{runnerUp}, best, p.Gates)[0].lead.estimate()
	if second.Value <= -farAhead && second.High < 0 {
		p.Finding = FarAhead
	}
}

// holds reports whether the saving shows on other tasks too, with no sure loss.
func (h HeldOut) holds() bool { return h.CostShare < 1 && h.Lead.High >= -tolerance }

func (t table) ladder(p policy) Ladder {
	l := Ladder{Start: p.start}
	for _, column := range p.rungs {
		l.Rungs = append(l.Rungs, t.routes[column])
	}
	if len(l.Rungs) == 1 {
		l.Start = orchestrator.Scored // Every tier is the same, so the default will do.
	}
	return l
}

func (t table) crossValidate(best int, gates Gates) HeldOut {
	// Files are often sorted by project or by date, so tasks are dealt at random, but always alike.
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(t.rows))
	var c comparison
	for fold := range folds {
		var held []row
		rest := table{routes: t.routes, unpriced: t.unpriced}
		for i, r := range t.rows {
			if order[i]%folds == fold {
				held = append(held, r)
			} else {
				rest.rows = append(rest.rows, r)
			}
		}
		chosen := rest.choose(gates)
		for _, r := range held {
			if expected, known := chosen.replay(r, gates); known && r.cells[best].known {
				c.add(expected, r.cells[best])
			}
		}
	}
	heldOut := HeldOut{Lead: c.lead.estimate(), Cost: c.cost(), CostShare: 1}
	if c.routeSpent > 0 {
		heldOut.CostShare = c.spent / c.routeSpent
	}
	return heldOut
}

// describe returns every route's figures, and says which can't be part of a ladder.
func (t table) describe(comparable []column) (routes []Route, warnings []string) {
	warnings = []string{}
	for _, c := range t.columns() {
		route := Route{Route: t.routes[c.index], Tasks: int(c.solved.n), Solved: int(c.solved.sum)}
		route.Rate = Share(route.Solved, route.Tasks)
		if !t.unpriced[c.index] {
			route.Cost = new(c.cost.mean())
		}
		routes = append(routes, route)
		if !slices.Contains(comparable, c) {
			warnings = append(warnings, fmt.Sprintf("%s is left out: it has outcomes for only %d of %d tasks",
				route.Route, route.Tasks, len(t.rows)))
		} else if route.Cost == nil && !t.unpriced[comparable[0].index] {
			warnings = append(warnings, route.Route+" is left out: its cost is unknown")
		}
	}
	return routes, warnings
}

// sizeWarning gives the figures of BenchmarkSplits, which docs/eval.md has in full.
func sizeWarning(tasks int) string {
	const warning = "%d tasks are few: in replays of recorded outcomes, a ladder chosen on %d tasks " +
		"fell %d points behind the best route as often as one time in ten"
	switch {
	case tasks < 100:
		return fmt.Sprintf(warning, tasks, 30, 7)
	case tasks < 200:
		return fmt.Sprintf(warning, tasks, 100, 5)
	}
	return ""
}
