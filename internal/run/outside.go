package run

import (
	"context"
	"errors"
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

// Priced reports whether the price of a route is known. Where an outside agent turns a name such as "opus" into
// a model, it is taken to be: the meter sees the model, and refuses an unknown price before anything is sent.
func (r *Runner) Priced(route tiers.Route) bool {
	provider := r.providerOf(route)
	isAlias := route.Model == catalog.AgentDefault ||
		provider.Type == catalog.ClaudeCode && !strings.Contains(route.Model, "-")
	return !provider.UsesLogin() && (provider.IsAgent() && isAlias || r.model.Priced(route))
}
