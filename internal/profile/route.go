package profile

import (
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// Routing is what a task's text calls for.
type Routing struct {
	Score float64
	Why   []string
	Mode  scoring.Mode
	// Ladder holds the rungs that the task climbs as it fails.
	Ladder []tiers.Rung
}

// RoutingOf returns the routing that an event of [orchestrator.KindRouted] records.
func RoutingOf(e orchestrator.Event) Routing {
	routing := Routing{Why: e.Why, Mode: e.Mode, Ladder: e.Ladder}
	if e.Score != nil {
		routing.Score = *e.Score
	}
	return routing
}

// Event returns the record of the routing, for a task or a child.
func (r Routing) Event(id string) orchestrator.Event {
	return orchestrator.Event{
		Kind: orchestrator.KindRouted, Task: id,
		Score: &r.Score, Tier: r.Ladder[0].Tier, Mode: r.Mode, Why: r.Why, Ladder: r.Ladder,
	}
}

// Classify scores a task's prompt, and picks its ladder from a table.
func (s Settings) Classify(task orchestrator.Task, table tiers.Table) Routing {
	result := s.Scorer.Score(task.Prompt)
	tier, why := table.Tier(result.Score), result.Why
	switch {
	case task.Tier != "":
		tier, why = task.Tier, append(why, "tier set by hand")
	case task.Start == orchestrator.Cheapest && task.Verify != "":
		tier, why = tiers.Easy, append(why, "start: cheapest")
	}
	return Routing{Score: result.Score, Why: why, Mode: result.Mode, Ladder: table.Ladder(tier, task.Pin)}
}

// Preview is how a task would start.
type Preview struct {
	Routing Routing
	// Mode is the mode in force on the first rung, and System the prompt that goes with it.
	Mode   scoring.Mode
	System string
}

// Preview says how a settled task would start.
func (s Settings) Preview(task orchestrator.Task) (Preview, error) {
	routing := s.Classify(task, s.Config.Table())
	agent, err := s.Profile(task, routing.Mode, s.Ceiling)
	model := routing.Ladder[0].Routes[0].Model
	mode := agent.Mode(task.Mode, model)
	return Preview{routing, mode, agent.System(mode, model)}, err
}
