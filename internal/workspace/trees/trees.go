// Package trees gives each task a copy of the project to work in, so that tasks can't disturb
// each other or the user's checkout.
package trees

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"dsr/internal/git"
	"dsr/internal/tree"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Options are what a workspace is made of.
type Options struct {
	Pool     *tree.Pool
	Changes  workspace.Changes
	Commands workspace.Commands
}

// Workspace implements [workspace.Workspace] and [workspace.Scratch].
type Workspace struct {
	pool     *tree.Pool
	repo     *git.Repo
	changes  workspace.Changes
	commands workspace.Commands

	mu    sync.Mutex
	sites map[string]*site // by task
	// unsaved holds, by task, the trees whose round has not ended. One that is
	// there when a step starts was left by a kill.
	unsaved map[string]placement
	surveys sync.Map // of *survey, by setup script
}

// placement is where and how a round began.
type placement struct {
	dir  string
	step orchestrator.Step
	// commit holds the tree's files as the agent found them, after setup. If the tree has
	// been given back there is no dir, and it holds the round's work, if any.
	commit string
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
	w.mu.Lock()
	s, left := w.sites[task.ID], w.unsaved[task.ID]
	w.mu.Unlock()
	var err error
	if s != nil && s.canCarryOn(step) {
		err = s.carryOn(ctx, step)
	} else {
		w.Leave(task.ID)
		s, err = w.open(ctx, task, step, left)
	}
	if err != nil {
		return nil, err
	}
	s.step, s.dirty = step, true
	w.commands.Journal.Record(orchestrator.Event{
		Kind: orchestrator.KindWorkspace, Task: task.ID, Dir: s.tree.Dir, Step: new(s.began), Commit: s.tree.Settled,
	})
	return s, nil
}

// open returns a new site: in the tree that a kill left, if it is still there, or else in a fresh one.
func (w *Workspace) open(
	ctx context.Context, task orchestrator.Task, step orchestrator.Step, left placement,
) (s *site, err error) {
	if left.dir == "" && left.step.Round == step.Round && step.Round > 0 {
		step.Work = left.commit
	}
	s = &site{w: w, task: task, began: step}
	if step.Work != "" {
		s.earlier = workspace.Present
	}
	if left.dir != "" {
		s.tree, err = w.pool.Attach(ctx, left.dir, w.specOf(task, left.step), left.commit)
	}
	switch {
	case errors.Is(err, tree.ErrNoTree):
		s.earlier = workspace.Lost
	case err != nil:
		return nil, err
	}
	if s.tree != nil {
		s.began = left.step
	} else {
		s.tree, err = w.openFor(ctx, task, step)
	}
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sites[task.ID] = s
	return s, nil
}

// openFor returns a fresh tree for a step. The work so far may break the setup, as
// conflict markers do. The agent then fixes that with the dependencies from before it.
func (w *Workspace) openFor(ctx context.Context, task orchestrator.Task, step orchestrator.Step) (*tree.Tree, error) {
	spec := w.specOf(task, step)
	t, err := w.openTree(ctx, spec)
	_, failed := errors.AsType[*orchestrator.Failure](err)
	if failed && spec.Work != spec.From {
		spec.SetupOn = spec.From
		return w.openTree(ctx, spec)
	}
	return t, err
}

// specOf returns what the tree of a step starts with.
func (w *Workspace) specOf(task orchestrator.Task, step orchestrator.Step) tree.Spec {
	base := w.changes.Base.Resolve("")
	if task.Trial != nil {
		base = task.Trial.Base
	}
	from := cmp.Or(step.From, base)
	return tree.Spec{Base: base, From: from, Work: cmp.Or(step.Work, from), Setup: w.setupOf(task)}
}

// Leave implements [workspace.Workspace]. A tree with unsaved work stays on disk.
func (w *Workspace) Leave(task string) {
	w.mu.Lock()
	s := w.sites[task]
	_, underWay := w.unsaved[task]
	delete(w.sites, task)
	w.mu.Unlock()
	if s == nil {
		return
	}
	s.endChecks()
	if s.dirty {
		s.tree.Leave()
		return
	}
	if underWay { // A kill before the round's outcome is recorded must not lose its work.
		w.commands.Journal.Record(orchestrator.Event{
			Kind: orchestrator.KindWorkspace, Task: task, Step: new(s.step), Commit: s.kept,
		})
	}
	s.tree.Release()
}

// Close implements [workspace.Workspace]. It also clears away the trees that a killed
// process left, once no task means to go on in one.
func (w *Workspace) Close(ctx context.Context) error {
	for _, task := range slices.Collect(maps.Keys(w.sites)) {
		w.Leave(task)
	}
	var err error
	if len(w.unsaved) == 0 {
		_, err = w.pool.Salvage(ctx, git.Ref(w.changes.Run, "left"))
	}
	return errors.Join(err, w.pool.Close())
}

// Visit implements [workspace.Scratch].
func (w *Workspace) Visit(
	ctx context.Context, task orchestrator.Task, commit string, use func(workspace.Shell) error,
) error {
	return w.visit(ctx, task, w.specOf(task, orchestrator.Step{From: commit}), use)
}

// Outdated implements [workspace.Scratch].
func (w *Workspace) Outdated(ctx context.Context, commit string) ([]string, error) {
	return w.pool.Outdated(ctx, w.changes.Base.Resolve(""), commit)
}

// Sow is [Workspace.Visit] for a commit that no agent has touched. What is built there stays in the pool's seed.
func (w *Workspace) Sow(
	ctx context.Context, task orchestrator.Task, commit string, use func(workspace.Shell) error,
) error {
	return w.visit(ctx, task, tree.Spec{Base: commit, From: commit, Work: commit, Setup: w.setupOf(task), Sows: true}, use)
}

func (w *Workspace) visit(
	ctx context.Context, task orchestrator.Task, spec tree.Spec, use func(workspace.Shell) error,
) error {
	if ctx.Err() != nil { // Thousands of checks may be waiting, and each would make a tree and a sandbox.
		return context.Cause(ctx)
	}
	t, err := w.openTree(ctx, spec)
	if err != nil {
		return err
	}
	defer t.Release()
	sh, err := w.openShell(task, t)
	if err != nil {
		return err
	}
	defer sh.close()
	return use(sh)
}
