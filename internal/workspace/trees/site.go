package trees

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"dsr/internal/sandbox"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/internal/tools"
	"dsr/internal/tree"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// site is a task's tree.
type site struct {
	w    *Workspace
	task orchestrator.Task
	// began is the step that the tree's work is counted from. It is the one under way unless that was killed.
	began, step orchestrator.Step
	tree        *tree.Tree

	earlier workspace.EarlierWork
	written workspace.Written
	// dirty says that the tree may hold work that no commit does.
	dirty bool

	collecting  sync.Mutex
	collected   tree.Change
	kept        string   // the commit under the round's ref; empty if nothing has changed
	toldIgnored []string // the ignored files that the last warning named
	// inOwnTree says that what was collected is checked where it was made, and not in a fresh tree.
	inOwnTree bool
	// checks is open from the first check of what was collected, and unchecked is its tree's files before that.
	checks    *shell
	unchecked string
	// outrun says that a check in another tree has changed the work.
	outrun bool
}

func (s *site) canCarryOn(step orchestrator.Step) bool {
	return step.Action == orchestrator.Repair && !s.outrun
}

// carryOn readies the tree for a repair. What the failed check left behind is no
// more the task's work than what setup did.
func (s *site) carryOn(ctx context.Context, step orchestrator.Step) error {
	s.endChecks()
	s.began, s.earlier, s.toldIgnored = step, workspace.Present, nil
	return s.tree.Continue(ctx, s.w.specOf(s.task, step).Work)
}

func (s *site) EarlierWork() workspace.EarlierWork { return s.earlier }

func (s *site) OpenCell() (*sandbox.Cell, error) { return s.w.commands.Open(s.tree.Area()) }

func (s *site) Hooks(agent string) tools.Hooks {
	return tools.Hooks{
		Replacing: func(context.Context, string, bool) error { return nil },
		Wrote: func(file string) {
			path, err := filepath.Rel(s.tree.Root(), file)
			if err != nil || !filepath.IsLocal(path) {
				return
			}
			if toolchain.ByProduct(path) != "" && !s.written.Has(path) { // A later site must know that it is meant.
				meant := orchestrator.Event{Kind: orchestrator.KindWorkspace, Task: s.task.ID, Files: []string{path}}
				s.w.commands.Journal.Record(meant)
			}
			s.written.Add(agent, path)
		},
	}
}

// Watch has nothing to do: every change to the tree is the task's.
func (s *site) Watch(tool tools.Tool) tools.Tool { return tool }

func (s *site) WrittenBy(agent string) []string { return s.written.By(agent) }

// Check runs on the collected work and the dependencies that it calls for, and on nothing else.
func (s *site) Check(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if s.checks == nil {
		if err := s.beginChecks(ctx); err != nil {
			return sandbox.Result{}, err
		}
	}
	result, err := s.checks.Check(ctx, command)
	if result.ExitCode != 0 && !s.inOwnTree && len(s.toldIgnored) > 0 {
		result.Output += "\n[git ignores " + text.List(s.toldIgnored) + ", so the check ran without it]\n"
	}
	return result, err
}

func (s *site) beginChecks(ctx context.Context) (err error) {
	t, files := s.tree, s.collected.All
	if !s.inOwnTree {
		t, err = s.openFresh(ctx)
		if err != nil {
			return err
		}
		files = t.Settled
	}
	checks, err := s.w.openShell(s.task, t)
	if err != nil {
		s.release(t)
		return err
	}
	s.checks, s.unchecked = checks, files
	return nil
}

// openFresh returns a new tree of the collected work. The setup has passed
// without that work, so a failure now is the agent's to fix.
func (s *site) openFresh(ctx context.Context) (*tree.Tree, error) {
	s.tree.StopSetup()
	step := s.step
	step.Work = cmp.Or(s.collected.Work, step.Work)
	t, err := s.w.openTree(ctx, s.w.specOf(s.task, step))
	return t, workspace.BlameChange(err)
}

func (s *site) endChecks() {
	if s.checks != nil {
		s.checks.close()
		s.release(s.checks.tree)
		s.checks = nil
	}
}

// release gives back a tree that was only for checks.
func (s *site) release(t *tree.Tree) {
	if t != s.tree {
		t.Release()
	}
}
