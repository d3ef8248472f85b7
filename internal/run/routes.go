package run

import (
	"cmp"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/worker/outside"
	"dsr/orchestrator"
	"dsr/tiers"
)

// CheckRoutes finds what would stop some tasks before anything is spent on them:
// no key, or no price under a budget.
func (r *Runner) CheckRoutes(tasks []orchestrator.Task, budget float64) error {
	type need struct {
		pin    tiers.Route
		capped bool
	}
	checked := map[need]bool{}
	for _, task := range tasks {
		n := need{task.Pin, budget > 0 || task.Budget > 0}
		if checked[n] {
			continue
		}
		checked[n] = true
		for _, tier := range tiers.All {
			if err := r.checkRung(r.opts.Config.Table().Rung(tier, n.pin), n.capped); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) checkRung(rung tiers.Rung, capped bool) error {
	usable := slices.DeleteFunc(slices.Clone(rung.Routes), func(route tiers.Route) bool {
		return r.Check(route) != nil
	})
	if len(usable) == 0 {
		return cmp.Or(r.opts.Config.Ready(rung.Routes[0]), r.Check(rung.Routes[0]))
	}
	for _, route := range usable {
		if capped && r.providerOf(route).UsesLogin() {
			return outside.NoBudget(route)
		}
		if capped && !r.Priced(route) {
			name := route.Provider + "/" + route.Model
			return fault.Errorf("the price of %s is unknown, so no budget can hold", name).
				WithHint("set it in your config, in US dollars for a million tokens: "+
					"models: {%s: {price: {input: 1, cached: 0.1, output: 5}}}", name)
		}
	}
	return nil
}
