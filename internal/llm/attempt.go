package llm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"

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

// errPaused is the fault of a request that was not sent, because its route was
// paused while it waited for the meter.
var errPaused = &requestError{text: "paused"}

// attempt is one HTTP request.
type attempt struct {
	*leg
	call       *call
	lessons    lessons
	used       tiers.Route
	transcript *transcript
	// maxOutput is the limit on output that is sent; 0 for none.
	maxOutput int
}

// run fails with a *requestError, the meter's error or the context's cause.
func (a *attempt) run(ctx context.Context) (Reply, error) {
	c := a.call
	err := a.route.acquire(ctx, admission{c.opts.MaxWait, c.hasOther(a.leg), a.notify})
	if err != nil {
		return Reply{}, err
	}
	// Whoever holds a reservation has been admitted and will settle it, so
	// waiting for the meter with a slot in hand can't deadlock.
	if err := a.prepare(ctx); err != nil {
		a.route.release(false, nil)
		return Reply{}, err
	}
	d := draft{limit: a.maxOutput}
	var cut bool
	f := a.send(ctx, &d)
	if f == nil {
		f = a.truncated(ctx, &d)
	}
	if f == nil {
		cut, f = d.verdict()
	}
	if f == nil {
		a.route.release(true, nil)
		return a.reply(&d, cut), nil
	}
	a.explain(f)
	a.route.release(false, f)
	var wasted orchestrator.Usage
	if !f.free || d.produced > 0 || d.tokens != (catalog.Tokens{}) {
		wasted = a.usage(&d, false)
	}
	c.Meter.Waste(a.used, wasted)
	if ctx.Err() != nil {
		return Reply{}, context.Cause(ctx)
	}
	return Reply{}, f
}

func (a *attempt) notify(news string) { a.call.Notify(a.name + ": " + news) }

// prepare encodes the request and reserves its cost.
func (a *attempt) prepare(ctx context.Context) error {
	c := a.call
	a.lessons, a.used = a.route.health().lessons, a.asked
	a.used.Effort = a.lessons.effort(a.asked.Effort, a.model.Efforts)
	c.announce(a.leg, a.used)
	a.transcript = c.History.transcript(style{a.format, a.name, a.replay(), a.dialect.UnsignedCall}, c.System, c.Tools)

	if f := a.wouldTruncate(); f != nil {
		return f
	}
	q := Quote{Route: a.used, MaxOutput: a.outputLimit(a.transcript.tokens(bytesPerToken))}
	if price := a.dearest(); price != nil {
		q.Priced = true
		q.InputUSD, q.OutputTokenUSD = price.Ceiling(a.transcript.mostTokens())
	}
	allowed, err := c.Meter.Reserve(ctx, q)
	if err != nil {
		return err
	}
	if a.route.health().cooling {
		c.Meter.Waste(a.used, orchestrator.Usage{})
		return errPaused
	}
	// A guess at the limit of an unknown model could be refused, so it is sent
	// only where it bounds a cost or the API demands it.
	if allowed < q.MaxOutput || q.OutputTokenUSD > 0 || a.model.MaxOutput+a.lessons.maxOutput+a.room > 0 || a.dialect.Format == catalog.Messages {
		a.maxOutput = max(min(allowed, q.MaxOutput), 1)
		if a.dialect.Format == catalog.Responses {
			a.maxOutput = max(a.maxOutput, minOutput)
		}
	}
	return nil
}

// dearest returns the highest price at which the request can be served, or nil
// if that is unknown.
func (a *attempt) dearest() *catalog.Price {
	if a.model.Price == nil || a.dialect.PriceCap == "" {
		return a.model.Price
	}
	return new(a.model.Price.Times(a.markup()))
}

// markup is how many times the listed price a broker's upstream may charge. It
// doubles with each failure, as the cheap upstreams may be the ones that are down.
func (a *attempt) markup() float64 { return math.Ldexp(2, a.lessons.dearer+min(a.failures, 3)) }

