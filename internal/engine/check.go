package engine

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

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
	failure.Output = result.Output
	return failure
}

// checkProtected fails if any of the changed files is protected.
func (j *job) checkProtected(files []string) error {
	if len(j.task.Protect) == 0 {
		return nil
	}
	touched := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !slices.ContainsFunc(j.task.Protect, func(pattern string) bool { return protects(pattern, j.repo.Prefix, file) })
	})
	if len(touched) == 0 {
		return nil
	}
	message := fmt.Sprintf("protected paths changed, and must be put back as they were: %s", list(touched))
	return &orchestrator.Failure{Cause: orchestrator.CauseProtected, Message: message, Files: touched}
}

// protects reads a pattern, which is relative to dir, as .gitignore would: one
// that names a folder covers all in it, and one with no slash holds at any depth.
func protects(pattern, dir, file string) bool {
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	for pattern = path.Clean(strings.TrimPrefix(pattern, "/")); strings.HasPrefix(pattern, "../") && dir != ""; {
		pattern, dir = pattern[len("../"):], parentOf(dir)
	}
	if dir != "" {
		var inside bool
		if file, inside = strings.CutPrefix(file, dir+"/"); !inside {
			return false
		}
	}
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}
