package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dsr/internal/agent"
	"dsr/orchestrator"
)

// A kill leaves no snapshot of a shared workspace, so only the times of files can
// tell a task's changes from those that the user made before resuming it.

// callLog holds when a task's tool calls ran, as its events tell.
type callLog struct {
	spans []span
	open  map[[2]string]int // by agent and call id
}

func (l *callLog) apply(e orchestrator.Event) {
	switch {
	case e.Kind == orchestrator.KindCall && e.Name != agent.Subagent:
		if l.open == nil {
			l.open = map[[2]string]int{}
		}
		if !mayLinger(e.Text) {
			l.open[[2]string{e.Task, e.CallID}] = len(l.spans)
		}
		l.spans = append(l.spans, span{start: e.Time})
	case e.Kind == orchestrator.KindMessage:
		call := [2]string{e.Task, e.Message.CallID}
		if i, ok := l.open[call]; ok {
			l.spans[i].end = e.Time
			delete(l.open, call)
		}
	}
}

// until returns the spans, with those that a kill cut off ending then.
func (l *callLog) until(kill time.Time) []span {
	spans := make([]span, len(l.spans))
	for i, ran := range l.spans {
		spans[i] = span{ran.start, cmp.Or(ran.end, kill)}
	}
	return spans
}

const pulseEvery = 500 * time.Millisecond

func (x *Executor) pulseFile() string { return filepath.Join(x.dir, "pulse") }

// pulse touches a file until ctx ends, so that a later process can tell when this one died.
func (x *Executor) pulse(ctx context.Context) {
	for tick := time.Tick(pulseEvery); ; {
		select {
		case <-tick:
			_ = os.WriteFile(x.pulseFile(), nil, 0o600) // the journal reports a broken disk
		case <-ctx.Done():
			return
		}
	}
}

// deadBy returns a time by which the process that wrote the last event had ended.
func (x *Executor) deadBy(last time.Time) time.Time {
	if stat, err := os.Stat(x.pulseFile()); err == nil && stat.ModTime().After(last) {
		last = stat.ModTime()
	}
	return last.Add(2 * pulseEvery)
}

// editedSinceKill lists the files of a shared workspace that someone else changed
// after the last event of a killed process.
func (x *Executor) editedSinceKill(ctx context.Context, last time.Time) (edited []string, err error) {
	before := map[string]bool{}
	for _, m := range x.memories {
		if x.shared && m.cutOff {
			before[m.place.Snapshot] = true
		}
	}
	if len(before) == 0 || x.repo == nil {
		return nil, nil
	}
	now, err := x.repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for snapshot := range before {
		changed, err := x.repo.Changed(ctx, snapshot, now)
		if err != nil {
			return nil, err
		}
		for _, file := range changed {
			at, err := changeTime(filepath.Join(x.repo.Root, file))
			if err == nil && at.After(last) && !x.mayHaveWritten(at) {
				edited = append(edited, file)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(edited))), nil
}

// mayHaveWritten reports whether a call of the killed process was running at a time.
func (x *Executor) mayHaveWritten(at time.Time) bool {
	for _, m := range x.memories {
		if during(m.calls.until(x.killed), at) {
			return true
		}
	}
	return false
}