// outputLimit leaves ample room for thinking and a large file, but far less
// than most models allow: a budget must cover all of it while a request runs.
func (a *attempt) outputLimit(inputTokens int) int {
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
		limit = min(limit, max(window-inputTokens, minUsefulOutput))
	}
	for _, most := range [...]int{a.model.MaxOutput, a.lessons.maxOutput, a.room} {
		if most > 0 {
			limit = min(limit, most)
		}
	}
	return limit
}

func (a *attempt) window() int {
	if a.lessons.window > 0 && a.model.Context > 0 {
		return min(a.lessons.window, a.model.Context)
	}
	return cmp.Or(a.lessons.window, a.model.Context)
}

func (a *attempt) replay() replay {
	if a.matches(a.dialect.ReasoningFor) {
		return replayAlways
	}
	return a.lessons.replay
}

// head returns the members of the request that precede its transcript.
func (a *attempt) head() []byte {
	head := fmt.Appendf(nil, `{"model":%s,"stream":true,%s`, marshal(a.modelID), a.format.options(a))
	if effort := a.dialect.Effort(a.used.Effort); effort != "" {
		head = append(head, effort+","...)
	}
	if a.maxOutput > 0 {
		head = fmt.Appendf(head, `"%s":%d,`, cmp.Or(a.lessons.capField, a.dialect.CapField), a.maxOutput)
	}
	if key := a.call.CacheKey; key != "" && a.dialect.CacheKeyField != "" {
		head = fmt.Appendf(head, `"%s":%s,`, a.dialect.CacheKeyField, marshal(portableID(key)))
	}
	return head
}

func (a *attempt) reply(d *draft, cut bool) Reply {
	t := a.transcript
	reply := Reply{Message: d.message(a.call.History, t, cut), Route: a.used, Usage: a.usage(d, true), Cut: cut, Window: a.window()}
	if d.tokens.Input > 0 {
		t.countedBytes, t.countedTokens, t.lastOutput = t.buf.Len(), d.tokens.Input, d.tokens.Output
	}
	return reply
}

// usage prices what the provider counted, and estimates what it did not.
func (a *attempt) usage(d *draft, complete bool) orchestrator.Usage {
	t := d.tokens
	if t.Input == 0 {
		t.Input = a.transcript.tokens(bytesPerToken)
	}
	if t.Output == 0 || !complete && d.finish == "" {
		size := d.text.Len() + d.reasoning.Len()
		for _, call := range d.calls {
			size += len(call.Name) + len(call.Arguments)
		}
		estimate := (max(size, d.produced) + bytesPerToken - 1) / bytesPerToken
		t.Output = max(t.Output, min(estimate, cmp.Or(a.maxOutput, estimate)))
	}
	t.Cached = min(t.Cached, t.Input)
	u := orchestrator.Usage{InputTokens: t.Input, CachedTokens: t.Cached, OutputTokens: t.Output}
	switch {
	case d.cost != nil && a.dialect.ReportsCost:
		u.CostUSD = *d.cost
	case a.model.Price != nil:
		u.CostUSD = a.model.Price.Cost(t)
	default:
		u.Unpriced = true
	}
	return u
}

// explain makes a fault fit to show, and adds what to do about it.
func (a *attempt) explain(f *requestError) {
	f.text = text.Line(a.mask(f.text), 400)
	if f.says("max price") {
		f.hint = "correct the price of " + a.name + " under models, or run dsr models --refresh"
	}
	if f.kind != unusable || f.hint != "" {
		return
	}
	env, name := a.provider.APIKeyEnv, a.asked.Provider
	switch {
	case f.keyRefused() && a.hasKey:
		f.hint = "check the key in " + env
	case f.keyRefused() && env != "":
		f.hint = "no key was sent; set " + env
	case f.keyRefused():
		f.hint = "no key was sent; name its variable in providers." + name + ".apiKeyEnv"
	case f.modelUnknown() || f.status == http.StatusMethodNotAllowed:
		f.hint = "check the model's name (dsr models lists some) and the URL, " + plainURL(a.url)
	case f.status == http.StatusPaymentRequired || f.says("quota", "balance"):
		f.hint = "top up the account, or add a fallback route"
	}
}
