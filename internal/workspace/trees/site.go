package trees

import (
	"context"
	"path/filepath"

	"dsr/internal/git"
	"dsr/internal/sandbox"
	"dsr/internal/tools"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// site is a task's tree.
type site struct {
	w    *Workspace
	task orchestrator.Task
	step orchestrator.Step
	tree *git.Tree
	cell *sandbox.Cell // for setup and checks

	began   placement
	earlier workspace.EarlierWork
	written workspace.Written
	// collected is the commit of the tree's files, with what setup made, at the last collection.
	collected string
	// dirty says that the tree may hold work that no commit does.
	dirty bool
}

// start takes a fresh tree, and sets it up.
func (s *site) start(ctx context.Context, step orchestrator.Step) (err error) {
	start := s.w.startOf(step)
	s.tree, err = s.w.pool.Continue(ctx, s.w.changes.Base.Resolve(step.From), start)
	if err != nil {
		return err
	}
	s.began = placement{s.tree.Dir, step, start}
	s.cell, err = s.w.openCell(s.tree)
	if err != nil || s.task.Setup == "" {
		return err
	}
	if err := s.w.commands.Setup(ctx, s.task, s.cell); err != nil {
		return err
	}
	s.began.ready, err = s.tree.Snapshot(ctx, start)
	return err
}

// attach takes back the tree that a killed process left.
func (s *site) attach(ctx context.Context, left placement) (err error) {
	s.tree, err = s.w.pool.Attach(ctx, left.dir)
	if err != nil {
		return err
	}
	s.began, s.dirty = left, true
	s.cell, err = s.w.openCell(s.tree)
	return err
}

// carryOn readies the tree for a repair. What the failed check left behind is no
// more the task's work than what setup did.
func (s *site) carryOn(ctx context.Context, step orchestrator.Step) (err error) {
	s.began.step, s.earlier = step, workspace.Present
	s.began.ready, err = s.tree.Snapshot(ctx, s.w.startOf(step))
	return err
}

func (s *site) EarlierWork() workspace.EarlierWork { return s.earlier }

func (s *site) OpenCell() (*sandbox.Cell, error) { return s.w.openCell(s.tree) }

func (s *site) Hooks(agent string) tools.Hooks {
	return tools.Hooks{
		Replacing: func(context.Context, string, bool) error { return nil },
		Wrote: func(file string) {
			path, err := filepath.Rel(s.tree.Dir, file)
			if err == nil && filepath.IsLocal(path) {
				s.written.Add(agent, path)
			}
		},
	}
}

// Watch has nothing to do: every change to the tree is the task's.
func (s *site) Watch(tool tools.Tool) tools.Tool { return tool }

func (s *site) WrittenBy(agent string) []string { return s.written.By(agent) }

func (s *site) Check(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := s.w.commands.Check(ctx, s.task, s.cell, command)
	if err != nil || result.ExitCode != exitNotFound || s.task.Setup != "" {
		return result, err
	}
	program := s.leftBehind(ctx, result.Output)
	if program == "" {
		return result, nil
	}
	failure := workspace.CommandFailure(orchestrator.CauseSetup, "verify", s.task.Verify, result)
	failure.Message += "; it needs " + program + ", which git ignores"
	return result, failure
}
