package workspace

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	"dsr/internal/journal"
	"dsr/internal/sandbox"
	"dsr/internal/shell"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Commands runs the commands that are dsr's own to run: setups and checks.
type Commands struct {
	Journal *journal.Writer
	Sandbox *sandbox.Sandbox
	// Readable names folders outside the workspace that every cell may read.
	Readable []string
	// Slots bounds how many agents and commands are busy at once.
	Slots *semaphore.Weighted
	// OfflineSetup gives setup no more of the network than other commands have.
	OfflineSetup bool
	// ForeignSetup says that setups are a stranger's. They reach the package registries, never the whole network.
	ForeignSetup bool
}

// Open returns a cell in an area.
func (c Commands) Open(area sandbox.Area) (*sandbox.Cell, error) {
	area.Readable = append(area.Readable, c.Readable...)
	return c.Sandbox.Open(area)
}

// Close closes a task's cell, and warns of what that had to undo.
func (c Commands) Close(task string, cell *sandbox.Cell) {
	if err := cell.Close(); err != nil {
		c.Journal.Warn("", "task %q: %v", task, err)
	}
}

// SetupError returns the error of a task's setup, given how it ran. Its failure is never the model's.
func SetupError(task orchestrator.Task, result sandbox.Result, err error) error {
	if err != nil || result.ExitCode == 0 {
		return err
	}
	return CommandFailure(orchestrator.CauseSetup, "setup", task.Setup, result)
}

// BlameChange makes a setup's failure that of a check, for a setup that has passed without the task's changes.
func BlameChange(err error) error {
	failure, ok := errors.AsType[*orchestrator.Failure](err)
	if ok && failure.Cause == orchestrator.CauseSetup {
		failure.Cause, failure.Message = orchestrator.CauseCheck, "with the task's changes, "+failure.Message
	}
	return err
}

// RunSetup runs a task's setup with the network that the command has.
func (c Commands) RunSetup(
	ctx context.Context, task orchestrator.Task, cell *sandbox.Cell, command sandbox.Command,
) (sandbox.Result, error) {
	return c.run(ctx, task, cell, "setup", "", command)
}

// Check runs a task's check.
func (c Commands) Check(
	ctx context.Context, task orchestrator.Task, cell *sandbox.Cell, command sandbox.Command,
) (sandbox.Result, error) {
	return c.run(ctx, task, cell, "verify", unattended+uncached(), command)
}

func (c Commands) run(
	ctx context.Context, task orchestrator.Task, cell *sandbox.Cell, name, prelude string, command sandbox.Command,
) (sandbox.Result, error) {
	if err := c.Slots.Acquire(ctx, 1); err != nil {
		return sandbox.Result{}, err
	}
	defer c.Slots.Release(1)
	started := orchestrator.Event{Kind: orchestrator.KindCommand, Task: task.ID, Name: name, Text: command.Script}
	if command.Purpose != "" {
		started.Why = []string{command.Purpose}
	}
	c.Journal.Record(started)
	script, err := shell.Strict(command.Script)
	if err != nil {
		return sandbox.Result{}, orchestrator.Failf(orchestrator.CauseSetup, "%s: %v", name, err)
	}
	command.Script = prelude + script
	if c.ForeignSetup && (command.Network || command.Survey) {
		command.Network, command.Survey, command.Registries = false, false, true
	}
	if task.Item != "" {
		command.Env = append(command.Env, "DSR_ITEM="+task.Item)
	}
	result, err := cell.Run(ctx, command)
	if err == nil {
		c.Journal.Record(orchestrator.Event{
			Kind: orchestrator.KindExited, Task: task.ID, Name: name,
			ExitCode: new(result.ExitCode), Seconds: result.Took.Seconds(),
		})
	}
	return result, err
}

// CommandFailure says how a setup or a check failed.
func CommandFailure(cause orchestrator.Cause, name, script string, result sandbox.Result) *orchestrator.Failure {
	failure := orchestrator.Failf(cause, "%s failed with exit code %d: %s",
		name, result.ExitCode, text.Script(script, 200))
	if result.Blocked != "" {
		failure = orchestrator.Failf(orchestrator.CauseSandbox, "the sandbox blocked %s: %s", name, result.Blocked)
	}
	failure.Output, failure.Hint = result.Output, result.Hint
	return failure
}
