package ladder

import (
	"cmp"
	"maps"
	"slices"

	"dsr/tiers"
)

// table holds outcomes by position, for a search that reads each one many times.
type table struct {
	routes []string
	// unpriced marks the routes that have no cost on any task.
	unpriced []bool
	rows     []row
}

type row struct {
	tier  tiers.Tier
	cells []cell
}

type cell struct {
	known bool
	// solved is 0 or 1.
	solved, cost float64
	refused      *bool
}

// climbs returns the chance that the gates refuse the work. What they did counts before any
// rate: one route's crashes are always caught, and say nothing of another's subtle mistakes.
func (c cell) climbs(gates Gates) float64 {
	switch {
	case c.refused == nil:
		return c.solved*gates.Refuse + (1-c.solved)*gates.Catch
	case *c.refused:
		return 1
	}
	return 0
}

// newTable puts routes in the order of their names. An outcome with no cost gets
// the mean cost of its route, since nothing is free for being unknown.
func newTable(tasks []Task) table {
	costs := map[string]*sample{}
	for _, task := range tasks {
		for route, outcome := range task.Outcomes {
			if costs[route] == nil {
				costs[route] = &sample{}
			}
			if outcome.Cost != nil {
				costs[route].add(*outcome.Cost)
			}
		}
	}
	t := table{routes: slices.Sorted(maps.Keys(costs))}
	for _, route := range t.routes {
		t.unpriced = append(t.unpriced, costs[route].n == 0)
	}
	for _, task := range tasks {
		r := row{tier: task.Tier, cells: make([]cell, len(t.routes))}
		for i, route := range t.routes {
			outcome, known := task.Outcomes[route]
			cost := cmp.Or(outcome.Cost, new(costs[route].mean()))
			r.cells[i] = cell{known: known, cost: *cost, refused: outcome.Refused}
			if outcome.Resolved {
				r.cells[i].solved = 1
			}
		}
		t.rows = append(t.rows, r)
	}
	return t
}

// column is what one route made of all its tasks.
type column struct {
	index        int
	solved, cost sample
}

// columns returns each route's figures: the route that solves most comes first,
// and of equals the cheaper.
func (t table) columns() []column {
	columns := make([]column, len(t.routes))
	for i := range columns {
		columns[i].index = i
		for _, r := range t.rows {
			if c := r.cells[i]; c.known {
				columns[i].solved.add(c.solved)
				columns[i].cost.add(c.cost)
			}
		}
	}
	price := func(c column) float64 {
		if t.unpriced[c.index] {
			return maxCost
		}
		return c.cost.mean()
	}
	slices.SortStableFunc(columns, func(a, b column) int {
		return cmp.Or(cmp.Compare(b.solved.mean(), a.solved.mean()), cmp.Compare(price(a), price(b)))
	})
	return columns
}

// comparable returns the columns of the routes that were tried on most of the
// tasks. Three lucky tasks must not make a route the best.
func (t table) comparable() []column {
	const share = 0.8
	columns, most := t.columns(), 0.0
	for _, c := range columns {
		most = max(most, c.solved.n)
	}
	return slices.DeleteFunc(columns, func(c column) bool { return c.solved.n < share*most })
}

// comparison sets a policy beside one route, on the tasks that have outcomes for both.
type comparison struct {
	// lead is, task by task, how much more the policy solves.
	lead sample
	// spent and routeSpent are what each cost in all.
	spent, routeSpent float64
}

func (c *comparison) add(expected Expected, other cell) {
	c.lead.add(expected.Solved - other.solved)
	c.spent += expected.Cost
	c.routeSpent += other.cost
}

// cost returns what the policy spends on a task, on average.
func (c comparison) cost() float64 { return c.spent / max(c.lead.n, 1) }

// compare sets beside a route each policy that has one of tops above the rungs of base.
// It takes them together, since a search tries thousands that differ only in their last rung.
func (t table) compare(base policy, tops []int, route int, gates Gates) []comparison {
	all := make([]comparison, len(tops))
	for _, r := range t.rows {
		below, known := base.climb(r, gates)
		other := r.cells[route]
		if !known || !other.known {
			continue
		}
		for i, column := range tops {
			if top := r.cells[column]; top.known {
				all[i].add(below.endOn(top), other)
			}
		}
	}
	return all
}
