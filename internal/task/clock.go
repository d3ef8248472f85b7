package task

import (
	"sync"
	"time"
)

// clock counts a round's time against its task's limit. It stands still while the task is only queued.
type clock struct {
	mu          sync.Mutex
	limit, used time.Duration
	since       time.Time
	alarm       *time.Timer
	pauses      int
}

// startClock calls expire once the clock has run for limit. It may call it again.
func startClock(limit time.Duration, expire func()) *clock {
	if limit <= 0 {
		expire() // before the round can send anything
	}
	return &clock{limit: limit, since: time.Now(), alarm: time.AfterFunc(limit, expire)}
}

// pause stops the clock until every pause has been resumed.
func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.alarm.Stop()
		c.used += time.Since(c.since)
	}
	return c.resume
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 {
		c.since = time.Now()
		c.alarm.Reset(c.limit - c.used)
	}
}

// stop returns how long the clock has run.
func (c *clock) stop() time.Duration {
	c.pause()
	return c.used
}
