package run

import (
	"context"
	"sync"

	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/tiers"
)

// ration keeps the requests of models to an [Allowance].
type ration struct {
	allowance Allowance
	budget    *orchestrator.Budget
	// pause is told why a request must wait.
	pause context.CancelCauseFunc

	mu   sync.Mutex
	want float64 // the most that a request which had to wait may cost
}

func (r *ration) wrap(model llm.Model) llm.Model { return rationedModel{model, r} }

type rationedModel struct {
	model  llm.Model
	ration *ration
}

func (m rationedModel) Complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	request.Meter = rationedMeter{request.Meter, m.ration}
	return m.model.Complete(ctx, request)
}

// isShort reports whether a request must wait for a larger allowance.
func (r *ration) isShort(q llm.Quote) bool {
	if r.budget == nil || r.allowance.Last {
		return false
	}
	limit, spent := r.budget.Balance()
	most := q.MaxUSD()
	if most <= limit-spent {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.want = max(r.want, most)
	r.pause(usedUp())
	return true
}

func usedUp() error {
	return orchestrator.Failf(orchestrator.CauseBudget, "its share of the budget is used up")
}

type rationedMeter struct {
	llm.Meter
	ration *ration
}

func (m rationedMeter) Reserve(ctx context.Context, q llm.Quote) (int, error) {
	if m.ration.isShort(q) {
		return 0, usedUp()
	}
	// While this request waits, the task's other agents may spend.
	allowed, err := m.Meter.Reserve(ctx, q)
	isShort := allowed < q.MaxOutput && m.ration.isShort(q)
	switch {
	case err != nil:
		return 0, err
	case isShort:
		err = usedUp()
	default:
		err = m.ration.allowance.Sending(ctx, q.MaxUSD())
	}
	if err != nil {
		m.Waste(tiers.Route{}, orchestrator.Usage{})
	}
	return allowed, err
}
