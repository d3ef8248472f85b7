package inplace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dsr/internal/fsutil"
	"dsr/internal/toolname"
	"dsr/orchestrator"
)

// A kill leaves no snapshot of the files, so only the times of files can
// tell a task's changes from those that the user made before resuming it.

// callLog holds when a task's tool calls ran, as its events tell.
type callLog struct {
	spans []span
	open  map[[2]string]int // by agent and call id
}

func (l *callLog) apply(e orchestrator.Event) {
	switch {
	case e.Kind == orchestrator.KindCall && e.Name != toolname.Subagent:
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

const heartbeatEvery = 500 * time.Millisecond

func (w *Workspace) heartbeatFile() string { return filepath.Join(w.opts.RunDir, "pulse") }

// Heartbeat touches a file until ctx ends, so that a later process can tell when this one died.
func (w *Workspace) Heartbeat(ctx context.Context) {
	tick := time.Tick(heartbeatEvery)
	for {
		select {
		case <-tick:
			_ = os.WriteFile(w.heartbeatFile(), nil, 0o600) // the journal reports a broken disk
		case <-ctx.Done():
			return
		}
	}
}

// deadBy returns a time by which the process that wrote the last event had ended.
func (w *Workspace) deadBy() time.Time {
	last := w.lastEvent
	if stat, err := os.Stat(w.heartbeatFile()); err == nil && stat.ModTime().After(last) {
		last = stat.ModTime()
	}
	return last.Add(2 * heartbeatEvery)
}

// Reopen readies the workspace of a run whose past events it has been given. It lists
// the files that someone else changed after a kill.
func (w *Workspace) Reopen(ctx context.Context) (edited []string, err error) {
	w.killed = w.deadBy()
	repo, before := w.opts.Repo, map[string]bool{}
	var calls []span
	for _, past := range w.pasts {
		calls = append(calls, past.calls.until(w.killed)...)
		if past.cutOff {
			before[past.start.snapshot] = true
		}
		if past.start.taken() && past.start.at.Before(w.saves.since) {
			w.saves.since = past.start.at
		}
	}
	w.saves.idle = w.lastEvent
	if slices.ContainsFunc(calls, func(call span) bool { return call.end.Equal(w.killed) }) {
		w.saves.idle = w.killed
	}
	if len(before) == 0 || repo == nil {
		return nil, nil
	}
	now, err := repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for snapshot := range before {
		changed, err := repo.Changed(ctx, snapshot, now)
		if err != nil {
			return nil, err
		}
		for _, file := range changed {
			at, err := fsutil.ChangeTime(filepath.Join(repo.Root, file))
			if err == nil && at.After(w.lastEvent) && !during(calls, at) {
				edited = append(edited, file)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(edited))), nil
}
