package run

import (
	"context"
	"sync"

	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/tiers"
)

// rationedModel is a model whose requests keep to an [Allowance].
type rationedModel struct {
	model     llm.Model
	allowance Allowance
	budget    *orchestrator.Budget

	mu   sync.Mutex
	want float64 // the most that a request which had to wait may cost
}

func (m *rationedModel) Complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	request.Meter = rationedMeter{request.Meter, m}
	return m.model.Complete(ctx, request)
}

// isShort reports whether a request must wait for a larger allowance.
func (m *rationedModel) isShort(q llm.Quote) bool {
	if m.budget == nil || m.allowance.Last {
		return false
	}
	limit, spent := m.budget.Balance()
	most := q.InputUSD + float64(q.MaxOutput)*q.OutputTokenUSD
	if most <= limit-spent {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.want = max(m.want, most)
	return true
}

type rationedMeter struct {
	llm.Meter
	model *rationedModel
}

func (m rationedMeter) Reserve(ctx context.Context, q llm.Quote) (int, error) {
	usedUp := orchestrator.Failf(orchestrator.CauseBudget, "its share of the budget is used up")
	if m.model.isShort(q) {
		return 0, usedUp
	}
	// While this request waits, the task's other agents may spend.
	allowed, err := m.Meter.Reserve(ctx, q)
	isShort := allowed < q.MaxOutput && m.model.isShort(q)
	switch {
	case err != nil:
		return 0, err
	case isShort:
		err = usedUp
	default:
		err = m.model.allowance.Sending(ctx)
	}
	if err != nil {
		m.Waste(tiers.Route{}, orchestrator.Usage{})
	}
	return allowed, err
}
