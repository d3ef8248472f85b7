package inplace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"dsr/internal/deps"
	"dsr/internal/sandbox"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Installer knows setups from running them on copies of the project.
type Installer interface {
	// SetUpTouched runs a task's setup on files that an agent may have written.
	SetUpTouched(context.Context, orchestrator.Task, *sandbox.Cell) error
	// ChangesSetup reports whether a task's setup may make something else once some files of a commit change.
	ChangesSetup(ctx context.Context, task orchestrator.Task, commit string, files []string) (bool, error)
	Close(context.Context) error
}

// setUp runs a task's setup. Setups run one at a time, as two installs in one folder would spoil each other.
// Unless again is set, it does nothing if another task has run the same.
func (s *site) setUp(ctx context.Context, again bool) error {
	w := s.w
	if w.opts.Repo != nil {
		if err := w.opts.Base.Take(ctx); err != nil {
			return err
		}
	}
	if err := w.settingUp.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.settingUp.Release(1)
	setup := orchestrator.Check{Setup: s.task.Setup, Item: s.task.Item}
	if w.setUp[setup] && !again {
		return nil
	}
	if err := s.openSetupCell(); err != nil {
		return err
	}
	w.saves.commandBegan()
	defer w.saves.commandsEnded(1)
	err := s.runSetup(ctx)
	w.setUp[setup] = err == nil
	return err
}

// openSetupCell gives the site a cell that keeps what a setup puts in ~/.cache, for the cells that open later.
// The check runs in it too, since the setup may have started a server.
func (s *site) openSetupCell() (err error) {
	w := s.w
	area := w.area()
	area.KeepCache = filepath.Join(w.cachesDir(), strconv.Itoa(len(area.Caches)))
	if err := os.MkdirAll(area.KeepCache, 0o700); err != nil {
		return err
	}
	cell, err := w.opts.Commands.Open(area)
	if err != nil {
		return err
	}
	s.closeCell()
	s.cell = cell
	w.mu.Lock()
	defer w.mu.Unlock()
	w.caches = slices.Concat([]string{area.KeepCache}, w.caches)
	return nil
}

func (w *Workspace) cachesDir() string { return filepath.Join(w.opts.RunDir, "caches") }

// refreshSetup runs the setup again if the collected change may call for it.
func (s *site) refreshSetup(ctx context.Context) (err error) {
	change := s.unprepared
	if s.task.Setup == "" || len(change.Files) == 0 {
		return nil
	}
	s.unprepared = workspace.Change{}
	stale := slices.ContainsFunc(change.Files, deps.IsManifest)
	if s.w.opts.Installer != nil {
		stale, err = s.w.opts.Installer.ChangesSetup(ctx, s.task, change.From, change.Files)
	}
	if err != nil || !stale {
		return err
	}
	return workspace.BlameChange(s.setUp(ctx, true))
}

// runSetup gives the whole network only to files that no agent has touched.
func (s *site) runSetup(ctx context.Context) error {
	w, touched := s.w, s.w.agentsWrote.Load()
	// A resumed run has no untouched files on which to learn the hosts that the setup needs.
	if touched && w.opts.Installer != nil && !w.resumed.Load() {
		return w.opts.Installer.SetUpTouched(ctx, s.task, s.cell)
	}
	command := sandbox.Command{Script: s.task.Setup}
	if !w.opts.Commands.OfflineSetup {
		command.Network, command.Registries = !touched, touched
	}
	result, err := w.opts.Commands.RunSetup(ctx, s.task, s.cell, command)
	return workspace.SetupError(s.task, result, err)
}
