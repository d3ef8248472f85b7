// Package inplace has tasks work on the user's own files.
//
// Nothing is merged or reset there. The hard part is to tell a task's changes from
// another task's and from the user's, so that undo takes back only the task's.
package inplace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Options are what a workspace is made of.
type Options struct {
	// Dir is the working folder, and Root the top of what agents may write.
	Dir, Root string
	// Run is the run's id, and RunDir its folder in the state folder.
	Run, RunDir string
	// Repo is nil outside git, where only the file tools' writes are seen.
	Repo     *git.Repo
	Base     *workspace.Base
	Commands workspace.Commands
	// Installer is nil outside git.
	Installer Installer
	// Alone says that the run has only one task.
	Alone bool
	// Confined says that the sandbox is on, and so can keep a check from writing.
	Confined bool
}

// Workspace implements [workspace.Workspace].
type Workspace struct {
	opts Options

	writers sync.Map    // the last write of a file tool, by path
	touched atomic.Bool // files may have changed since the base
	// agentsWrote says that an agent may have changed files, before the last resume or since.
	agentsWrote, resumed atomic.Bool
	ignored              ignored
	saves                saves

	settingUp *semaphore.Weighted         // guards setUp
	setUp     map[orchestrator.Check]bool // the setups that have run

	mu    sync.Mutex
	sites map[string]*site // by task
	pasts map[string]*past // by task
	// caches hold what setups put in ~/.cache, the latest first.
	caches []string
	// lastEvent is the time of the latest event, and killed a time by which its process had ended.
	lastEvent, killed time.Time
}

// New returns the workspace of a run.
func New(opts Options) *Workspace {
	return &Workspace{
		opts: opts, settingUp: semaphore.NewWeighted(1), setUp: map[orchestrator.Check]bool{},
		sites: map[string]*site{}, pasts: map[string]*past{},
		saves: saves{since: time.Now(), seen: map[string]time.Time{}, kept: map[string]version{}},
	}
}

// DistrustBase has each task take a snapshot of its own, as the base may be old by the time it starts.
func (w *Workspace) DistrustBase() { w.touched.Store(true) }

// Enter implements [workspace.Workspace].
func (w *Workspace) Enter(ctx context.Context, task orchestrator.Task, _ orchestrator.Step) (workspace.Site, error) {
	w.mu.Lock()
	s := w.sites[task.ID]
	w.mu.Unlock()
	if s != nil {
		if s.watched {
			s.record(w.past(task.ID).start) // so that a kill is known to cut this round off too
		}
		return s, nil
	}
	s = &site{w: w, task: task}
	w.mu.Lock()
	w.sites[task.ID] = s
	w.mu.Unlock()
	past := w.past(task.ID)
	if past.cutOff {
		s.watched, s.busy = true, past.calls.until(w.killed)
	}
	var err error
	if task.Setup != "" && !past.start.taken() {
		err = s.setUp(ctx, false)
	}
	if err == nil && s.cell == nil {
		s.cell, err = w.openCell()
	}
	return s, err
}

// Leave implements [workspace.Workspace].
func (w *Workspace) Leave(task string) {
	w.mu.Lock()
	s := w.sites[task]
	delete(w.sites, task)
	w.mu.Unlock()
	if s != nil {
		s.closeCell()
	}
}

// Close implements [workspace.Workspace].
func (w *Workspace) Close(ctx context.Context) (err error) {
	for _, task := range slices.Collect(maps.Keys(w.sites)) {
		w.Leave(task)
	}
	if w.ignored.backup != nil {
		err = w.ignored.backup.Close()
	}
	if len(w.caches) > 0 {
		err = errors.Join(err, fsutil.RemoveAll(w.cachesDir()))
	}
	if w.opts.Installer != nil {
		err = errors.Join(err, w.opts.Installer.Close(ctx))
	}
	return err
}

// VisitCheckout calls use with a shell on the files as they stand.
func (w *Workspace) VisitCheckout(task orchestrator.Task, use func(workspace.Shell) error) error {
	cell, err := w.openCell()
	if err != nil {
		return err
	}
	defer w.opts.Commands.Close(task.ID, cell)
	return use(&site{w: w, task: task, cell: cell})
}

func (w *Workspace) openCell() (*sandbox.Cell, error) { return w.opts.Commands.Open(w.area()) }

func (w *Workspace) area() sandbox.Area {
	w.mu.Lock()
	defer w.mu.Unlock()
	return sandbox.Area{Dir: w.opts.Dir, Root: w.opts.Root, Caches: w.caches}
}
