// Package workspace is the seam between a task and the place where it works.
//
// A [Workspace] gives a task a [Site], which runs commands and collects a [Change]. Package trees
// gives each task a copy of the project, and package inplace the user's own files.
package workspace

import (
	"context"

	"dsr/internal/sandbox"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

// Workspace holds the sites of a run's tasks. It is safe for concurrent use.
type Workspace interface {
	// Apply takes in each event of the run, past and new, so that a killed task is found where it was.
	Apply(orchestrator.Event)
	// Enter returns a task's site, set up and ready for a step. The task keeps it until Leave.
	Enter(context.Context, orchestrator.Task, orchestrator.Step) (Site, error)
	// Leave gives back a task's site, if it has one.
	Leave(task string)
	// Close gives back every site, and frees what they shared.
	Close(context.Context) error
}

// Scratch runs commands on the files of any commit, apart from every task and from the user's checkout.
type Scratch interface {
	// Visit calls use with a shell on a commit's files, once the task's setup has run there.
	Visit(ctx context.Context, task orchestrator.Task, commit string, use func(Shell) error) error
	// Outdated names the files of a commit that call for other packages than a visit with no setup has.
	Outdated(ctx context.Context, commit string) ([]string, error)
}

// Shell runs a task's check.
type Shell interface {
	// Check runs a command. The error is nil if the command ran to an end, good or bad.
	Check(context.Context, sandbox.Command) (sandbox.Result, error)
}

// Site is where one task works.
type Site interface {
	Shell
	// EarlierWork says what the site holds of the task's earlier rounds.
	EarlierWork() EarlierWork
	// OpenCell returns a cell for the agents of one round. Closing it ends all that they left
	// running, so that nothing can change the work once it is collected.
	OpenCell() (*sandbox.Cell, error)
	// Hooks returns what an agent's file tools must call.
	Hooks(agent string) tools.Hooks
	// Watch wraps a tool that may change files, so that its changes are known to be the task's.
	Watch(tools.Tool) tools.Tool
	// WrittenBy lists what an agent and its children wrote with the file tools.
	WrittenBy(agent string) []string
	// Collect saves all that the task has changed so far, and returns it.
	Collect(context.Context) (Change, error)
	// Origin returns the commit that the task's change is measured against, or "" outside git.
	// It may be called while agents work.
	Origin(context.Context) (string, error)
	// LeaveOut takes new files out of the change that was just collected, and out of the site, and
	// returns the rest. A site of the user's own files deletes nothing, and returns the change as it is.
	LeaveOut(ctx context.Context, change Change, files []string) (Change, error)
	// Recollect returns the change that was just collected, with what a check has since written to its
	// files. Whatever the check wrote elsewhere is no part of it.
	Recollect(context.Context, Change) (Change, error)
}

// EarlierWork is what has become of the changes of a task's earlier rounds.
type EarlierWork int

// What a site can hold of earlier work.
const (
	Absent  EarlierWork = iota // there was none, or it was merged or set aside
	Present                    // the files still hold it
	Lost                       // a kill took it away, though the agent's conversation speaks of it
)

// Change is what a task has done to the files.
type Change struct {
	// From and Work are the commits between which it lies. Work may be empty if Files is.
	From, Work string
	// Files holds the paths that the task changed, sorted and relative to the top of the repository.
	Files []string
	// Ref keeps the change for as long as it is not merged.
	Ref string
	// Exact says that the site holds just what a fresh one would with Work's files, so that a check
	// which passes there need not run on them again.
	Exact bool
	// Ignored names more files that the task changed or deleted. Git ignores them, so no commit shows that.
	Ignored []string
	// Unseen says that the task may have changed more than Files, as commands can outside git.
	Unseen bool
	// Tampered names what an agent wrote to that a check will use and no commit shows, such as installed dependencies.
	Tampered []string
	// Outdated names the changed manifests whose packages no setup installs, so that a check has the old ones.
	Outdated []string
}
