package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"dsr/internal/clock"
	"dsr/orchestrator"
	"dsr/tiers"
)

// A Relay sends another program's requests on a provider's key, under the same limiter, retries and
// meter as dsr's own. One goroutine uses it at a time.
type Relay struct {
	client *Client
	// counted holds, by model, what the provider counted of the program's last request.
	counted map[string]transcript
}

// PassedOnError is a failure that the program has seen, and may fix: a reply that broke off, or a request
// that the provider will not take as it is.
type PassedOnError struct {
	*orchestrator.Failure
	// Whole says that the program was sent all that the provider sent.
	Whole bool
}

// NewRelay returns a relay for one program.
func (c *Client) NewRelay() *Relay { return &Relay{client: c, counted: map[string]transcript{}} }

// Send answers a request that passes [CanRelay] from the provider of req's one route, with the model that the
// request names. Of req it uses only that route, Meter, Notify and HasFallback, and of the reply it sets only
// Route and Usage. Its error is a [*PassedOnError] or, if nothing whole was written to w, as for [Model].
func (r *Relay) Send(ctx context.Context, w http.ResponseWriter, in *http.Request, body []byte, req Request) (
	Reply, error,
) {
	route := req.Routes[0]
	sent := readRelayed(in.URL.Path, body)
	route.Model = sent.model()
	if route.Model == "" {
		return Reply{}, orchestrator.Failf(orchestrator.CauseRoute, "%s: its request names no model", route.Provider)
	}
	if tool := sent.hostedTool(); tool != "" {
		return Reply{}, refuseHosted(w, route, tool)
	}
	req.Routes = []tiers.Route{route}
	c := r.client.newCall(req)
	only := c.pick()
	if only == nil {
		return Reply{}, c.failure()
	}
	only.target = only.relayed(in, sent)
	tee := &teeTransport{next: r.client.http.Transport, w: w, mask: only.mask}
	c.client = &Client{http: &http.Client{Transport: tee, CheckRedirect: r.client.http.CheckRedirect}}

	size := r.counted[route.Model]
	if size.countedSize > len(body) {
		size = transcript{} // this is not the last request with more added
	}
	size.size = len(body)
	for only != nil {
		if err := clock.Sleep(ctx, time.Until(only.notBefore)); err != nil {
			return Reply{}, err
		}
		a := &attempt{callRoute: only, call: c, used: route, transcript: &size}
		used, err := a.relay(ctx, sent)
		f, failed := errors.AsType[*requestError](err)
		switch {
		case err == nil:
			r.counted[route.Model] = transcript{
				countedSize: len(body), countedTokens: used.InputTokens, lastOutput: used.OutputTokens,
			}
			return Reply{Route: route, Usage: used}, nil
		case !failed:
			return Reply{}, err
		case f.kind == filtered:
			return Reply{}, orchestrator.Failf(orchestrator.CauseFiltered, "%s: %s", a.name, f.text)
		case tee.streamed, f.kind == rejected, f.kind == overflow:
			return Reply{}, tee.passOn(a.name, f)
		case f == errRouteDown:
			only = c.pick()
		default:
			only = c.nextAfter(only, f)
		}
	}
	return Reply{}, c.failure()
}

// refuseHosted answers as a provider would, so that the program can go on without the tool.
func refuseHosted(w http.ResponseWriter, route tiers.Route, tool string) error {
	why := "dsr does not relay a request for the provider's own tool " + tool
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = fmt.Fprintf(w, `{"error":{"message":%q}}`, why) // The program may have left.
	failure := orchestrator.Failf(orchestrator.CauseRoute, "%s/%s: %s", route.Provider, route.Model, why)
	failure.Hint = "switch that tool off in the agent's settings; dsr can't meter or confine it"
	return &PassedOnError{Failure: failure, Whole: true}
}

// relay is [attempt.run] for a request that another program made, and whose reply is for it to judge.
func (a *attempt) relay(ctx context.Context, sent *relayedRequest) (orchestrator.Usage, error) {
	c := a.call
	if err := a.route.acquire(ctx, admission{c.opts.MaxWait, c.hasOther(a.callRoute), a.notify}); err != nil {
		return orchestrator.Usage{}, err
	}
	if err := a.reserveRelayed(ctx, sent); err != nil {
		a.route.release(false, nil)
		return orchestrator.Usage{}, err
	}
	acc := &accumulator{limit: a.maxOutput}
	start := time.Now()
	f := a.send(ctx, acc)
	if f == nil {
		_, f = acc.outcome(true)
	}
	// A reply that has ended is the program's to judge, unless it was a safety stop.
	if acc.finish != "" && (f == nil || f.kind != filtered) {
		a.route.release(true, nil)
		return a.usage(acc, 0), nil
	}
	a.explain(f)
	a.route.release(false, f)
	c.Meter.Waste(a.used, a.wasted(acc, f, time.Since(start)))
	if ctx.Err() != nil {
		return orchestrator.Usage{}, context.Cause(ctx)
	}
	return orchestrator.Usage{}, f
}

// reserveRelayed lowers the request's limit on output to what the meter will pay for.
func (a *attempt) reserveRelayed(ctx context.Context, sent *relayedRequest) error {
	q := a.quote()
	known := cmp.Or(sent.limit(), a.model.MaxOutput)
	q.MaxOutput = cmp.Or(known, q.MaxOutput)
	allowed, err := a.call.Meter.Reserve(ctx, q)
	if err != nil {
		return err
	}
	a.maxOutput = max(min(allowed, q.MaxOutput), minOutput)
	if allowed < q.MaxOutput || known == 0 && q.Priced {
		sent.setLimit(a.maxOutput)
	}
	return nil
}

// teeTransport streams a reply to the program as it is read. It keeps a refusal back, to be tried again.
type teeTransport struct {
	next http.RoundTripper
	w    http.ResponseWriter
	mask func(string) string

	streamed bool
	status   int
	refusal  bytes.Buffer
}

func (t *teeTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	t.status = resp.StatusCode
	t.refusal.Reset()
	var copyTo io.Writer = &t.refusal
	if resp.StatusCode/100 == 2 {
		t.w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
		copyTo = t
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(resp.Body, copyTo), resp.Body}
	return resp, nil
}

// Write never fails: a reply that the program has left is still to be counted.
func (t *teeTransport) Write(p []byte) (int, error) {
	t.streamed = true
	_, _ = t.w.Write(p)
	_ = http.NewResponseController(t.w).Flush()
	return len(p), nil
}

func (t *teeTransport) passOn(name string, f *requestError) error {
	cause := orchestrator.CauseRoute
	if f.kind == overflow {
		cause = orchestrator.CauseContext
	}
	failure := orchestrator.Failf(cause, "%s: %s", name, f.text)
	failure.Hint = f.hint
	if !t.streamed {
		t.w.Header().Set("Content-Type", "application/json")
		t.w.WriteHeader(cmp.Or(t.status, http.StatusBadRequest))
		_, _ = io.WriteString(t.w, t.mask(t.refusal.String())) // The program may have left.
	}
	return &PassedOnError{Failure: failure, Whole: !t.streamed || f.status != 0}
}
