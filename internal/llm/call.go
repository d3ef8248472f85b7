package llm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"dsr/internal/fault"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	// quickRetries is how often a route is tried again before a fallback is.
	quickRetries = 2
	maxBackoff   = 4 * time.Second
	// leastRefusing is how long a route must answer only 429 to be given up.
	leastRefusing = 30 * time.Second
	// maxAmendments bounds how often a refusal may change a request.
	maxAmendments = 12
)

// call is one Complete: the requests that it takes to get a reply.
type call struct {
	Request
	client *Client
	opts   Options
	legs   []*leg
}

// leg is one of a call's routes, with how the call has fared on it.
type leg struct {
	*target
	asked tiers.Route
	// requestError is the latest. Once out is set the leg is not tried again.
	fault *requestError
	out   bool
	// strikes counts the failures since the route's count of replies was served.
	failures, strikes, served int
	notBefore, unreachedSince time.Time
	amendments                int
	// room is the most output that fits the context window; 0 if unknown.
	room int
}

func (c *Client) newCall(req Request) *call {
	if req.Meter == nil {
		req.Meter = capMeter(math.MaxInt)
	}
	if req.Notify == nil {
		req.Notify = func(string) {}
	}
	if req.History == nil {
		req.History = &History{}
	}
	call := &call{Request: req, client: c, opts: *c.options.Load()}
	for _, r := range req.Routes {
		l := &leg{asked: r}
		var err error
		if l.target, err = c.target(r); err != nil {
			l.fault, l.out = &requestError{text: err.Error(), hint: fault.Hint(err)}, true
		}
		call.legs = append(call.legs, l)
	}
	return call
}

func (c *call) run(ctx context.Context) (Reply, error) {
	for l := c.pick(); l != nil; {
		if err := sleep(ctx, time.Until(l.notBefore)); err != nil {
			return Reply{}, err
		}
		a := &attempt{leg: l, call: c}
		reply, err := a.run(ctx)
		f, faulted := errors.AsType[*requestError](err)
		switch {
		case !faulted:
			return reply, err
		case f == errPaused, c.amend(a, f):
			continue
		case f.kind == overflow:
			return Reply{}, &orchestrator.Failure{Cause: orchestrator.CauseContext, Message: l.name + ": " + f.text}
		case f.kind == filtered:
			return Reply{}, &orchestrator.Failure{Cause: orchestrator.CauseFiltered, Message: l.name + ": " + f.text}
		case f != errLeft:
			c.strike(l, f)
		}
		next := c.pick()
		// A pause that the provider asked for is the limiter's to announce.
		if pause := max(time.Until(l.notBefore), 0); next == l && f != errLeft && f.wait < pause+time.Second/10 {
			c.Notify(fmt.Sprintf("%s: %s; trying again in %v", l.name, f.text, round(pause)))
		}
		l = next
	}
	return Reply{}, c.failure()
}

// pick returns the first leg whose route is up. If all are down they take
// turns, so that none fails untried. It returns nil when every leg is out.
func (c *call) pick() *leg {
	var least *leg
	for _, l := range c.legs {
		if l.out {
			continue
		}
		reason := l.route.avoid()
		if reason == "" {
			return l
		}
		if l.fault == nil {
			l.fault = &requestError{text: reason}
		}
		if least == nil || l.failures < least.failures {
			least = l
		}
	}
	return least
}

// hasOther reports whether the call could go anywhere but l.
func (c *call) hasOther(l *leg) bool {
	return slices.ContainsFunc(c.legs, func(other *leg) bool { return other != l && !other.out })
}

