// Package check runs the commands by which work is judged, and tells what their results mean.
//
// Start with [Checker.Run]. A check has a time limit, never passes on a cached verdict, and is run
// again when it fails, so that a flake is blamed on nobody.
package check

import (
	"context"
	"fmt"
	"time"

	"dsr/internal/journal"
	"dsr/internal/sandbox"
	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// defaultLimit bounds one run of a check, unless it is known to need longer.
const defaultLimit = 15 * time.Minute

// Trees tells which commits have the same files. [*git.Repo] is one.
type Trees interface {
	TreeOf(ctx context.Context, commit string) (string, error)
}

// Checker runs the checks of one run's tasks. It is safe for concurrent use.
type Checker struct {
	Tasks map[string]*orchestrator.Task
	// Scratch is nil outside git, where a check runs only in its task's site.
	Repo    Trees
	Scratch workspace.Scratch
	Journal *journal.Writer
	// Memory may be shared by checkers of the same run.
	Memory      *Memory
	Concurrency int
	// Timeout bounds a setup and its check together, for tasks that have no limit of their own.
	Timeout time.Duration
}

// Result is how a check ended.
type Result struct {
	// Failure is nil if it passed.
	Failure *orchestrator.Failure
	Output  string
	Took    time.Duration
	// TimedOut and NotFound say that it failed by its time limit, or for want of a program.
	TimedOut, NotFound bool
	// Flaked says that it failed once, and then passed twice.
	Flaked bool
	// Failing names the tests that its output says failed.
	Failing []string

	signature [32]byte // equal for failures that look the same
}

// Passed reports whether the check passed.
func (r Result) Passed() bool { return r.Failure == nil }

// Red reports whether the check ran to its end, unhindered, and failed.
func (r Result) Red() bool {
	return !r.Passed() && !r.TimedOut && r.Failure.Cause == orchestrator.CauseCheck
}

// FailsLike reports whether two runs of a check both failed, and in the same way.
func (r Result) FailsLike(other Result) bool {
	return r.Red() && other.Red() && r.signature == other.signature
}

// Run runs a task's check. After a failure it must pass twice running, unless expected says that
// the failure is no surprise. A timeout is not run again. The error is nil if the check came to an end.
func (c *Checker) Run(
	ctx context.Context, task orchestrator.Task, shell workspace.Shell, expected func(Result) bool,
) (Result, error) {
	first, err := c.once(ctx, task, shell, "")
	if err != nil || !first.Red() || expected != nil && expected(first) {
		return first, err
	}
	var again Result
	for range 2 {
		again, err = c.once(ctx, task, shell, "again, in case it is flaky")
		if err != nil || !again.Passed() {
			return again, err
		}
	}
	again.Flaked = true
	c.Journal.Warn(task.ID, "its check is flaky: on the same files it failed once%s, then passed twice: %s",
		InBrackets(first.Failing), text.Script(task.Verify, 200))
	return again, nil
}

// Verify is [Checker.Run] for a caller that only wants to know whether the check passed.
func (c *Checker) Verify(ctx context.Context, task orchestrator.Task, shell workspace.Shell) error {
	result, err := c.Run(ctx, task, shell, nil)
	if err != nil || result.Passed() {
		return err
	}
	return result.Failure
}

// exitNotFound is a shell's exit code for a program that it can't find.
const exitNotFound = 127

func (c *Checker) once(
	ctx context.Context, task orchestrator.Task, shell workspace.Shell, purpose string,
) (Result, error) {
	limit := c.limit(task)
	ran, err := shell.Check(ctx, sandbox.Command{Script: task.Verify, Purpose: purpose, Timeout: limit})
	result := Result{Output: ran.Output, Took: ran.Took, TimedOut: ran.TimedOut, NotFound: ran.ExitCode == exitNotFound}
	switch {
	case err != nil:
		return result, err
	case ran.TimedOut:
		result.Failure = orchestrator.Failf(orchestrator.CauseCheck,
			"verify did not end within %v (--verify-timeout): %s", limit, text.Script(task.Verify, 200))
		result.Failure.Output = ran.Output
	case ran.ExitCode != 0:
		result.Failure = workspace.CommandFailure(orchestrator.CauseCheck, "verify", task.Verify, ran)
		result.Failing, result.signature = readFailure(ran.Output, ran.ExitCode)
		result.Failure.Tests = result.Failing
	}
	return result, nil
}

// limit returns how long one run of a task's check may take.
func (c *Checker) limit(task orchestrator.Task) time.Duration {
	if task.VerifyTimeout > 0 {
		return task.VerifyTimeout
	}
	return max(defaultLimit, 3*c.Memory.longest(task.Check()))
}

// InBrackets returns some tests' names in brackets after a space, or "" if there are none.
func InBrackets(tests []string) string {
	if len(tests) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s)", text.List(tests))
}
