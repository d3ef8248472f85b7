package trees

import (
	"cmp"
	"context"

	"dsr/internal/sandbox"
	"dsr/internal/text"
	"dsr/internal/tree"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// shell runs a task's checks in a tree.
type shell struct {
	w    *Workspace
	task orchestrator.Task
	tree *tree.Tree
	cell *sandbox.Cell
}

// openShell uses the setup's own cell if that left something there, such as a database.
func (w *Workspace) openShell(task orchestrator.Task, t *tree.Tree) (_ *shell, err error) {
	sh := &shell{w: w, task: task, tree: t, cell: t.SetupCell()}
	if sh.cell == nil {
		sh.cell, err = w.commands.Open(t.Area())
	}
	return sh, err
}

func (sh *shell) close() {
	if sh.cell != sh.tree.SetupCell() {
		sh.w.commands.Close(sh.task.ID, sh.cell)
	}
}

func (sh *shell) Check(ctx context.Context, command sandbox.Command) (_ sandbox.Result, err error) {
	command.Script, err = sh.tree.Adapt(command.Script)
	if err != nil {
		return sandbox.Result{}, refused("verify", err)
	}
	result, err := sh.w.commands.Check(ctx, sh.task, sh.cell, command)
	if err != nil || result.ExitCode == 0 {
		return result, err
	}
	result.Hint = cmp.Or(result.Hint, sh.explainOldPackages(ctx))
	if result.ExitCode != exitNotFound {
		return result, nil
	}
	program := sh.leftBehind(ctx, result.Output)
	if program == "" {
		return result, nil
	}
	failure := workspace.CommandFailure(orchestrator.CauseSetup, "verify", sh.task.Verify, result)
	failure.Message += "; it needs " + program + ", which git ignores"
	failure.Hint = "have setup install it, or name its folder in .worktreeinclude"
	return result, failure
}

// explainOldPackages returns a hint if a failure may be for want of a setup, as on a tree with merged work.
func (sh *shell) explainOldPackages(ctx context.Context) string {
	if sh.task.Setup != "" {
		return ""
	}
	outdated, _ := sh.w.pool.Outdated(ctx, sh.w.changes.Base.Resolve(""), sh.tree.Start) // it is only a hint
	if len(outdated) == 0 {
		return ""
	}
	return "the check had your checkout's packages, though " + text.List(outdated) + " changed; " +
		"pass --setup with the command that installs them"
}