// announce tells of a fallback or a change of effort, once for a conversation.
func (c *call) announce(l *leg, used tiers.Route) {
	first, before := c.legs[0], c.History.used
	if c.History.used = used; used == before {
		return
	}
	if moved := used.Provider != before.Provider || used.Model != before.Model; moved && l != first {
		c.Notify(fmt.Sprintf("%s; falling back to %v", strings.Join(c.reasons(c.legs[:slices.Index(c.legs, l)]), "; "), used))
	} else if moved && before.Model != "" {
		c.Notify(fmt.Sprintf("going back to %v", used))
	}
	switch used.Effort {
	case l.asked.Effort:
	case "":
		c.Notify(fmt.Sprintf("%s does not take effort %s; sending none", l.name, l.asked.Effort))
	default:
		c.Notify(fmt.Sprintf("%s does not take effort %s; using %s", l.name, l.asked.Effort, used.Effort))
	}
}

// amend reports whether a refusal has changed the request, so that it is worth
// sending again at once.
func (c *call) amend(a *attempt, f *requestError) bool {
	if f.kind != rejected && f.kind != overflow || a.amendments >= maxAmendments {
		return false
	}
	var change string
	switch {
	case f.kind == overflow:
		window, room := measureOverflow(f, a.maxOutput)
		if window >= minUsefulOutput/4 {
			a.route.teach(func(l *lessons) { l.window = window })
		}
		if room >= minUsefulOutput && (room < a.maxOutput || a.maxOutput == 0) {
			a.room, change = room, fmt.Sprintf("has room for only %d output tokens", room)
		}
	case f.says("signature", "different conversation", "prefix_mismatch", "encrypted", "cannot be modified", "provided without") &&
		!f.says("not supported") && c.History.dropSigned():
		change = "refused its earlier reasoning, which is now left out"
	default:
		a.route.teach(func(l *lessons) { change = l.learn(a, f) })
	}
	if change == "" {
		return false
	}
	a.amendments++
	c.Notify(fmt.Sprintf("%s %s; trying again", a.name, change))
	return true
}

// strike records a fault, and decides when the leg may be tried again, if ever.
func (c *call) strike(l *leg, f *requestError) {
	l.fault = f
	if f.kind == rejected || f.kind == unusable {
		l.out = true
		if f.kind == unusable {
			l.route.markDown(f.text, unusableRest, false)
		}
		return
	}
	// Failures count against a route only while it serves nobody.
	h := l.route.health()
	if h.served != l.served {
		l.served, l.strikes = h.served, 0
	}
	l.failures++
	l.strikes++
	retries, strikes := c.opts.Retries, l.strikes
	if h.served > 0 {
		retries *= 2
	} else if h.hopeless {
		retries = min(retries, quickRetries)
	}
	if f.kind == throttled {
		strikes = h.refusals
		l.out = retries == 0 || strikes > retries && h.refusingFor > leastRefusing
	} else {
		l.out = strikes > retries || l.failures > 5*c.opts.Retries || l.unreachable(f)
		l.notBefore = time.Now().Add(backoff(strikes, maxBackoff))
	}
	if strikes > min(retries, quickRetries) || f.stalledFor >= longSilence {
		l.route.markDown(f.text, outageRest, l.out)
	}
}

// unreachable reports whether connecting has failed for so long that the
// retries left, each a timeout, are not worth waiting for.
func (l *leg) unreachable(f *requestError) bool {
	if !f.free || f.status != 0 || l.strikes == 1 || l.unreachedSince.IsZero() {
		l.unreachedSince = time.Now()
	}
	return time.Since(l.unreachedSince) > 30*time.Second
}

func (c *call) reasons(legs []*leg) (reasons []string) {
	for _, l := range legs {
		if l.fault == nil {
			continue
		}
		reason := l.asked.Provider + "/" + l.asked.Model + ": " + l.fault.text
		if l.failures > 1 {
			reason += fmt.Sprintf(" (%d tries)", l.failures)
		}
		reasons = append(reasons, reason)
	}
	return reasons
}

func (c *call) failure() error {
	message := orElse(strings.Join(c.reasons(c.legs), "; "), "no route is configured")
	failure := &orchestrator.Failure{Cause: orchestrator.CauseRoute, Message: message}
	for _, l := range c.legs {
		failure.Hint = orElse(failure.Hint, l.fault.hint)
	}
	return failure
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
