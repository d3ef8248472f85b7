package llm

import (
	"slices"
	"testing"
	"time"

	"dsr/internal/scripted"
)

func TestRunsThatFailTogetherReturnApart(t *testing.T) {
	for name, c := range map[string]struct {
		fault       scripted.Fault
		least, most time.Duration
	}{
		"429 with Retry-After": {scripted.Fault{Status: 429, RetryAfter: "30"}, 30 * time.Second, 31 * time.Second},
		"429 alone":            {scripted.Fault{Status: 429}, 100 * time.Millisecond, time.Second},
		"500":                  {scripted.Fault{Status: 500}, 100 * time.Millisecond, time.Second},
	} {
		bubble(t, name, func(t *testing.T) {
			waits := make([]time.Duration, 40)
			for i := range waits {
				start := time.Now()
				newConversation(connect(t, afterFaults(c.fault)), deepseek).next(t)
				waits[i] = time.Since(start)
			}
			if first, last := slices.Min(waits), slices.Max(waits); first < c.least || last > c.most || last-first < first/100 {
				t.Errorf("waits run from %v to %v; want them spread between %v and %v", first, last, c.least, c.most)
			}
		})
	}
}
