// Package llm talks to model providers: three wire formats behind one
// interface, with retries, rate limits and fallback.
package llm

import (
	"context"
	"encoding/json"

	"dsr/internal/catalog"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Model answers requests. It is safe for concurrent use.
//
// Complete retries and falls back by itself. Its error is the context's cause,
// one that the [Meter] returned, or an [*orchestrator.Failure] whose cause is
// CauseRoute, CauseFiltered, or CauseContext when the history must shrink.
type Model interface {
	Complete(context.Context, Request) (Reply, error)
}

// Request is one turn of a conversation.
type Request struct {
	// Routes holds the route to ask first, then its fallbacks.
	Routes  []tiers.Route
	System  string
	Tools   []Tool
	History *History
	// CacheKey is the same for requests that share a prefix.
	CacheKey string
	Meter    Meter
	// HasFallback says that the caller has somewhere else to go, so that an outage is not waited out.
	HasFallback bool
	// Notify is told of every wait, retry, fallback and change of effort.
	Notify func(text string)
}

// Tool describes a tool to the model.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Reply is a model's whole answer to a request. It may be empty, but not the
// first in a conversation: that one is asked for again.
type Reply struct {
	Message orchestrator.Message
	// Route is what was really sent.
	Route tiers.Route
	Usage orchestrator.Usage
	// Stateful says that whoever answered keeps the conversation too, so that shortening it saves nothing.
	Stateful bool
	// Cut says that the output limit ended the reply. Its calls must not run.
	Cut bool
	// Window is the context size, in tokens, of the model that answered; 0 if unknown.
	Window int
	// Price is that of the model that answered; nil if unknown.
	Price *catalog.Price
}

// Meter guards spending. Each Reserve that succeeds is followed either by one
// Waste or by the [Reply] that Complete returns, whose Usage the caller settles.
type Meter interface {
	// Reserve is called before each HTTP request and may block. It returns the
	// output tokens that the request may ask for: q.MaxOutput or fewer.
	Reserve(ctx context.Context, q Quote) (maxOutput int, err error)
	// Waste settles a request that gave no reply. Used is zero if the provider
	// refused it, and what it may have cost if it ended without a count.
	Waste(route tiers.Route, used orchestrator.Usage)
}

// Quote is the most that a request can cost.
type Quote struct {
	Route tiers.Route
	// Priced is false when the model's price is unknown.
	Priced                   bool
	InputUSD, OutputTokenUSD float64
	MaxOutput                int
}

// MaxUSD returns the cost of the request if it uses all of its output.
func (q Quote) MaxUSD() float64 { return q.InputUSD + float64(q.MaxOutput)*q.OutputTokenUSD }
