package ladder

import (
	"slices"

	"dsr/orchestrator"
	"dsr/tiers"
)

// Gates says how well the checks and the reviewer tell right work from wrong.
type Gates struct {
	// Catch is the share of wrong work that they refuse, and Refuse the share of right work.
	Catch  float64 `json:"catch"`
	Refuse float64 `json:"refuse"`
}

// Ladder is one to three routes, cheapest first, and where a task starts on them.
type Ladder struct {
	Rungs []string           `json:"ladder"`
	Start orchestrator.Start `json:"start"`
}

// Route returns the route that serves a tier. The last route serves all the tiers that are left.
func (l Ladder) Route(tier tiers.Tier) string { return l.Rungs[rungOf(tier, len(l.Rungs))] }

func rungOf(tier tiers.Tier, rungs int) int {
	return min(max(slices.Index(tiers.All, tier), 0), rungs-1)
}

// Expected is what a ladder makes of a task, on average.
type Expected struct {
	// Solved is the chance that the work delivered is right.
	Solved float64
	// Cost is in US dollars.
	Cost float64
}

// Replay returns the mean of what the ladder would have made of the tasks. It
// leaves out those that lack an outcome for one of its routes.
func (l Ladder) Replay(tasks []Task, gates Gates) Expected {
	t := newTable(tasks)
	p := policy{start: l.Start}
	for _, route := range l.Rungs {
		column := slices.Index(t.routes, route)
		if column < 0 {
			return Expected{}
		}
		p.rungs = append(p.rungs, column)
	}
	var solved, cost sample
	for _, row := range t.rows {
		if expected, known := p.replay(row, gates); known {
			solved.add(expected.Solved)
			cost.add(expected.Cost)
		}
	}
	return Expected{solved.mean(), cost.mean()}
}

// policy is a [Ladder] whose routes are columns of a table.
type policy struct {
	rungs []int
	start orchestrator.Start
}

// replay follows one task up the rungs. Work that the gates refuse goes to the
// next rung, and the last rung's work stands. A route was recorded once, so
// there are no repairs.
func (p policy) replay(r row, gates Gates) (expected Expected, known bool) {
	last := len(p.rungs) - 1
	below, known := policy{p.rungs[:last], p.start}.climb(r, gates)
	top := r.cells[p.rungs[last]]
	return below.endOn(top), known && top.known
}

// ascent is what the rungs below the last have made of a task.
type ascent struct {
	Expected
	// reached is the chance that the task is still open.
	reached float64
}

// climb follows one task up rungs that have one more above them.
func (p policy) climb(r row, gates Gates) (a ascent, known bool) {
	rungs := p.rungs
	if p.start == orchestrator.Scored {
		rungs = rungs[rungOf(r.tier, len(rungs)+1):]
	}
	a.reached = 1
	for _, column := range rungs {
		c := r.cells[column]
		if !c.known {
			return ascent{}, false
		}
		climbs := c.climbs(gates)
		a.Cost += a.reached * c.cost
		a.Solved += a.reached * (1 - climbs) * c.solved
		a.reached *= climbs
	}
	return a, true
}

func (a ascent) endOn(top cell) Expected {
	return Expected{Solved: a.Solved + a.reached*top.solved, Cost: a.Cost + a.reached*top.cost}
}
