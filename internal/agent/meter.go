package agent

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/tiers"
)

// leastOutput is the shortest reply, in tokens, that is worth paying for.
const leastOutput = 256

// Budget is a cap, with the cause that running out of it gives.
type Budget struct {
	*orchestrator.Budget
	Cause orchestrator.Cause
}

// meter implements [llm.Meter]. It holds the reservation of one request at a time.
type meter struct {
	budgets []Budget
	emit    func(orchestrator.Event)
	granted []float64
}

func (m *meter) Reserve(ctx context.Context, q llm.Quote) (int, error) {
	if len(m.budgets) == 0 {
		if q.InputUSD > 0 {
			m.emit(orchestrator.Event{Kind: orchestrator.KindRequest, Reserved: q.InputUSD})
		}
		return q.MaxOutput, nil
	}
	if !q.Priced {
		return 0, orchestrator.Failf(m.budgets[0].Cause,
			"the price of %s is unknown, so no budget can hold; set it under models in the config", q.Route)
	}
	cost := func(output int) float64 { return q.InputUSD + float64(output)*q.OutputTokenUSD }
	least, most := cost(min(leastOutput, q.MaxOutput)), cost(q.MaxOutput)
	granted := most
	for _, budget := range m.budgets {
		var err error
		granted, err = budget.Reserve(ctx, least, granted)
		if err != nil {
			m.settle(0)
			return 0, budget.explain(err, least)
		}
		m.granted = append(m.granted, granted)
	}
	m.emit(orchestrator.Event{Kind: orchestrator.KindRequest, Reserved: granted})
	if granted < most {
		return int((granted - q.InputUSD) / q.OutputTokenUSD), nil
	}
	return q.MaxOutput, nil
}

func (m *meter) Waste(route tiers.Route, used orchestrator.Usage) {
	m.settle(used.CostUSD)
	m.emit(orchestrator.Event{Kind: orchestrator.KindSpent, Route: route, Usage: &used})
}

func (m *meter) settle(cost float64) {
	for i, granted := range m.granted {
		m.budgets[i].Settle(granted, cost)
		if limit, spent := m.budgets[i].Balance(); cost > granted && spent > limit {
			m.emit(orchestrator.Event{Kind: orchestrator.KindWarning, Text: fmt.Sprintf(
				"the budget of $%.4f is passed: the provider counted $%.4f for a request that was limited to $%.4f",
				limit, cost, granted)})
		}
	}
	m.granted = nil
}

func (b Budget) explain(err error, need float64) error {
	if !errors.Is(err, orchestrator.ErrOverBudget) {
		return err
	}
	whose := "run's"
	if b.Cause == orchestrator.CauseTaskBudget {
		whose = "task's"
	}
	limit, spent := b.Balance()
	dollars := strconv.FormatFloat(math.Round(limit*1e6)/1e6, 'f', -1, 64)
	return orchestrator.Failf(b.Cause,
		"the %s budget of $%s can't pay for another request: $%.4f is spent, and the next may cost $%.4f",
		whose, dollars, spent, need)
}
