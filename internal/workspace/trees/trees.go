// Package trees gives each task a copy of the project to work in, so that tasks can't disturb
// each other or the user's checkout.
package trees

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dsr/internal/git"
	"dsr/internal/sandbox"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Options are what a workspace is made of.
type Options struct {
	Pool     *git.Pool
	Changes  workspace.Changes
	Commands workspace.Commands
}

// Workspace implements [workspace.Workspace] and [workspace.Scratch].
type Workspace struct {
	pool     *git.Pool
	repo     *git.Repo
	changes  workspace.Changes
	commands workspace.Commands

	mu    sync.Mutex
	sites map[string]*site // by task
	// unsaved holds, by task, the trees whose round has not ended. One that is
	// there when a step starts was left by a kill.
	unsaved map[string]placement
	warned  sync.Map // the programs that were warned of
}

// placement is where and how a round began.
type placement struct {
	dir  string
	step orchestrator.Step
	// ready is the commit of the tree's files as the agent found them, after setup.
	ready string
}

// New returns a workspace whose trees come from a pool.
func New(opts Options) *Workspace {
	return &Workspace{
		pool: opts.Pool, repo: opts.Changes.Repo, changes: opts.Changes, commands: opts.Commands,
		sites: map[string]*site{}, unsaved: map[string]placement{},
	}
}

// Apply implements [workspace.Workspace].
func (w *Workspace) Apply(e orchestrator.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case e.Kind == orchestrator.KindWorkspace && e.Step != nil:
		w.unsaved[e.Task] = placement{e.Dir, *e.Step, e.Commit}
	case e.Kind == orchestrator.KindOutcome && e.Outcome.Saved():
		delete(w.unsaved, e.Task)
	}
}

// Enter implements [workspace.Workspace]. Only a repair goes on in the tree of the round before.
func (w *Workspace) Enter(ctx context.Context, task orchestrator.Task, step orchestrator.Step) (workspace.Site, error) {
	if step.Action != orchestrator.Repair {
		w.Leave(task.ID)
	}
	w.mu.Lock()
	s, left := w.sites[task.ID], w.unsaved[task.ID]
	w.mu.Unlock()
	var err error
	if s != nil {
		err = s.carryOn(ctx, step)
	} else {
		s, err = w.open(ctx, task, step, left)
	}
	if err != nil {
		return nil, err
	}
	s.step, s.dirty = step, true
	w.commands.Journal.Record(orchestrator.Event{
		Kind: orchestrator.KindWorkspace, Task: task.ID, Dir: s.began.dir, Step: new(s.began.step), Commit: s.began.ready,
	})
	return s, nil
}

// open returns a new site: in the tree that a kill left, if it is still there, or else in a fresh one.
func (w *Workspace) open(
	ctx context.Context, task orchestrator.Task, step orchestrator.Step, left placement,
) (*site, error) {
	s := &site{w: w, task: task}
	if step.Work != "" {
		s.earlier = workspace.Present
	}
	w.mu.Lock()
	w.sites[task.ID] = s
	w.mu.Unlock()
	if left.dir == "" {
		return s, s.start(ctx, step)
	}
	err := s.attach(ctx, left)
	if errors.Is(err, git.ErrNoTree) {
		s.earlier = workspace.Lost
		return s, s.start(ctx, step)
	}
	return s, err
}

// Leave implements [workspace.Workspace]. A tree with unsaved work stays on disk.
func (w *Workspace) Leave(task string) {
	w.mu.Lock()
	s := w.sites[task]
	delete(w.sites, task)
	w.mu.Unlock()
	if s == nil {
		return
	}
	if s.cell != nil {
		w.commands.Close(task, s.cell)
	}
	if s.tree != nil && !s.dirty {
		s.tree.Release()
	}
}

// Close implements [workspace.Workspace]. It also clears away the trees that a killed
// process left, once no task means to go on in one.
func (w *Workspace) Close(ctx context.Context) error {
	for _, task := range slices.Collect(maps.Keys(w.sites)) {
		w.Leave(task)
	}
	err := w.pool.Close()
	if len(w.unsaved) > 0 {
		return err
	}
	_, salvageErr := w.pool.Salvage(ctx, git.Ref(w.changes.Run, "left"))
	return errors.Join(err, salvageErr)
}

// Visit implements [workspace.Scratch].
func (w *Workspace) Visit(
	ctx context.Context, task orchestrator.Task, commit string, use func(workspace.Shell) error,
) error {
	tree, err := w.pool.Get(ctx, commit)
	if err != nil {
		return err
	}
	defer tree.Release()
	cell, err := w.openCell(tree)
	if err != nil {
		return err
	}
	defer w.commands.Close(task.ID, cell)
	if err := w.commands.Setup(ctx, task, cell); err != nil {
		return err
	}
	return use(&site{w: w, task: task, tree: tree, cell: cell})
}

func (w *Workspace) openCell(tree *git.Tree) (*sandbox.Cell, error) {
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Git holds no empty folder, and a commit may hold a link in its place.
	if err := root.MkdirAll(filepath.Clean(w.repo.Prefix), 0o777); err != nil {
		return nil, err
	}
	return w.commands.Open(sandbox.Area{
		Dir: filepath.Join(tree.Dir, w.repo.Prefix), Root: tree.Dir, Readable: []string{tree.HookDir()}, Env: tree.Env(),
	})
}

// startOf returns the commit whose files a step begins with.
func (w *Workspace) startOf(step orchestrator.Step) string {
	return cmp.Or(step.Work, w.changes.Base.Resolve(step.From))
}
