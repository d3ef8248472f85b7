package llm

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// limiter admits one provider's requests in order of arrival. Its mutex also
// guards the provider's routes, each of which has a limit of its own.
type limiter struct {
	mu sync.Mutex
	// size is the provider's maxConcurrent; 0 for no limit.
	size, active int
	queue        []*waiter
}

type waiter struct {
	route *route
	wake  chan struct{}
}

// admission is the terms on which a request waits in the queue.
type admission struct {
	maxWait time.Duration
	// canLeave says that the request has somewhere else to go if the route goes down.
	canLeave bool
	notify   func(string)
}

// errRouteDown ends a request that stopped waiting for a route that went down.
var errRouteDown = &requestError{text: "went down"}

func (l *limiter) resize(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.size = size
	l.wakeNext()
}

// next returns the first waiter that could start now, or nil.
func (l *limiter) next() *waiter {
	if l.size > 0 && l.active >= l.size {
		return nil
	}
	now := time.Now()
	for _, w := range l.queue {
		if r := w.route; !now.Before(r.pausedUntil) && (r.limit == 0 || r.inFlight < r.limit) {
			return w
		}
	}
	return nil
}

func (l *limiter) wakeNext() {
	if w := l.next(); w != nil {
		w.signal()
	}
}

// wakeAll has every waiter look again, as their terms may no longer be met.
func (l *limiter) wakeAll() {
	for _, w := range l.queue {
		w.signal()
	}
}

func (w *waiter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// acquire waits until the route may be sent a request. It fails with a *requestError
// or the context's cause. After a nil error, call release.
func (r *route) acquire(ctx context.Context, terms admission) error {
	w := &waiter{r, make(chan struct{}, 1)}
	r.mu.Lock()
	r.queue = append(r.queue, w)
	defer func() {
		r.queue = slices.DeleteFunc(r.queue, func(other *waiter) bool { return other == w })
		r.wakeNext()
		r.mu.Unlock()
	}()
	arrived, announced := time.Now(), time.Time{}
	for first := true; ctx.Err() == nil; first = false {
		pause := time.Until(r.pausedUntil)
		if r.next() == w {
			r.active++
			r.inFlight++
			return nil
		}
		if f := r.reasonToLeave(terms, arrived, pause); f != nil {
			return f
		}
		news := ""
		if pause > 0 && r.pausedUntil.Sub(announced) > time.Second/2 {
			news, announced = fmt.Sprintf("%s; waiting %v", r.pauseReason, round(pause)), r.pausedUntil
		} else if first {
			news = fmt.Sprintf("waiting for a turn, with %d in flight", r.active)
		}
		r.wakeNext()
		r.mu.Unlock()
		if news != "" {
			terms.notify(news)
		}
		w.sleep(ctx, pause)
		r.mu.Lock()
	}
	return context.Cause(ctx)
}

// reasonToLeave returns why a request should leave the queue, or nil.
func (r *route) reasonToLeave(terms admission, arrived time.Time, pause time.Duration) *requestError {
	// Only time in which the route has refused everyone counts as waiting.
	waited := time.Duration(0)
	if r.throttles > 0 {
		waited = min(time.Since(arrived), time.Since(r.throttledSince))
	}
	switch {
	case pause > 0 && waited+pause > terms.maxWait:
		f := errorf(unusable, "%s; a wait of %v is past the limit of %v", r.pauseReason, round(waited+pause), terms.maxWait)
		f.hint = "resume later, add a fallback route, or raise limits.maxWait"
		return f
	case terms.canLeave && r.downSince.After(arrived):
		return errRouteDown
	}
	return nil
}

// sleep returns when w is signalled, ctx ends, or a positive pause is over.
func (w *waiter) sleep(ctx context.Context, pause time.Duration) {
	var over <-chan time.Time
	if pause > 0 {
		over = time.After(pause)
	}
	select {
	case <-w.wake:
	case <-over:
	case <-ctx.Done():
	}
}

func round(d time.Duration) time.Duration {
	if d > 10*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(10 * time.Millisecond)
}
