package check

import (
	"context"
	"sync"
	"time"

	"dsr/orchestrator"
)

// key names one check on one set of files.
type key struct {
	check orchestrator.Check
	tree  string
}

// Memory holds what checks have shown of which files, so that none runs twice on the same.
// The zero Memory is ready, and safe for concurrent use.
type Memory struct {
	probes sync.Map // of *probe, by key
	passes sync.Map // by key

	mu   sync.Mutex
	took map[orchestrator.Check]time.Duration // the longest probe that came to an end
}

// probe is a run of a check that is under way, or over once done is closed.
type probe struct {
	done      chan struct{}
	result    Result
	err       error
	abandoned bool // whoever started it stopped waiting
}

// recall returns the result for a key. It calls run unless another caller has, or is doing so.
func (m *Memory) recall(ctx context.Context, k key, run func() (Result, error)) (Result, error) {
	if m.hasPassed(k) {
		return Result{}, nil
	}
	for {
		stored, loaded := m.probes.LoadOrStore(k, &probe{done: make(chan struct{})})
		p := stored.(*probe)
		if !loaded {
			p.result, p.err = run()
			m.finish(k, p, ctx.Err() != nil)
			return p.result, p.err
		}
		select {
		case <-p.done:
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
		if !p.abandoned {
			return p.result, p.err
		}
	}
}

func (m *Memory) finish(k key, p *probe, abandoned bool) {
	defer close(p.done)
	p.abandoned = abandoned
	switch {
	case abandoned:
		m.probes.Delete(k)
		return
	case p.err != nil || p.result.TimedOut:
		return
	case p.result.Passed():
		m.notePass(k)
		m.probes.Delete(k)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.took == nil {
		m.took = map[orchestrator.Check]time.Duration{}
	}
	m.took[k.check] = max(m.took[k.check], p.result.Took)
}

func (m *Memory) notePass(k key) { m.passes.Store(k, true) }

func (m *Memory) hasPassed(k key) bool {
	_, passed := m.passes.Load(k)
	return passed
}

func (m *Memory) longest(check orchestrator.Check) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.took[check]
}
