package outside

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dsr/internal/clock"
)

// retryLock is how often a waiting agent looks for a free place.
const retryLock = 100 * time.Millisecond

// places bounds how many programs use one login at once. Each place is a lock on a
// file, so the bound holds across all of the user's runs, and outlasts a kill.
type places []*flock.Flock

func (a *Agents) placesOf(p *program) (places, error) {
	count := cmp.Or(p.MaxConcurrent, p.driver.Traits().Logins)
	if !p.UsesLogin() {
		count = p.MaxConcurrent
	}
	if count == 0 {
		return nil, nil
	}
	dir := filepath.Join(a.opts.StateDir, "logins")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	login := p.name
	if state := p.StatePaths(); p.UsesLogin() && len(state) > 0 {
		login = state[0]
	}
	id := sha256.Sum256([]byte(login))
	all := make(places, count)
	for i := range all {
		all[i] = flock.New(filepath.Join(dir, fmt.Sprintf("%x-%d", id[:8], i)))
	}
	return all, nil
}

// try takes a free place, or returns nil.
func (all places) try() (*flock.Flock, error) {
	for _, place := range all {
		taken, err := place.TryLock()
		if taken || err != nil {
			return place, err
		}
	}
	return nil, nil
}

// await takes the first place to come free.
func (all places) await(ctx context.Context) (*flock.Flock, error) {
	for {
		place, err := all.try()
		if place != nil || err != nil {
			return place, err
		}
		if err := clock.Sleep(ctx, retryLock); err != nil {
			return nil, err
		}
	}
}
