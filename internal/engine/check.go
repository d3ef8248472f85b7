package engine

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"dsr/internal/sandbox"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// setup runs a task's setup command. Its failure is never the model's.
func (x *Executor) setup(ctx context.Context, task orchestrator.Task, cell *sandbox.Cell) error {
	return x.command(ctx, task, cell, "setup", sandbox.Command{Script: task.Setup, Network: !x.house.OfflineSetup}, orchestrator.CauseSetup)
}

// verify runs a task's check.
func (x *Executor) verify(ctx context.Context, task orchestrator.Task, cell *sandbox.Cell) error {
	if x.shared && task.ReadOnly && x.opts.Config.Sandbox.Enabled {
		cell = cell.ReadOnly()
	}
	return x.command(ctx, task, cell, "verify", sandbox.Command{Script: task.Verify}, orchestrator.CauseCheck)
}

func (x *Executor) command(ctx context.Context, task orchestrator.Task, cell *sandbox.Cell, name string, command sandbox.Command, cause orchestrator.Cause) error {
	if command.Script == "" {
		return nil
	}
	x.Record(orchestrator.Event{Kind: orchestrator.KindCommand, Task: task.ID, Name: name, Text: command.Script})
	if task.Item != "" {
		command.Env = []string{"DSR_ITEM=" + task.Item}
	}
	result, err := cell.Run(ctx, command)
	if err != nil || result.ExitCode == 0 {
		return err
	}
	failure := orchestrator.Failf(cause, "%s failed with exit code %d: %s", name, result.ExitCode, text.Line(command.Script, 200))
	if result.Blocked != "" {
		failure = orchestrator.Failf(orchestrator.CauseSandbox, "the sandbox blocked %s: %s", name, result.Blocked)
	}
	if result.ExitCode == exitNotFound && task.Setup == "" {
		if program := x.leftBehind(ctx, cell, result.Output); program != "" {
			failure.Cause = orchestrator.CauseSetup
			failure.Message += "; it needs " + program + ", which git ignores"
		}
	}
	failure.Output = result.Output
	return failure
}

// exitNotFound is a shell's exit code for a program that it can't find.
const exitNotFound = 127

var notFound = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([^\s:]+): (?:command not found|not found|No such file or directory)`)
})

// leftBehind returns the program that a command's output says is missing, if the
// checkout has it among the ignored files that a worktree lacks. No agent can mend that.
func (x *Executor) leftBehind(ctx context.Context, cell *sandbox.Cell, output string) string {
	match := notFound().FindStringSubmatch(output)
	if x.shared || match == nil {
		return ""
	}
	// Any other ignored program may be one that the check builds, and the agent broke.
	dirs := []string{"node_modules/.bin", ".venv/bin", "venv/bin"}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir, err := filepath.Rel(x.opts.Dir, dir); err == nil && filepath.IsLocal(dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		program := filepath.Join(dir, filepath.Base(match[1]))
		named := match[1] == filepath.Base(program) || filepath.Clean(match[1]) == program
		if !named || !exists(filepath.Join(x.repo.Root, x.repo.Prefix, program)) || exists(filepath.Join(cell.Dir(), program)) {
			continue
		}
		if held, err := x.repo.Holds(ctx, x.base.Snapshot, filepath.Join(x.repo.Prefix, program)); err == nil && !held {
			return program
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
