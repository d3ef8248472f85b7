package llm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"dsr/internal/clock"
	"dsr/internal/fault"
	"dsr/orchestrator"
	"dsr/tiers"
)

// call is one Complete: the requests that it takes to get a reply.
type call struct {
	Request
	client *Client
	opts   Options
	routes []*callRoute
}

// callRoute is one of a call's routes, with how the call has fared on it.
type callRoute struct {
	*target
	asked tiers.Route
	// err is the latest failure. Once givenUp is set the route is not tried again.
	err     *requestError
	givenUp bool
	retryState
	adjustCount int
	// room is the most output that the route will allow this request; 0 if unknown.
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
	for _, asked := range req.Routes {
		target, err := c.target(asked)
		r := &callRoute{target: target, asked: asked}
		if err != nil {
			r.err, r.givenUp = &requestError{text: err.Error(), hint: fault.Hint(err)}, true
		}
		call.routes = append(call.routes, r)
	}
	return call
}

func (c *call) run(ctx context.Context) (Reply, error) {
	for r := c.pick(); r != nil; {
		if err := clock.Sleep(ctx, time.Until(r.notBefore)); err != nil {
			return Reply{}, err
		}
		a := &attempt{callRoute: r, call: c}
		reply, err := a.run(ctx)
		f, failed := errors.AsType[*requestError](err)
		if !failed {
			return reply, err
		}
		again := f == errPaused || a.adjust(f)
		switch {
		case again:
		case f.tooLargeForAccount() && c.hasOther(r):
			f.kind = rejected // A fallback can take the request whole.
			r = c.nextAfter(r, f)
		case f.kind == overflow:
			return Reply{}, orchestrator.Failf(orchestrator.CauseContext, "%s: %s", r.name, f.text)
		case f.kind == filtered:
			return Reply{}, orchestrator.Failf(orchestrator.CauseFiltered, "%s: %s", r.name, f.text)
		case f == errRouteDown:
			r = c.pick()
		default:
			r = c.nextAfter(r, f)
		}
	}
	return Reply{}, c.failure()
}

// nextAfter records a failure on r, and returns the route to try next, or nil.
func (c *call) nextAfter(r *callRoute, f *requestError) *callRoute {
	r.recordFailure(f, c.opts)
	next := c.pick()
	pause := max(time.Until(r.notBefore), 0)
	// A pause that the provider asked for is the limiter's to announce.
	if next == r && f.wait < pause+time.Second/10 {
		c.Notify(fmt.Sprintf("%s: %s; trying again in %v", r.name, f.text, round(pause)))
	}
	return next
}

// pick returns the first route that is up. If all are down they alternate, so
// that none fails untried. It returns nil when every route is given up.
func (c *call) pick() *callRoute {
	var leastTried *callRoute
	for _, r := range c.routes {
		if r.givenUp {
			continue
		}
		reason := r.route.avoid()
		if reason == "" {
			return r
		}
		if r.err == nil {
			r.err = &requestError{text: reason}
		}
		if leastTried == nil || r.failures < leastTried.failures {
			leastTried = r
		}
	}
	if c.HasFallback {
		return nil
	}
	return leastTried
}

// hasOther reports whether the call could go anywhere but r.
func (c *call) hasOther(r *callRoute) bool {
	usable := func(other *callRoute) bool { return other != r && !other.givenUp }
	return c.HasFallback || slices.ContainsFunc(c.routes, usable)
}

// announce tells of a fallback or a change of effort, once for a conversation.
func (c *call) announce(r *callRoute, used tiers.Route) {
	before := c.History.used
	if used == before {
		return
	}
	c.History.used = used
	moved := used.Provider != before.Provider || used.Model != before.Model
	skipped := c.routes[:slices.Index(c.routes, r)]
	if moved && len(skipped) > 0 {
		c.Notify(fmt.Sprintf("%s; falling back to %v", reasons(skipped), used))
	} else if moved && before.Model != "" {
		c.Notify(fmt.Sprintf("going back to %v", used))
	}
	switch used.Effort {
	case r.asked.Effort:
	case "":
		c.Notify(fmt.Sprintf("%s does not take effort %s; sending none", r.name, r.asked.Effort))
	default:
		c.Notify(fmt.Sprintf("%s does not take effort %s; using %s", r.name, r.asked.Effort, used.Effort))
	}
}

// reasons says why each of the routes gave no reply.
func reasons(routes []*callRoute) string {
	var list []string
	for _, r := range routes {
		if r.err == nil {
			continue
		}
		reason := r.asked.Provider + "/" + r.asked.Model + ": " + r.err.text
		if r.failures > 1 {
			reason += fmt.Sprintf(" (%d tries)", r.failures)
		}
		list = append(list, reason)
	}
	return strings.Join(list, "; ")
}

func (c *call) failure() error {
	failure := orchestrator.Failf(orchestrator.CauseRoute, "%s", orElse(reasons(c.routes), "no route is configured"))
	for _, r := range c.routes {
		failure.Hint = orElse(failure.Hint, r.err.hint)
	}
	return failure
}
