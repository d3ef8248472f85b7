package ladder

import (
	"cmp"
	"slices"

	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	// tolerance is how much less than the best route a ladder may solve: one point.
	tolerance = 0.01
	// leastSaving is the share of the best route's cost that is worth a ladder.
	leastSaving = 0.05
)

// search looks for the cheapest policy that keeps up with the best route.
type search struct {
	table table
	gates Gates
	best  int
	// routes holds the columns that may be rungs, cheapest first.
	routes []int

	found policy
	// cost is what a policy must undercut.
	cost float64
}

// choose returns the cheapest policy that keeps up with the best route, or else that route alone.
func (t table) choose(gates Gates) policy {
	columns := t.comparable()
	best := columns[0]
	s := search{table: t, gates: gates, best: best.index, cost: (1 - leastSaving) * best.cost.mean()}
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(a.cost.mean(), b.cost.mean()) })
	for _, c := range columns {
		if !t.unpriced[c.index] {
			s.routes = append(s.routes, c.index)
		}
	}
	s.extend(policy{start: orchestrator.Cheapest}, s.routes)
	// Text predicts difficulty only loosely, so scores get a say only where climbing saves nothing.
	if s.found.rungs == nil && t.isScored() {
		s.extend(policy{start: orchestrator.Scored}, s.routes)
	}
	if s.found.rungs == nil {
		return policy{rungs: []int{best.index}, start: orchestrator.Scored}
	}
	return s.found
}

func (t table) isScored() bool {
	return !slices.ContainsFunc(t.rows, func(r row) bool { return r.tier == "" })
}

// extend tries each of routes as the next rung above those of base.
func (s *search) extend(base policy, routes []int) {
	for i, c := range s.table.compare(base, routes, s.best, s.gates) {
		if c.cost() >= s.cost {
			continue // A higher rung could only add to the cost.
		}
		p := policy{rungs: append(slices.Clip(base.rungs), routes[i]), start: base.start}
		if s.keepsUp(p, c.lead) {
			s.found, s.cost = p, c.cost()
		} else if len(p.rungs) < len(tiers.All) {
			s.extend(p, routes[i+1:])
		}
	}
}

// keepsUp reports whether a policy's lead over the best route is good enough.
//
// Among thousands of ladders some keep up by luck, and the cheapest that seems to
// is likely one of them. Those that can climb to the best route are few, and fall
// behind it only on work that the gates miss, so they are taken at their word.
// Any other must keep up at the low end of its interval.
func (s *search) keepsUp(p policy, lead sample) bool {
	const rounding = 1e-9
	if lead.n == 0 {
		return false
	}
	if p.start == orchestrator.Cheapest && slices.Contains(p.rungs, s.best) {
		return lead.mean() >= -tolerance-rounding
	}
	return lead.mean()-z95*lead.standardError() >= -tolerance-rounding
}
