package llm

import (
	"math/rand/v2"
	"time"
)

const (
	// quickRetries is how often a route is tried again before a fallback is.
	quickRetries = 2
	maxBackoff   = 4 * time.Second
	// slowBackoff is the longest pause in a long outage, or under a rate limit that names none.
	slowBackoff = 16 * time.Second
	// minThrottled is how long a route must answer only 429 to be given up.
	minThrottled = 30 * time.Second
	// maxUnreachable is how long connecting may fail, each time by a timeout.
	maxUnreachable = 30 * time.Second
)

// retryState is what one call keeps to decide whether to try a route again.
type retryState struct {
	failures int
	// consecutive counts the failures since the route last served anyone, which
	// was when its count of replies reached served.
	consecutive, served int

	firstFailure, notBefore, unreachedSince time.Time
}

// recordFailure decides when the route may be tried again, if ever.
func (r *callRoute) recordFailure(f *requestError, opts Options) {
	r.err = f
	if f.kind == unusable {
		r.route.markDown(f.text, unusableCooldown, false)
	}
	if f.kind == rejected || f.kind == unusable {
		r.givenUp = true
		return
	}
	h := r.route.health()
	r.count(f, h)
	retries := opts.Retries
	if h.served > 0 {
		retries *= 2
	} else if h.exhausted {
		retries = min(retries, quickRetries)
	}
	streak := r.consecutive
	if f.kind == throttled {
		streak = h.throttles
		r.givenUp = retries == 0 || streak > retries && h.throttledFor > minThrottled
	} else {
		unreachable := time.Since(r.unreachedSince) > maxUnreachable
		r.givenUp = streak > retries || r.failures > 5*opts.Retries || unreachable
		r.notBefore = time.Now().Add(backoff(streak, maxBackoff))
	}
	if r.givenUp && r.waitsOut(f, h, opts) {
		r.givenUp = false
		r.notBefore = time.Now().Add(backoff(r.failures, slowBackoff))
	}
	if streak > min(retries, quickRetries) || f.timeout >= longSilence {
		r.route.markDown(f.text, outageCooldown, r.givenUp)
	}
}

func (s *retryState) count(f *requestError, h health) {
	// Failures count against a route only while it serves nobody.
	if h.served != s.served {
		s.served, s.consecutive = h.served, 0
	}
	s.failures++
	s.consecutive++
	if s.failures == 1 {
		s.firstFailure = time.Now()
	}
	neverConnected := f.free && f.status == 0
	if !neverConnected || s.consecutive == 1 {
		s.unreachedSince = time.Now()
	}
}

// waitsOut reports whether to go on trying after the retries are used up. A route
// that has served is set up rightly, so its outage will probably pass. Failures
// that come with a bill for output are not repeated for so long.
func (s *retryState) waitsOut(f *requestError, h health, opts Options) bool {
	outage := f.kind == throttled || f.kind == transient && !f.billsOutput
	lasted := max(h.failingFor, time.Since(s.firstFailure))
	return outage && h.served > 0 && opts.Retries > 0 && lasted <= opts.MaxWait
}

// backoff returns the pause after the nth failure in a row, with jitter.
func backoff(n int, most time.Duration) time.Duration {
	d := min(time.Second/8<<min(n, 10), most)
	return d - rand.N(d/4)
}
