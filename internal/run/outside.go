package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/sandbox"
	"dsr/tiers"
)

func (r *Runner) providerOf(route tiers.Route) catalog.Provider {
	return r.opts.Config.Providers[route.Provider]
}

// Check says, without the network and without starting a program, why a route can't be asked.
func (r *Runner) Check(route tiers.Route) error {
	if provider := r.providerOf(route); provider.IsAgent() {
		return r.agents.Check(route, provider)
	}
	return r.model.Check(route)
}

// Probe sends a route the cheapest request that shows it to work.
func (r *Runner) Probe(ctx context.Context, route tiers.Route) error {
	if !r.providerOf(route).IsAgent() {
		return r.model.Probe(ctx, route)
	}
	box, err := sandbox.New(SandboxOptions(r.opts.Config, r.opts.StateDir))
	if err != nil {
		return err
	}
	err = r.agents.Probe(ctx, r.opts.Config, box, route)
	return errors.Join(err, box.Close())
}

// checkVersions refuses, before anything is spent, a rung whose only usable routes are outside agents that
// dsr can't confine. It starts no program for a rung that an endpoint can serve.
func (s *services) checkVersions(ctx context.Context) error {
	table := s.runner.opts.Config.Table()
	checked := map[tiers.Route]bool{}
	for _, task := range s.plan.Tasks {
		if checked[task.Pin] {
			continue
		}
		checked[task.Pin] = true
		for _, tier := range tiers.All {
			if err := s.checkVersionsOf(ctx, table.Rung(tier, task.Pin).Routes); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
	}
	return nil
}

func (s *services) checkVersionsOf(ctx context.Context, routes []tiers.Route) (refusal error) {
	r := s.runner
	isAgent := func(route tiers.Route) bool { return r.providerOf(route).IsAgent() }
	isReadyEndpoint := func(route tiers.Route) bool { return !isAgent(route) && r.Check(route) == nil }
	if !slices.ContainsFunc(routes, isAgent) || slices.ContainsFunc(routes, isReadyEndpoint) {
		return nil
	}
	for _, route := range routes {
		if r.Check(route) != nil {
			continue
		}
		err := r.agents.CheckVersion(ctx, s.sandbox, route, r.providerOf(route))
		if err == nil {
			return nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return refusal
}

// Priced reports whether the price of a route is known. Where an outside agent turns a name such as "opus" into
// a model, it is taken to be: the meter sees the model, and refuses an unknown price before anything is sent.
func (r *Runner) Priced(route tiers.Route) bool {
	provider := r.providerOf(route)
	isAlias := route.Model == catalog.AgentDefault ||
		provider.Type == catalog.ClaudeCode && !strings.Contains(route.Model, "-")
	return !provider.UsesLogin() && (provider.IsAgent() && isAlias || r.model.Priced(route))
}
