package outside

import (
	"context"

	"dsr/internal/config"
	"dsr/internal/llm"
	"dsr/internal/sandbox"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Probe starts a route's agent in an empty folder, with no tools, and has it answer once.
func (a *Agents) Probe(ctx context.Context, settings *config.Loaded, box *sandbox.Sandbox, route tiers.Route) error {
	return inEmptyCell(box, func(cell *sandbox.Cell) error { return a.probeIn(ctx, settings, cell, route) })
}

func (a *Agents) probeIn(ctx context.Context, settings *config.Loaded, cell *sandbox.Cell, route tiers.Route) error {
	m := a.open(settings, site{
		cell: cell, folder: cell.Dir(), emit: func(orchestrator.Event) {},
		mask:  func(text string) string { return text },
		watch: func(tool tools.Tool) tools.Tool { return tool },
	})
	m.limits.Retries, m.limits.MaxWait = 0, 0
	request := llm.Request{
		Routes: []tiers.Route{route}, History: new(llm.History), Meter: noMeter{}, Notify: func(string) {},
	}
	request.History.Append(orchestrator.Message{Role: orchestrator.User, Text: "Say OK."})
	_, err := m.Complete(ctx, request)
	m.close()
	return err
}

type noMeter struct{}

func (noMeter) Reserve(_ context.Context, q llm.Quote) (int, error) { return q.MaxOutput, nil }
func (noMeter) Waste(tiers.Route, orchestrator.Usage)               {}
