package inplace

import (
	"maps"
	"slices"
	"time"

	"dsr/orchestrator"
)

// past is what a task's events say about its files.
type past struct {
	start start
	// work and files are what its last round left.
	work  string
	files []string
	// cutOff says that a round which may have changed files has not ended. When a step starts, a kill did that.
	cutOff bool
	calls  callLog // of that round, the children's too
}

// start is the files from before a task first changed any.
type start struct {
	snapshot string
	at       time.Time
	// stamps marks the files that the snapshot lacks because git ignores them.
	stamps map[string]string
}

func (s start) taken() bool { return !s.at.IsZero() }

// Apply implements [workspace.Workspace].
func (w *Workspace) Apply(e orchestrator.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastEvent = e.Time
	if e.Kind == orchestrator.KindResumed {
		w.opts.Base.Forget() // the user may have edited files since
		w.DistrustBase()
		w.resumed.Store(true)
	}
	if e.Task == "" {
		return
	}
	if e.Kind == orchestrator.KindWorkspace || e.Outcome != nil && len(e.Outcome.Files) > 0 {
		w.agentsWrote.Store(true)
	}
	root := orchestrator.RootOf(e.Task)
	if w.pasts[root] == nil {
		w.pasts[root] = new(past)
	}
	w.pasts[root].calls.apply(e)
	if e.Task == root {
		w.pasts[root].apply(e)
	}
}

func (p *past) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindWorkspace:
		if !p.start.taken() {
			p.start.at = e.Time
		}
		p.start.snapshot, p.start.stamps, p.cutOff = e.Snapshot, e.Stamps, true
	case orchestrator.KindOutcome:
		if e.Outcome.Work != "" || e.Outcome.Files != nil {
			p.work, p.files = e.Outcome.Work, e.Outcome.Files
		}
		p.cutOff = p.cutOff && !e.Outcome.Saved()
		if !p.cutOff {
			p.calls = callLog{}
		}
	}
}

// cutOffTasks returns the tasks that a kill may have stopped as they changed files.
func (w *Workspace) cutOffTasks() (tasks []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, task := range slices.Sorted(maps.Keys(w.pasts)) {
		if w.pasts[task].cutOff {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// past returns a copy of a task's past.
func (w *Workspace) past(task string) past {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.pasts[task]; p != nil {
		return *p
	}
	return past{}
}
