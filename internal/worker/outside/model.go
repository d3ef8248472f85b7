package outside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/llm"
	"dsr/internal/sandbox"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/tiers"
)

// A site is where one of dsr's agents works.
type site struct {
	// cell is that of the agent's commands. The outside program gets another, on the same files.
	cell *sandbox.Cell
	// folder is the agent's own, and lasts as long as the run's journal.
	folder string
	// slots, if set, are those of which the caller of Complete holds one. It is given up for a long wait.
	slots *semaphore.Weighted
	mask  func(string) string
	emit  func(orchestrator.Event)
	// watch makes whatever changes while a tool runs the task's work.
	watch func(tools.Tool) tools.Tool
}

// model is the [llm.Model] of one conversation whose routes include an outside agent.
// One goroutine uses it at a time.
type model struct {
	agents    *Agents
	providers map[string]catalog.Provider
	limits    config.Limits
	models    catalog.Table
	site      site

	// prompt is nil unless a program waits for the result of a call.
	prompt *prompt
	// failed holds why each route that was given up was. The conversation does not go back to it.
	failed map[tiers.Route]*orchestrator.Failure
	// lost names a session that can't be continued.
	lost string
	said map[string]bool
}

func (a *Agents) open(settings *config.Loaded, site site) *model {
	return &model{
		agents: a, site: site,
		providers: settings.Providers, limits: settings.Limits, models: catalog.Models(settings.Models),
		failed: map[tiers.Route]*orchestrator.Failure{}, said: map[string]bool{},
	}
}

// close ends the program, if one is running, and all that it started.
func (m *model) close() {
	if m.prompt != nil {
		m.prompt.stop(0)
		m.prompt = nil
	}
}

// Complete implements [llm.Model]. It falls back from an outside agent to an endpoint, and the other way.
func (m *model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	var failures []*orchestrator.Failure
	for rest := req.Routes; len(rest) > 0; {
		part := req
		part.Routes, rest = m.split(rest)
		part.HasFallback = len(rest) > 0
		failure := m.failed[part.Routes[0]]
		if failure == nil || !part.HasFallback {
			reply, err := m.ask(ctx, part)
			failure = orchestrator.AsFailure(err)
			if err == nil || ctx.Err() != nil || failure.Cause != orchestrator.CauseRoute {
				return reply, err
			}
			m.failed[part.Routes[0]] = failure
			if part.HasFallback {
				req.Notify(fmt.Sprintf("%s; falling back to %v", failure.Message, rest[0]))
			}
		}
		failures = append(failures, failure)
	}
	return llm.Reply{}, join(failures)
}

// split returns the routes to ask together, which are one agent or a row of endpoints, and the rest.
func (m *model) split(routes []tiers.Route) (first, rest []tiers.Route) {
	n := slices.IndexFunc(routes, m.isAgent)
	if n < 0 {
		return routes, nil
	}
	return routes[:max(n, 1)], routes[max(n, 1):]
}

func (m *model) isAgent(route tiers.Route) bool { return m.providers[route.Provider].IsAgent() }

func (m *model) ask(ctx context.Context, req llm.Request) (llm.Reply, error) {
	route := req.Routes[0]
	if !m.isAgent(route) {
		m.close()
		return m.agents.opts.Client.Complete(ctx, req)
	}
	reply, err := m.askAgent(ctx, route, req)
	if _, known := errors.AsType[*orchestrator.Failure](err); known || err == nil || ctx.Err() != nil {
		return reply, err
	}
	failure := orchestrator.Failf(orchestrator.CauseRoute, "%s: %v", nameOf(route), err)
	failure.Hint = fault.Hint(err)
	return reply, failure
}

func join(failures []*orchestrator.Failure) error {
	joined := &orchestrator.Failure{Cause: orchestrator.CauseRoute}
	var messages []string
	for _, failure := range failures {
		messages = append(messages, failure.Message)
		joined.Hint = cmp.Or(joined.Hint, failure.Hint)
	}
	joined.Message = strings.Join(messages, "; ")
	return joined
}

// idle waits without a slot, which whoever it waits for may need.
func (m *model) idle(wait func() error) error {
	if m.site.slots == nil {
		return wait()
	}
	m.site.slots.Release(1)
	defer m.site.slots.Acquire(context.Background(), 1) //nolint:errcheck // It can't fail without a deadline.
	return wait()
}

func (m *model) warnOnce(text string) {
	if !m.said[text] {
		m.said[text] = true
		m.site.emit(orchestrator.Event{Kind: orchestrator.KindWarning, Text: text})
	}
}

// announceEffort tells, once, of an effort that is not the one asked for.
func (m *model) announceEffort(req llm.Request, asked tiers.Route, used tiers.Effort) {
	text := fmt.Sprintf("%s does not take effort %s; using %s", nameOf(asked), asked.Effort, cmp.Or(used, "its own"))
	if used != asked.Effort && !m.said[text] {
		m.said[text] = true
		req.Notify(text)
	}
}
