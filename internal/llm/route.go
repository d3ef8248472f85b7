package llm

import (
	"math/rand/v2"
	"time"
)

// How long requests that have a fallback keep away from a route before one of
// them tries it again.
const (
	outageRest   = 30 * time.Second
	unusableRest = 5 * time.Minute
)

// route is what the whole run knows of one model at one provider.
type route struct {
	*limiter

	// limit is how many requests may be in flight; 0 until the first 429. It
	// rises again once hold more have succeeded.
	inFlight, limit, hold int
	coolUntil             time.Time
	coolReason            string
	// refusals counts the rounds of 429s since the last success.
	refusals                   int
	refusingSince, lastRefusal time.Time

	// served counts the replies.
	served int
	// While downUntil is set, the route is down because of downReason.
	downSince, downUntil time.Time
	downRest             time.Duration
	downReason           string
	// hopeless says that some request has used up its retries since the last reply.
	hopeless bool

	lessons lessons
}

// health is a snapshot of a route.
type health struct {
	served, refusals int
	refusingFor      time.Duration
	hopeless         bool
	cooling          bool
	lessons          lessons
}

func (r *route) health() health {
	r.mu.Lock()
	defer r.mu.Unlock()
	return health{r.served, r.refusals, time.Since(r.refusingSince), r.hopeless, time.Now().Before(r.coolUntil), r.lessons}
}

// release ends a request that acquire admitted. It gave a reply, met a fault,
// or with neither was abandoned.
func (r *route) release(replied bool, f *requestError) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active--
	r.inFlight--
	switch {
	case replied:
		r.served++
		r.refusals, r.hopeless, r.downUntil = 0, false, time.Time{}
		r.raiseLimit()
	case f != nil && f.kind == throttled:
		r.lowerLimit()
		if f.wait == 0 {
			f.wait = backoff(r.refusals+1, 16*time.Second)
		}
		r.cool(f)
	case f != nil && f.kind == transient && f.wait > 0:
		r.cool(f)
	}
	r.wakeNext()
}

// lowerLimit takes the requests still in flight for all that the route can bear.
func (r *route) lowerLimit() {
	now := time.Now()
	if r.refusals == 0 {
		r.refusingSince = now
	}
	if r.refusals == 0 || !now.Before(r.coolUntil) {
		r.refusals++
	}
	r.limit, r.lastRefusal = max(r.inFlight, 1), now
	r.hold = 4 * r.limit
}

// raiseLimit doubles, with each round of replies, a limit that is in full use.
// It holds off at first because each refusal costs everyone a pause.
func (r *route) raiseLimit() {
	r.hold--
	if r.limit > 0 && (r.hold <= 0 || time.Since(r.lastRefusal) > time.Minute) && (len(r.queue) > 0 || r.inFlight+1 >= r.limit) {
		r.limit++
	}
}

// cool pauses the route. The jitter keeps other runs from all returning at once.
func (r *route) cool(f *requestError) {
	if until := time.Now().Add(f.wait); until.After(r.coolUntil) {
		r.coolUntil, r.coolReason = until.Add(rand.N(min(f.wait/10, time.Second)+1)), f.text
		r.wakeAll()
	}
}

// markDown sends the requests that have a fallback elsewhere for a while.
func (r *route) markDown(reason string, rest time.Duration, hopeless bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.downSince, r.downUntil, r.downRest, r.downReason = now, now.Add(rest), rest, reason
	r.hopeless = r.hopeless || hopeless
	r.wakeAll()
}

// avoid returns why the route should be passed over, or "". When its rest is
// over, one caller is let through to try it.
func (r *route) avoid() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch now := time.Now(); {
	case r.downUntil.IsZero():
		return ""
	case now.Before(r.downUntil):
		return r.downReason
	default:
		r.downUntil = now.Add(r.downRest)
		return ""
	}
}

// teach changes the route's lessons.
func (r *route) teach(change func(*lessons)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.lessons)
}

// backoff returns the pause after the nth failure in a row, with jitter.
func backoff(n int, most time.Duration) time.Duration {
	d := min(time.Second/8<<min(n, 10), most)
	return d - rand.N(d/4)
}
