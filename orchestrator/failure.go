package orchestrator

import (
	"errors"
	"fmt"

	"dsr/internal/fault"
)

// Status is how a task, an attempt or a run ended.
type Status string

// The statuses.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	Skipped   Status = "skipped"   // a task that it needs did not pass
	Cancelled Status = "cancelled" // the run stopped first
)

// Cause names why work did not pass.
type Cause string

// The causes.
const (
	CauseCheck     Cause = "check"     // verify failed
	CauseProtected Cause = "protected" // a protected path changed
	CauseStray     Cause = "stray"     // the work holds a secret, or a huge file
	CauseReview    Cause = "review"    // no reviewer approved it
	CauseNoChange  Cause = "noChange"  // a change was expected, and none was made
	CauseBaseline  Cause = "baseline"  // the check fails without the change too, and another task could not fix it

	CauseStuck  Cause = "stuck"
	CauseTurns  Cause = "turns"
	CauseGaveUp Cause = "gaveUp"

	CauseConflict Cause = "conflict" // the work does not merge
	CauseMerged   Cause = "merged"   // a check fails only on the merged tree
	CauseWaiting  Cause = "waiting"  // the work merges once another task has been mended

	CauseSchema   Cause = "schema"
	CauseTimeout  Cause = "timeout"
	CauseContext  Cause = "context"  // the conversation can't be made to fit
	CauseFiltered Cause = "filtered" // the provider would not answer this
	CauseSetup    Cause = "setup"
	CauseSandbox  Cause = "sandbox" // the sandbox blocked the check

	CauseRoute      Cause = "route"      // no route could serve
	CauseBudget     Cause = "budget"     // the run's budget
	CauseTaskBudget Cause = "taskBudget" // the task's own

	CauseDropped Cause = "dropped" // the user rejected it

	CauseNeeds       Cause = "needs"
	CauseFailFast    Cause = "failFast"
	CauseInterrupted Cause = "interrupted"
	CauseInternal    Cause = "internal" // dsr or its machine broke
)

// Failure is a cause with words for a person. It is an error.
type Failure struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	// Hint says what to do next.
	Hint string `json:"hint,omitempty"`
	// Output is what the failed command printed, if there was one.
	Output string `json:"output,omitempty"`
	// Files names the paths at fault, in a conflict or a change to protected ones.
	Files []string `json:"files,omitempty"`
	// Check names the task whose check failed in a merge.
	Check string `json:"check,omitempty" mask:"no"`
	// AsOnBase says that a check failed just as it does without the change.
	AsOnBase bool `json:"asOnBase,omitempty"`
	// Tests names those that a check's output says failed. It is not stored.
	Tests []string `json:"-"`
}

func (f *Failure) Error() string { return f.Message }

// ErrorHint returns the hint.
func (f *Failure) ErrorHint() string { return f.Hint }

// WithHint sets the hint, and returns f.
func (f *Failure) WithHint(format string, args ...any) *Failure {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// The exit codes of a run, apart from those of signals.
const (
	ExitPassed = 0
	ExitFailed = 1
	ExitUsage  = 2
	ExitRoute  = 3
	ExitBudget = 4
)

// ExitCode returns the code of a run that this cause spoiled. Among several
// causes the highest code wins.
func (c Cause) ExitCode() int {
	switch c {
	case CauseDropped:
		return ExitPassed
	case CauseRoute:
		return ExitRoute
	case CauseBudget, CauseTaskBudget:
		return ExitBudget
	}
	return ExitFailed
}

// repairable reports whether the agent that caused this may fix it.
func (c Cause) repairable() bool {
	return c == CauseCheck || c == CauseProtected || c == CauseStray || c == CauseReview
}

// escalates reports whether a stronger model may do better.
func (c Cause) escalates() bool {
	return c.repairable() || c == CauseStuck || c == CauseTurns || c == CauseGaveUp || c == CauseNoChange
}

// Suspends reports whether the cause lies outside the work itself, so that a
// resumed run goes on with the same step.
func (c Cause) Suspends() bool {
	switch c {
	case CauseTimeout, CauseSetup, CauseSandbox, CauseRoute, CauseBudget, CauseTaskBudget,
		CauseFailFast, CauseInterrupted, CauseInternal:
		return true
	}
	return false
}

// Status returns the status of work that this cause ended.
func (c Cause) Status() Status {
	if c == CauseInterrupted || c == CauseFailFast {
		return Cancelled
	}
	return Failed
}

// AsFailure returns the failure in err's chain, or wraps err in one of [CauseInternal].
func AsFailure(err error) *Failure {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Cause: CauseInternal, Message: err.Error(), Hint: fault.Hint(err)}
}

// Failf returns a failure with a formatted message.
func Failf(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
}
