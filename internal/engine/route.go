package engine

import (
	"cmp"
	"context"
	"slices"

	"dsr/internal/agentfile"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
	"dsr/tiers"
)

// Settle fills in a task's empty fields from its agent file, and then from
// defaults. An error comes with the field at fault, as task files spell it.
func (e *Engine) Settle(task *orchestrator.Task, defaults orchestrator.Task) (field string, err error) {
	if err := checkToolNames(task.Tools); err != nil {
		return "tools", err
	}
	file, err := e.agentFile(task.Agent)
	if err != nil {
		return "agent", err
	}
	task.ReadOnly, task.Protect = task.ReadOnly || e.opts.ReadOnly, e.anchored(task.Protect)
	if task.Tools == nil && task.Agent == "" {
		task.Tools = e.opts.Tools
	}
	task.Tier = cmp.Or(task.Tier, file.Tier, defaults.Tier)
	task.Mode = cmp.Or(task.Mode, file.Mode, defaults.Mode)
	task.MaxTurns = cmp.Or(task.MaxTurns, file.MaxTurns, defaults.MaxTurns)
	if task.Pin.Model != "" || task.Pin.Provider != "" {
		file.Pin.Provider, file.Pin.Model = "", ""
	}
	task.Pin, err = e.opts.Config.Pin(task.Pin.Or(file.Pin))
	return "provider", err
}

func (e *Engine) agentFile(name string) (agentfile.Agent, error) {
	if name == "" {
		return agentfile.Agent{}, nil
	}
	return e.agents.Get(name)
}

// Routing is how a task would start.
type Routing struct {
	Score float64
	Why   []string
	// Classified is the mode that the text calls for.
	Classified scoring.Mode
	Ladder     []tiers.Rung
	// Mode is the mode in force on the first rung, past the gate.
	Mode   scoring.Mode
	System string
}

// Route says how a settled task would start, and sends nothing.
func (e *Engine) Route(task orchestrator.Task) (Routing, error) {
	file, err := e.agentFile(task.Agent)
	routed := e.settings.route(task, task.Prompt, e.settings.Table())
	model := routed.Ladder[0].Routes[0].Model
	mode := e.settings.modeFor(task.Mode, routed.Mode, model)
	system := e.prompts.System(e.describe(mode, cmp.Or(task.System, file.Persona), model))
	return Routing{*routed.Score, routed.Why, routed.Mode, routed.Ladder, mode, system}, err
}

func (e *Engine) describe(mode scoring.Mode, persona, model string) prompts.Agent {
	a := e.project
	a.Mode, a.Persona, a.Model = mode, persona, model
	return a
}

// route classifies a text of a task's, and returns the event that says so.
func (s settings) route(task orchestrator.Task, text string, table tiers.Table) orchestrator.Event {
	result := s.scorer.Score(text)
	tier, why := table.Tier(result.Score), result.Why
	switch {
	case task.Tier != "":
		tier, why = task.Tier, append(why, "tier set by hand")
	case task.Start == orchestrator.Cheapest && task.Verify != "":
		tier, why = tiers.Easy, append(why, "start: cheapest")
	}
	return orchestrator.Event{
		Kind: orchestrator.KindRouted, Score: &result.Score, Tier: tier, Mode: result.Mode, Why: why,
		Ladder: table.Ladder(tier, task.Pin),
	}
}

// modeFor is the gate: a mode that was named applies on any model, and one that
// was classified only on the models that the config lists.
func (s settings) modeFor(named, classified scoring.Mode, model string) scoring.Mode {
	switch {
	case named != "" && named != scoring.Auto:
		return named
	case s.Gated(model):
		return classified
	}
	return scoring.None
}

// Probe sends a route the cheapest request that shows it to work.
func (e *Engine) Probe(ctx context.Context, route tiers.Route) error {
	return e.model.Probe(ctx, route)
}

// Priced reports whether the price of a route is known.
func (e *Engine) Priced(route tiers.Route) bool { return e.model.Priced(route) }

// Check finds what would stop a plan before anything is spent on it: no git for
// its worktrees, no key, or no price under a budget.
func (e *Engine) Check(plan orchestrator.Plan, budget float64) error {
	if plan.Workspace == orchestrator.Worktree && e.repo == nil {
		return fault.Errorf("%s is not in a git repository, so tasks can't have worktrees", e.opts.Dir).
			WithHint("run them in place with --workspace shared")
	}
	type kind struct {
		pin    tiers.Route
		capped bool
	}
	checked := map[kind]bool{}
	for _, task := range plan.Tasks {
		k := kind{task.Pin, budget > 0 || task.Budget > 0}
		if checked[k] {
			continue
		}
		checked[k] = true
		for _, tier := range tiers.All {
			if err := e.checkRoutes(e.opts.Config, e.settings.Table().Rung(tier, k.pin).Routes, k.capped); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) checkRoutes(c *config.Loaded, routes []tiers.Route, capped bool) error {
	usable := slices.DeleteFunc(slices.Clone(routes), func(route tiers.Route) bool { return e.model.Check(route) != nil })
	if len(usable) == 0 {
		return cmp.Or(c.Ready(routes[0]), e.model.Check(routes[0]))
	}
	for _, route := range usable {
		if capped && !e.model.Priced(route) {
			name := route.Provider + "/" + route.Model
			return fault.Errorf("the price of %s is unknown, so no budget can hold", name).
				WithHint("set it in your config, in US dollars for a million tokens: "+
					"models: {%s: {price: {input: 1, cached: 0.1, output: 5}}}", name)
		}
	}
	return nil
}
