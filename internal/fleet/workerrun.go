package fleet

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/run"
	"dsr/orchestrator"
)

// idleLimit is how long a worker keeps the worktrees of a run that sends it nothing.
const idleLimit = 2 * time.Minute

// workerRun is what a worker holds for one run: its plan, services and worktrees.
type workerRun struct {
	*store
	mask         func(string) string
	offlineSetup bool

	users int         // guarded by the worker
	idle  *time.Timer // likewise

	opening   sync.Mutex
	dir       *fsutil.Scratch // nil until it is open
	taskIndex taskIndex
	base      string
	remote    *run.Remote
	refusal   error // why there is no remote

	warnMu   sync.Mutex
	warnings []orchestrator.Event
}

// acquire returns the workerRun for a run. The caller must release it.
func (w *Worker) acquire(j runRef) *workerRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.runs[j]
	if p == nil {
		p = &workerRun{store: newStore(w.Repo, w.Remote, j.Run), mask: w.Masker.Mask, offlineSetup: w.Policy.OfflineSetup}
		p.idle = time.AfterFunc(idleLimit, func() { w.closeRun(j) })
		w.runs[j] = p
	}
	p.users++
	return p
}

func (w *Worker) release(p *workerRun) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.users--
	p.idle.Reset(idleLimit)
}

// closeRun closes the workerRun for a run, unless it is in use.
func (w *Worker) closeRun(j runRef) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.runs[j]
	if p == nil || p.users > 0 {
		return
	}
	delete(w.runs, j)
	if err := p.close(); err != nil {
		w.Log.Warn("can't clear up", "run", j.Run, "error", p.mask(err.Error()))
	}
}

// open reads the run's manifest and accepts its job, unless that is done. An
// error is worth a retry; a run that this worker won't take sets the refusal instead.
func (w *Worker) open(ctx context.Context, p *workerRun, j runRef) error {
	p.opening.Lock()
	defer p.opening.Unlock()
	if p.dir != nil {
		return nil
	}
	b, err := p.manifest(ctx, j.Manifest)
	if err != nil {
		return err
	}
	p.dir, err = fsutil.NewScratch(filepath.Join(w.StateDir, "fleet"))
	if err != nil {
		return err
	}
	p.taskIndex, p.base = newTaskIndex(b.Plan), b.Base.Snapshot
	warn := func(text string) {
		w.Log.Warn(p.mask(text), "run", j.Run)
		p.warnMu.Lock()
		defer p.warnMu.Unlock()
		p.warnings = append(p.warnings, orchestrator.Event{Kind: orchestrator.KindWarning, Text: p.mask(text)})
	}
	runner, err := w.NewRunner(b.Pin)
	if err == nil {
		// MCP servers outlive the assignment that starts them.
		p.remote, err = runner.Accept(context.WithoutCancel(ctx), b.Job, p.dir.Dir, w.Policy, warn)
	}
	p.refusal = err
	if p.refusal != nil {
		w.Log.Error("refused a run", "run", j.Run, "error", p.mask(fault.Text(p.refusal)))
	} else {
		w.Log.Info("joined a run", "run", j.Run, "tasks", len(b.Plan.Tasks))
	}
	return nil
}

// takeWarnings returns those that no record has carried yet.
func (p *workerRun) takeWarnings() []orchestrator.Event {
	p.warnMu.Lock()
	defer p.warnMu.Unlock()
	warnings := p.warnings
	p.warnings = nil
	return warnings
}

func (p *workerRun) close() (err error) {
	p.idle.Stop()
	if p.remote != nil {
		err = p.remote.Close()
	}
	if p.dir != nil {
		err = errors.Join(err, p.dir.Close())
	}
	return errors.Join(err, p.forget(context.Background()))
}
