package llm

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	// minOutput is the lowest limit on output that every API takes.
	minOutput = 16
	// minUsefulOutput is the least room in which a model can do a turn's work.
	minUsefulOutput = 1024
)

// errPaused ends a request that was not sent, because its route was paused while
// it waited for the meter.
var errPaused = &requestError{text: "paused"}

// attempt is one HTTP request.
type attempt struct {
	*callRoute
	call *call
	// adjusted is the route's adjustments as they were when the request was made.
	adjusted   adjustments
	used       tiers.Route
	transcript *transcript
	// maxOutput is the limit on output that is sent; 0 for none.
	maxOutput int
}

// run fails with a *requestError, the meter's error or the context's cause.
func (a *attempt) run(ctx context.Context) (Reply, error) {
	c := a.call
	err := a.route.acquire(ctx, admission{c.opts.MaxWait, c.hasOther(a.callRoute), a.notify})
	if err != nil {
		return Reply{}, err
	}
	// Whoever holds a reservation has been admitted and will settle it, so
	// waiting for the meter with a slot in hand can't deadlock.
	if err := a.prepare(ctx); err != nil {
		a.route.release(false, nil)
		return Reply{}, err
	}
	acc := &accumulator{limit: a.maxOutput}
	start := time.Now()
	reply, f := a.exchange(ctx, acc)
	if f == nil {
		a.route.release(true, nil)
		return reply, nil
	}
	a.explain(f)
	a.route.release(false, f)
	wasted := a.wasted(acc, f, time.Since(start))
	c.Meter.Waste(a.used, wasted)
	f.billsOutput = wasted.OutputTokens > 1 // Anthropic counts one before any is written.
	if ctx.Err() != nil {
		return Reply{}, context.Cause(ctx)
	}
	return Reply{}, f
}

func (a *attempt) exchange(ctx context.Context, acc *accumulator) (Reply, *requestError) {
	if f := a.send(ctx, acc); f != nil {
		return Reply{}, f
	}
	if f := a.truncated(ctx, acc); f != nil {
		return Reply{}, f
	}
	acc.dropRepeatedCalls()
	cut, f := acc.outcome(a.call.History.hasReply)
	if f != nil {
		return Reply{}, f
	}
	t := a.transcript
	reply := Reply{
		Message: acc.message(a.call.History, t, cut),
		Route:   a.used,
		Usage:   a.usage(acc, 0),
		Cut:     cut,
		Window:  a.window(),
		Price:   a.model.Price,
	}
	if acc.tokens.Input > 0 {
		t.countedSize, t.countedTokens, t.lastOutput = t.size, acc.tokens.Input, acc.tokens.Output
	}
	return reply, nil
}

func (a *attempt) notify(news string) { a.call.Notify(a.name + ": " + news) }

// prepare settles what the request asks for, and reserves its cost.
func (a *attempt) prepare(ctx context.Context) error {
	c := a.call
	a.adjusted, a.used = a.route.health().adjustments, a.asked
	a.used.Effort = a.adjusted.effort(a.asked.Effort, a.model.Efforts)
	c.announce(a.callRoute, a.used)
	a.transcript = c.History.transcript(prefix{a.dialect.Format, a.name, c.System, c.Tools})
	if f := a.wouldTruncate(); f != nil {
		return f
	}
	q := a.quote()
	allowed, err := c.Meter.Reserve(ctx, q)
	if err != nil {
		return err
	}
	if a.route.health().paused {
		c.Meter.Waste(a.used, orchestrator.Usage{})
		return errPaused
	}
	// A guess at the limit of an unknown model could be refused, so it is sent
	// only where it bounds a cost or the API demands it.
	boundsCost := allowed < q.MaxOutput || q.OutputTokenUSD > 0
	known := a.model.MaxOutput > 0 || a.adjusted.maxOutput > 0 || a.room > 0
	if boundsCost || known || a.dialect.Format == catalog.Messages {
		a.maxOutput = max(min(allowed, q.MaxOutput), 1)
		if a.dialect.Format == catalog.Responses {
			a.maxOutput = max(a.maxOutput, minOutput)
		}
	}
	return nil
}

// outputLimit leaves ample room for thinking and a large file, but far less
// than most models allow: a budget must cover all of it while a request runs.
func (a *attempt) outputLimit() int {
	limit := 32_000
	switch a.used.Effort {
	case tiers.High, "":
		limit = 64_000
	case tiers.XHigh, tiers.Max:
		limit = 128_000
	}
	if a.model.MaxOutput == 0 {
		limit = 32_000
	}
	if window := a.window(); window > 0 {
		limit = min(limit, max(window-a.transcript.tokens(bytesPerToken), minUsefulOutput))
	}
	for _, most := range [...]int{a.model.MaxOutput, a.adjusted.maxOutput, a.room} {
		if most > 0 {
			limit = min(limit, most)
		}
	}
	return limit
}

func (a *attempt) window() int {
	if a.adjusted.window > 0 && a.model.Context > 0 {
		return min(a.adjusted.window, a.model.Context)
	}
	return cmp.Or(a.adjusted.window, a.model.Context)
}

func (a *attempt) replay() replay {
	if a.matches(a.dialect.ReasoningFor) {
		return replayAlways
	}
	return a.adjusted.replay
}

// wantsSummary reports whether to ask for a running summary of the reasoning.
// Without one, Claude and GPT stream only pings while they think, which looks
// just like a stall.
func (a *attempt) wantsSummary() bool {
	if a.dialect.Format == catalog.Chat || a.adjusted.noSummary || a.adjusted.noReasoning {
		return false
	}
	if a.used.Effort != "" {
		return a.used.Effort != tiers.Off
	}
	// On Messages, asking for a summary turns thinking on, so ask only if it can't be off.
	turnsOn := a.dialect.Format == catalog.Messages && slices.Contains(a.model.Efforts, tiers.Off)
	return a.asked.Effort == "" && len(a.model.Efforts) > 0 && !turnsOn
}

// explain makes an error fit to show, and adds what to do about it.
func (a *attempt) explain(f *requestError) {
	f.text = text.Line(a.mask(f.text), 400)
	env := a.provider.APIKeyEnv
	switch {
	case f.says("max price"):
		f.hint = "correct the price of " + a.name + " under models, or run dsr models --refresh"
	case f.timeout > 0:
		f.hint = "if the model is only slow, raise limits.idleTimeout or limits.outputTimeout"
	case f.kind != unusable || f.hint != "":
	case f.outOfCredit() || f.status == http.StatusPaymentRequired || f.says("quota", "balance", "limit exceeded"):
		f.hint = "top up the account, or add a fallback route"
	case f.keyRefused() && a.hasKey:
		f.hint = "check the key in " + env
	case f.keyRefused() && env != "":
		f.hint = "no key was sent; set " + env
	case f.keyRefused():
		f.hint = "no key was sent; name its variable in providers." + a.asked.Provider + ".apiKeyEnv"
	case f.modelUnknown() || f.status == http.StatusMethodNotAllowed:
		f.hint = "check the model's name (dsr models lists some) and the URL, " + plainURL(a.url)
	}
}
