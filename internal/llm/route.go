package llm

import (
	"math/rand/v2"
	"time"
)

// How long requests that have a fallback keep away from a route before one of
// them tries it again.
const (
	outageCooldown   = 30 * time.Second
	unusableCooldown = 5 * time.Minute
)

// route is what the whole run knows of one model at one provider.
type route struct {
	*limiter

	// limit is how many requests may be in flight; 0 until the first 429. It
	// rises again after repliesToRaise more replies.
	inFlight, limit, repliesToRaise int
	pausedUntil                     time.Time
	pauseReason                     string
	// throttles counts the rounds of 429s since the last reply.
	throttles                    int
	throttledSince, lastThrottle time.Time

	// served counts the replies, and failingSince is the first failure after the last of them.
	served       int
	failingSince time.Time
	// While downUntil is set, the route is down because of downReason.
	downSince, downUntil time.Time
	cooldown             time.Duration
	downReason           string
	// exhausted says that some request has used up its retries since the last reply.
	exhausted bool

	adjustments adjustments
}

// health is a snapshot of a route.
type health struct {
	served, throttles        int
	throttledFor, failingFor time.Duration
	exhausted, paused        bool
	adjustments              adjustments
}

func (r *route) health() health {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := health{
		served:       r.served,
		throttles:    r.throttles,
		throttledFor: time.Since(r.throttledSince),
		exhausted:    r.exhausted,
		paused:       time.Now().Before(r.pausedUntil),
		adjustments:  r.adjustments,
	}
	if !r.failingSince.IsZero() {
		h.failingFor = time.Since(r.failingSince)
	}
	return h
}

// release ends a request that acquire admitted. It gave a reply, failed with f,
// or with neither was abandoned.
func (r *route) release(replied bool, f *requestError) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active--
	r.inFlight--
	if f != nil && r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	switch {
	case replied:
		r.served++
		r.throttles, r.exhausted = 0, false
		r.downUntil, r.failingSince = time.Time{}, time.Time{}
		r.raiseLimit()
	case f != nil && f.kind == throttled:
		r.lowerLimit()
		if f.wait == 0 {
			f.wait = backoff(r.throttles+1, slowBackoff)
		}
		r.pause(f)
	case f != nil && f.kind == transient && f.wait > 0:
		r.pause(f)
	}
	r.wakeNext()
}

// lowerLimit assumes that the requests still in flight are all that the route can bear.
func (r *route) lowerLimit() {
	now := time.Now()
	if r.throttles == 0 {
		r.throttledSince = now
	}
	if r.throttles == 0 || !now.Before(r.pausedUntil) {
		r.throttles++
	}
	r.limit, r.lastThrottle = max(r.inFlight, 1), now
	r.repliesToRaise = 4 * r.limit
}

// raiseLimit adds one for each reply to a limit that is in full use. It waits at
// first, because each 429 costs everyone a pause.
func (r *route) raiseLimit() {
	r.repliesToRaise--
	waited := r.repliesToRaise <= 0 || time.Since(r.lastThrottle) > time.Minute
	inFullUse := len(r.queue) > 0 || r.inFlight+1 >= r.limit
	if r.limit > 0 && waited && inFullUse {
		r.limit++
	}
}

// pause holds back every request. The jitter keeps other runs from all returning at once.
func (r *route) pause(f *requestError) {
	until := time.Now().Add(f.wait)
	if !until.After(r.pausedUntil) {
		return
	}
	jitter := rand.N(min(f.wait/10, time.Second) + 1)
	r.pausedUntil, r.pauseReason = until.Add(jitter), f.text
	r.wakeAll()
}

// markDown sends the requests that have a fallback elsewhere for a while.
func (r *route) markDown(reason string, cooldown time.Duration, exhausted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.downSince = time.Now()
	r.downUntil = r.downSince.Add(cooldown)
	r.cooldown, r.downReason = cooldown, reason
	r.exhausted = r.exhausted || exhausted
	r.wakeAll()
}

// avoid returns why the route should be passed over, or "". When its cooldown is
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
		r.downUntil = now.Add(r.cooldown)
		return ""
	}
}

func (r *route) adjust(change func(*adjustments)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.adjustments)
}
