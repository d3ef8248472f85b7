package task

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTimeInAQueueDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), make(chan time.Time)
		c := startClock(10*time.Minute, func() { expired <- time.Now() })
		time.Sleep(4 * time.Minute)
		first, second := c.pause(), c.pause()
		first()
		time.Sleep(time.Hour)
		second()
		if after, used := (<-expired).Sub(began), c.stop(); after != 70*time.Minute || used != 10*time.Minute {
			t.Errorf("it expired after %v, with %v used", after, used)
		}
	})
}
