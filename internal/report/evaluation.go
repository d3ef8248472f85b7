package report

import (
	"dsr/internal/ladder"
	"dsr/tiers"
)

// Evaluation is what some routes made of the same tasks, and the ladder that follows from it.
type Evaluation struct {
	ladder.Proposal
	// Tiers holds the route that the proposal gives each tier, as a config has it.
	Tiers map[tiers.Tier]tiers.Route `json:"tiers"`
}

// Evaluate proposes a ladder from outcomes. Resolve returns the route that a name among them stands for.
func Evaluate(tasks []ladder.Task, gates ladder.Gates, resolve func(name string) tiers.Route) *Evaluation {
	e := &Evaluation{Proposal: ladder.Propose(tasks, gates), Tiers: map[tiers.Tier]tiers.Route{}}
	for _, tier := range tiers.All {
		e.Tiers[tier] = resolve(e.Route(tier))
	}
	return e
}
