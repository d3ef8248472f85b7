package orchestrator

import (
	"context"
	"encoding/json"
)

// Executor does the steps that a [State] decides on. Each is safe to repeat:
// given the same step again, an Executor goes on from where it got to.
type Executor interface {
	// Work has an agent work on a task for one round, then checks the result.
	Work(context.Context, Step) Outcome
	// Merge puts passed work on top of the tip and checks the merged tree.
	Merge(context.Context, Merge) Merged
}

// Action says why a round of work is done.
type Action string

// The actions.
const (
	Begin    Action = "begin"
	Repair   Action = "repair"   // the same agent is shown its failed check
	Escalate Action = "escalate" // the next rung, from a clean tree
	Mend     Action = "mend"     // the same agent fits its passed work to what has merged meanwhile
	Redo     Action = "redo"     // in journals of the first release: again, on top of the merged result
	FollowUp Action = "followUp" // the user has said more
	Choose   Action = "choose"   // the work of one of its candidates becomes the task's
)

// Continues reports whether a round goes on with the task's conversation, if it has one.
func (a Action) Continues() bool { return a == Repair || a == Mend || a == FollowUp }

// Step is one round of work on a task. Commits are named by hash, and are
// empty in a shared workspace.
type Step struct {
	Task string `json:"task"`
	// Round counts the task's steps from 1.
	Round  int    `json:"round"`
	Action Action `json:"action"`
	// Rung is the task's place on its ladder of tiers, from 0.
	Rung int `json:"rung,omitempty"`
	// From is the commit that the work is measured against; empty for the run's base.
	From string `json:"from,omitempty"`
	// Work is the commit to carry on from; empty for a clean start at From.
	Work string `json:"work,omitempty"`
	// Mends is the passed work that did not fit From. A mend sets it, and so do the steps that
	// carry on from one. Without Work, the step starts from all of it that merges.
	Mends *Change `json:"mends,omitempty"`
	// Finalists names the candidates to choose from: those that passed with the strongest
	// evidence or, if none passed, the one whose failure becomes the task's.
	Finalists []string `json:"finalists,omitempty"`
}

// Redoes reports whether the step is a mend or a redo, or a repair that follows one.
// after says whether the last step was.
func (s Step) Redoes(after bool) bool {
	return s.Action == Mend || s.Action == Redo || after && s.Action == Repair
}

// Outcome is the result of a [Step].
type Outcome struct {
	// Failure is nil when the round passed.
	Failure *Failure `json:"failure,omitempty"`
	// Verified says that a check passed on exactly this work, and that its pass can be trusted.
	Verified bool `json:"verified,omitempty"`
	Findings
	// Rungs is the length of the task's ladder.
	Rungs int `json:"rungs,omitempty"`
	// Work is the commit that holds the changes; empty when there are none.
	Work   string          `json:"work,omitempty"`
	Files  []string        `json:"files,omitempty" mask:"no"`
	Answer string          `json:"answer,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// Ref names where the changes are kept for as long as they are unmerged.
	Ref string `json:"ref,omitempty" mask:"no"`
	// Choice is set by a step that chose among candidates.
	Choice *Choice `json:"choice,omitempty"`
	// Resolved is the verdict of a trial's hidden tests on the work, whatever Failure says.
	Resolved *bool `json:"resolved,omitempty"`
	// Reused names the earlier run whose result stands in for this round.
	Reused string `json:"reused,omitempty"`
}

// Suspended reports whether the round was stopped by something outside the work, and can be resumed.
func (o Outcome) Suspended() bool { return o.Failure != nil && o.Failure.Cause.Suspends() }

// Saved reports whether the round's work is sure to have been collected.
func (o Outcome) Saved() bool { return o.Failure == nil || o.Failure.Cause != CauseInternal }

// Change is a task's passed work: the difference between two commits. Work is
// empty for a task that brings only its check.
type Change struct {
	Task string `json:"task"`
	From string `json:"from,omitempty"`
	Work string `json:"work"`
}

// Merge asks for changes to be put on a tip, one commit each and in order.
type Merge struct {
	// Tip is the last good state; empty for the run's base.
	Tip     string   `json:"tip,omitempty"`
	Changes []Change `json:"changes"`
	// Checks names the tasks whose checks the merged tree must pass.
	Checks []string `json:"checks,omitempty"`
	// Partial says that Checks leaves some out, so the result is not the run's until a later merge has run them.
	Partial bool `json:"partial,omitempty"`
	// Mending holds the work of the tasks that are being mended. Another task's change to any
	// of their files is left out, with [CauseWaiting].
	Mending []Change `json:"mending,omitempty"`
}

// Merged is the result of a [Merge].
type Merged struct {
	// Tip holds every change that is not in Conflicts, unless Failure is set.
	Tip string `json:"tip,omitempty"`
	// Conflicts holds, by task, why a change was left out.
	Conflicts map[string]*Failure `json:"conflicts,omitempty"`
	// Failure says why the merged tree is no good.
	Failure *Failure `json:"failure,omitempty"`
}
