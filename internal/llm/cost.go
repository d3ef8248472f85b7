package llm

import (
	"cmp"
	"math"
	"time"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

const (
	bytesPerToken = 4
	// A fast model writes tokensPerInterval tokens in each costInterval.
	costInterval      = 10 * time.Second
	tokensPerInterval = 2000
)

// quote returns the most that the request can cost.
func (a *attempt) quote() Quote {
	q := Quote{Route: a.used, MaxOutput: a.outputLimit()}
	if price := a.highestPrice(); price != nil {
		q.Priced = true
		q.InputUSD, q.OutputTokenUSD = price.Ceiling(a.transcript.maxTokens())
	}
	return q
}

// highestPrice returns the highest price at which the request can be served, or
// nil if that is unknown.
func (a *attempt) highestPrice() *catalog.Price {
	if a.model.Price == nil || !a.dialect.Broker {
		return a.model.Price
	}
	return new(a.model.Price.Times(a.markup()))
}

// markup is how many times the listed price a broker's upstream may charge. It
// doubles with each failure, as the cheap upstreams may be the ones that are down.
func (a *attempt) markup() float64 { return math.Ldexp(2, a.adjusted.priceRaises+min(a.failures, 3)) }

// wasted returns what a request that ran for so long, and then failed with f, may have cost.
func (a *attempt) wasted(acc *accumulator, f *requestError, ran time.Duration) orchestrator.Usage {
	if f.free && acc.produced == 0 && acc.tokens == (catalog.Tokens{}) {
		return orchestrator.Usage{}
	}
	if acc.finish != "" {
		return a.usage(acc, 0)
	}
	// There is no final count, and reasoning is billed whether it was shown or not.
	// A request that dsr cut off for its silence may run on to its limit.
	limit := cmp.Or(a.maxOutput, a.outputLimit())
	if f.timeout > 0 {
		return a.usage(acc, limit)
	}
	byTime := int(ran/costInterval) * tokensPerInterval
	return a.usage(acc, min(max(byTime, a.outputSeen(acc)), limit))
}

// usage prices what the provider counted, and estimates what it did not. It
// counts at least leastOutput tokens of output.
func (a *attempt) usage(acc *accumulator, leastOutput int) orchestrator.Usage {
	t := acc.tokens
	if t.Input == 0 {
		t.Input = a.transcript.tokens(bytesPerToken)
	}
	if t.Output == 0 {
		t.Output = a.outputSeen(acc)
	}
	t.Output = max(t.Output, leastOutput)
	t.Cached = min(t.Cached, t.Input)
	u := orchestrator.Usage{InputTokens: t.Input, CachedTokens: t.Cached, OutputTokens: t.Output}
	u.Estimated = t.Input != acc.tokens.Input || t.Output != acc.tokens.Output
	switch {
	case acc.cost != nil && a.dialect.Broker:
		u.CostUSD = *acc.cost
	case a.model.Price != nil:
		u.CostUSD = a.model.Price.Cost(t)
	default:
		u.Unpriced = true
	}
	return u
}

// outputSeen estimates the tokens of the output that has arrived.
func (a *attempt) outputSeen(acc *accumulator) int {
	size := acc.text.Len() + acc.reasoning.Len()
	for _, call := range acc.calls {
		size += len(call.Name) + len(call.Arguments)
	}
	tokens := (max(size, acc.produced) + bytesPerToken - 1) / bytesPerToken
	return min(tokens, cmp.Or(a.maxOutput, tokens))
}
