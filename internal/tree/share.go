package tree

import (
	"context"
	"slices"
	"sync"

	"dsr/internal/fsutil"
)

// A share is one run of a setup, and the trees that use its result.
type share struct {
	key  string
	keep bool // it is the untouched tree's, which later tasks will want
	done chan struct{}

	// These are set before done is closed. With neither, each tree runs the setup for itself.
	layer *layer
	err   error

	users     int  // under setups.mu
	abandoned bool // its leader was cancelled, so another must lead
}

// setups sees to it that trees with equal inputs wait for one run.
type setups struct {
	analyses sync.Map // of *lazy[analysis], by script, patterns and files

	mu     sync.Mutex
	shares map[string]*share
	idle   []*share // without users, oldest first
}

// mostIdle is how many layers without users are kept. A merge often has the
// inputs of a task that has just ended.
const mostIdle = 2

// join returns the finished share of a plan, or a new one that the caller must
// lead and publish. Either way the caller must leave it.
func (ss *setups) join(ctx context.Context, plan plan) (s *share, leads bool, err error) {
	for {
		s, leads = ss.enter(plan)
		if leads {
			return s, true, nil
		}
		select {
		case <-s.done:
			err = s.err
		case <-ctx.Done():
			ss.leave(s)
			return nil, false, ctx.Err()
		}
		if err == nil && !s.abandoned {
			return s, false, nil
		}
		ss.leave(s)
		if !s.abandoned {
			return nil, false, err
		}
	}
}

func (ss *setups) enter(plan plan) (s *share, isNew bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s = ss.shares[plan.key]
	if s == nil {
		s, isNew = &share{key: plan.key, keep: plan.keep, done: make(chan struct{})}, true
		if ss.shares == nil {
			ss.shares = map[string]*share{}
		}
		ss.shares[plan.key] = s
	}
	s.users++
	ss.idle = slices.DeleteFunc(ss.idle, func(other *share) bool { return other == s })
	return s, isNew
}

func (ss *setups) isAwaited(s *share) bool {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return s.users > 1
}

// publish gives a leader's result to those who wait. A later tree tries a failed setup again.
func (ss *setups) publish(ctx context.Context, s *share, l *layer, err error) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s.layer, s.err, s.abandoned = l, err, err != nil && ctx.Err() != nil
	if err != nil {
		delete(ss.shares, s.key)
	}
	close(s.done)
}

// leave gives up a share, which may be nil, and removes the layers that have been idle longest.
func (ss *setups) leave(s *share) {
	if s == nil {
		return
	}
	ss.mu.Lock()
	s.users--
	if s.users == 0 && !s.keep && s.err == nil {
		ss.idle = append(ss.idle, s)
	}
	var evicted *share
	if len(ss.idle) > mostIdle {
		evicted, ss.idle = ss.idle[0], ss.idle[1:]
		delete(ss.shares, evicted.key)
	}
	ss.mu.Unlock()
	if evicted != nil && evicted.layer != nil {
		fsutil.Discard(evicted.layer.dir)
	}
}
