package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"dsr/internal/git"
	"dsr/internal/sandbox"
	"dsr/orchestrator"
)

// site is where a job works: a worktree of its own, or the shared folder.
type site struct {
	// Setup and checks run in cell. Agents have a cell of their own for each round,
	// so that nothing that they leave running can change the work once it is collected.
	cell, agentCell *sandbox.Cell
	tree            *git.Tree          // nil in a shared workspace
	place           orchestrator.Event // the workspace event of the tree
	// unsaved says that the tree may hold work that no commit does.
	unsaved bool
	// lost says that the tree of a killed run is gone, and with it the work that
	// the conversation speaks of.
	lost bool
	touches
}

// enter gives the job a site that is ready for a step.
func (j *job) enter(ctx context.Context, step orchestrator.Step) (err error) {
	if j.site != nil && !j.shared && step.Action != orchestrator.Repair {
		j.leave()
	}
	switch {
	case j.site == nil && j.shared:
		return j.enterShared(ctx)
	case j.site == nil:
		err = j.enterTree(ctx, step)
	case !j.shared:
		// What the failed check left behind is no more the task's work than what setup did.
		j.site.place.Step = &step
		j.site.place.Commit, err = j.site.tree.Snapshot(ctx, cmp.Or(step.Work, j.orBase(step.From)))
	case j.site.watched:
		j.emit(j.past.place) // so that a kill is known to cut this round off too
	}
	if err == nil && !j.shared {
		j.site.unsaved = true
		j.emit(j.site.place)
	}
	return err
}

func (j *job) enterTree(ctx context.Context, step orchestrator.Step) (err error) {
	s := &site{place: j.past.place}
	if s.place.Dir != "" {
		s.tree, err = j.pool.Attach(ctx, s.place.Dir)
		if s.lost = errors.Is(err, git.ErrNoTree); err != nil && !s.lost {
			return err
		}
	}
	if s.tree != nil {
		j.site, s.unsaved = s, true
		s.cell, err = j.openCell(s.tree)
		return err
	}
	from := j.orBase(step.From)
	start := cmp.Or(step.Work, from)
	if s.tree, err = j.pool.Continue(ctx, from, start); err != nil {
		return err
	}
	j.site = s
	if s.cell, err = j.openCell(s.tree); err != nil {
		return err
	}
	s.place = orchestrator.Event{Kind: orchestrator.KindWorkspace, Dir: s.tree.Dir, Step: &step, Commit: start}
	if j.task.Setup == "" {
		return nil
	}
	if err := j.setup(ctx, j.task, s.cell); err != nil {
		return err
	}
	s.place.Commit, err = s.tree.Snapshot(ctx, start)
	return err
}

func (x *Executor) orBase(commit string) string { return cmp.Or(commit, x.base.Snapshot) }

// openCell opens a cell in a tree or, for nil, in the shared workspace.
func (x *Executor) openCell(tree *git.Tree) (*sandbox.Cell, error) {
	if tree == nil {
		return x.sandbox.Open(sandbox.Area{Dir: x.opts.Dir, Root: x.root, Readable: x.router.SkillDirs()})
	}
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Git holds no empty folder, and a commit may hold a link in its place.
	if err := root.MkdirAll(filepath.Clean(x.repo.Prefix), 0o777); err != nil {
		return nil, err
	}
	dir := filepath.Join(tree.Dir, x.repo.Prefix)
	readable := append(slices.Clip(x.router.SkillDirs()), tree.HookDir())
	return x.sandbox.Open(sandbox.Area{Dir: dir, Root: tree.Dir, Readable: readable, Env: tree.Env()})
}

// leave gives the job's site back. A tree with unsaved work stays on disk.
func (j *job) leave() {
	s := j.site
	if j.site = nil; s == nil {
		return
	}
	if s.cell != nil {
		j.closeCell(j.task.ID, s.cell)
	}
	if s.tree != nil && !s.unsaved {
		s.tree.Release()
	}
}

func (x *Executor) closeCell(task string, cell *sandbox.Cell) {
	if err := cell.Close(); err != nil {
		x.warn(fmt.Sprintf("task %q: %v", task, err))
	}
}

// TakeBase records the checkout as it stands, unless that is done.
func (x *Executor) TakeBase(ctx context.Context) (err error) {
	x.baseMu.Lock()
	defer x.baseMu.Unlock()
	if x.base.Kind != "" {
		return nil
	}
	base := orchestrator.Event{Kind: orchestrator.KindBase, Dir: x.repo.Prefix}
	if base.Snapshot, err = x.repo.Snapshot(ctx); err != nil {
		return err
	}
	var rest errgroup.Group
	rest.Go(func() (err error) {
		base.Commit, err = x.repo.Head(ctx)
		return err
	})
	rest.Go(func() (err error) {
		base.Tree, err = x.repo.TreeOf(ctx, base.Snapshot)
		return err
	})
	rest.Go(func() error { return x.repo.Keep(ctx, git.Ref(x.run, "base", base.Snapshot), base.Snapshot) })
	if err := rest.Wait(); err != nil {
		return err
	}
	x.Record(base)
	return nil
}
