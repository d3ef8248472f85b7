package orchestrator

import (
	"time"

	"dsr/scoring"
	"dsr/tiers"
)

// EventVersion is the version of the format of events, and so of journals.
const EventVersion = 1

// Kind says what an [Event] records.
type Kind string

// The kinds of event, each with the fields that it sets. All but those of the
// run itself and of merges also set Task.
const (
	// KindStarted opens a run: Run, Plan.
	KindStarted Kind = "started"
	// KindBase records the checkout as the run found it: Commit (HEAD), Snapshot
	// (with its uncommitted work) and, in a batch, the snapshot's Tree. Dir is
	// the run's folder within it. In a shared workspace each resumption records it again.
	KindBase Kind = "base"
	// KindResumed reopens a run: Run, with the settings that now hold, and
	// Files, those of a shared workspace that were edited since a kill.
	KindResumed Kind = "resumed"
	// KindFollowUp reopens a finished task: Text is the user's message.
	// KindResumed comes next.
	KindFollowUp Kind = "followUp"
	// KindStopped says that the run starts nothing more: Failure.
	KindStopped Kind = "stopped"
	// KindFinished closes a run: Status, ExitCode, Branch, Snapshot (the files
	// as the run left them), Failure if the run itself broke, Broken, and Text if
	// there are changes but no branch could hold them.
	KindFinished Kind = "finished"

	// KindBranch records that the run's branch was made or moved: Branch, its
	// Commit, the Snapshot of merged work that this holds, and Commits.
	KindBranch Kind = "branch"
	// KindRebuilt replaces the merged result: Rebuild. KindResumed comes next.
	KindRebuilt Kind = "rebuilt"
	// KindUnverified records that a task's check hasn't passed on the branch, which lacks
	// the user's uncommitted work: Failure. It holds until the next KindBranch.
	KindUnverified Kind = "unverified"
	// KindApplied records that work was brought into the checkout: Files, and
	// Changes, all that the checkout now holds of the run. It may follow KindFinished.
	KindApplied Kind = "applied"
	// KindUndone records that the run's work was taken out of the checkout: Files.
	// It follows KindFinished.
	KindUndone Kind = "undone"
	// KindPush precedes a push to a pull request's branch, which may then fail: Push. It follows KindFinished.
	KindPush Kind = "push"

	// KindStep starts a round of work: Step.
	KindStep Kind = "step"
	// KindOutcome ends a round, or a child's work: Outcome.
	KindOutcome Kind = "outcome"
	// KindMerge starts a merge: Merge.
	KindMerge Kind = "merge"
	// KindMerged ends a merge: Merged.
	KindMerged Kind = "merged"
	// KindDone ends a task or a child: Status, and Failure unless it passed.
	// A resumed run may reopen the task with another step.
	KindDone Kind = "done"

	// KindRouted records how a task was classified: Score, Tier, Mode, Why,
	// Ladder. For a child it is the first event, and sets Text, its prompt,
	// and CallID, the call that started it.
	KindRouted Kind = "routed"
	// KindWorkspace records where a task works: Dir. In a worktree, Commit holds
	// the files once setup has run; in a shared workspace, Snapshot holds them
	// before the task first changed any, and Stamps marks the protected files
	// that git may ignore. Without Dir, either the round has given its tree back
	// and Commit holds its work, or a file tool wrote Files that look like by-products.
	KindWorkspace Kind = "workspace"
	// KindAttempt opens a conversation: Tier, Route (as asked for), Mode (as
	// modes.models allows) and Text, the system prompt.
	KindAttempt Kind = "attempt"
	// KindRequest precedes a request whose price is known: Reserved.
	KindRequest Kind = "request"
	// KindMessage appends to the conversation: Message. A model's reply also
	// sets Route (as sent) and Usage. A result that ends the agent's run sets
	// Name, its tool, and Text, the answer.
	KindMessage Kind = "message"
	// KindSpent records a request that added no message: Route, Usage.
	KindSpent Kind = "spent"
	// KindCall precedes a tool call: CallID, Name (the tool that was meant), Text, a
	// one-line summary, and Corrected, the kinds of slip that the call had.
	KindCall Kind = "call"
	// KindStubbed replaces old results of tools: Stubs, the new text by call id.
	KindStubbed Kind = "stubbed"
	// KindCompacted replaces all but the last Keep messages with Message.
	KindCompacted Kind = "compacted"
	// KindMode records an override: Name (as chosen), Mode (now in force) and
	// Text, the new system prompt.
	KindMode Kind = "mode"
	// KindToolState records a change in the tool router: Name (an id such as
	// "skill:notes") and Text, its new state.
	KindToolState Kind = "toolState"
	// KindCommand precedes a command that dsr runs itself: Name ("setup" or
	// "verify") and Text, the command. Why says what sets it apart from the plain check of the task's work.
	KindCommand Kind = "command"
	// KindExited follows such a command if it ran to its end: Name, ExitCode and Seconds.
	KindExited Kind = "exited"
	// KindReminded records that an agent was told that it has changed nothing.
	KindReminded Kind = "reminded"
	// KindNoChange records that an agent found nothing to change: Text, its reason.
	KindNoChange Kind = "noChange"
	// KindVerdict records a reviewer's decision, Review, or a judge's, Choice.
	KindVerdict Kind = "verdict"
	// KindRefused records that an agent was refused a tool, a path or a host: Text.
	// Name is [RefusedRegistry] for a package registry.
	KindRefused Kind = "refused"
	// KindNotice tells of a wait, a retry, a fallback or a changed effort: Text.
	KindNotice Kind = "notice"
	// KindWarning tells of something that the user should fix: Text.
	KindWarning Kind = "warning"
)

// RefusedRegistry names the refusal of a package registry.
const RefusedRegistry = "registry"

// Event is one thing that happened. A run's journal is its events in order,
// and every view of a run is a fold over them.
type Event struct {
	V    int       `json:"v"`
	Seq  int       `json:"seq"`
	Time time.Time `json:"time"`
	// Task is a task's id. A child's is its parent's, a "/" and a number.
	Task string `json:"task,omitempty" mask:"no"`
	Kind Kind   `json:"kind"`

	Run      *RunInfo `json:"run,omitempty" mask:"no"`
	Plan     *Plan    `json:"plan,omitempty"`
	Status   Status   `json:"status,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	ExitCode *int     `json:"exitCode,omitempty"`
	Branch   string   `json:"branch,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Snapshot string   `json:"snapshot,omitempty"`
	Tree     string   `json:"tree,omitempty"`
	Dir      string   `json:"dir,omitempty" mask:"no"`

	Files []string `json:"files,omitempty" mask:"no"`
	// Restarted says, of a resumption, that the machine went down under the run, and may have lost its last events.
	Restarted bool `json:"restarted,omitempty"`
	// Stamps holds, by path, a text that changes whenever the file does.
	Stamps map[string]string `json:"stamps,omitempty"`

	Step    *Step    `json:"step,omitempty" mask:"no"`
	Outcome *Outcome `json:"outcome,omitempty"`
	Review  *Review  `json:"review,omitempty"`
	Choice  *Choice  `json:"choice,omitempty"`
	Merge   *Merge   `json:"merge,omitempty" mask:"no"`
	Merged  *Merged  `json:"merged,omitempty"`

	Rebuild *Rebuild `json:"rebuild,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	Push    *Push    `json:"push,omitempty" mask:"no"`
	// Feedback holds what a follow-up passes on from a pull request.
	Feedback []Feedback `json:"feedback,omitempty"`
	// Commits holds each task's last commit on the branch.
	Commits map[string]string `json:"commits,omitempty"`
	// Broken holds, by task, how a check that passed in place fails on the files that the run left.
	Broken map[string]*Failure `json:"broken,omitempty"`

	Score  *float64     `json:"score,omitempty"`
	Tier   tiers.Tier   `json:"tier,omitempty"`
	Mode   scoring.Mode `json:"mode,omitempty"`
	Why    []string     `json:"why,omitempty"`
	Ladder []tiers.Rung `json:"ladder,omitempty"`
	Route  tiers.Route  `json:"route,omitzero"`

	Message *Message `json:"message,omitempty"`
	// Usage is what one request used. The total of a run is the sum over all events.
	Usage *Usage `json:"usage,omitempty"`
	// Reserved is, in US dollars, what a request counts as if it is never answered: under
	// a budget the most that it can cost, and otherwise the price of its input.
	Reserved float64 `json:"reserved,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
	CallID   string  `json:"callId,omitempty"`
	Keep     int     `json:"keep,omitempty"`
	Name     string  `json:"name,omitempty"`
	Text     string  `json:"text,omitempty"`

	Corrected []string          `json:"corrected,omitempty"`
	Stubs     map[string]string `json:"stubs,omitempty"`
}

// Whole reports whether the event has the data that folds rely on for its kind.
func (e Event) Whole() bool {
	switch e.Kind {
	case KindStarted:
		return e.Run != nil && e.Plan != nil
	case KindStep:
		return e.Step != nil
	case KindOutcome:
		return e.Outcome != nil
	case KindMerge:
		return e.Merge != nil && len(e.Merge.Changes) > 0
	case KindMerged:
		return e.Merged != nil
	case KindMessage, KindCompacted:
		return e.Message != nil
	case KindRebuilt:
		return e.Rebuild != nil
	case KindPush:
		return e.Push != nil
	case KindStopped:
		return e.Failure != nil
	}
	return e.Kind != ""
}

// RunInfo describes a run.
type RunInfo struct {
	ID string `json:"id"`
	// Command is the dsr command that started the run, such as "run" or "batch". It is only for people to read.
	Command string `json:"command"`
	// Reusable lets later runs take over its results.
	Reusable bool `json:"reusable,omitempty"`
	// Adopted says that it only merges the work of other runs.
	Adopted bool `json:"adopted,omitempty"`
	// PrintsAnswer says that its result is the answer of its one task, not a table.
	PrintsAnswer bool `json:"printsAnswer,omitempty"`
	// Apply asks for the merged result to be brought into the checkout.
	Apply bool `json:"apply,omitempty"`
	// Boot changes whenever the machine that does the run is restarted.
	Boot string `json:"boot,omitempty"`
	// Dir is the folder that it was started in.
	Dir string `json:"dir"`
	// Flags are the command-line flags that a resumed run keeps.
	Flags []string `json:"flags,omitempty"`
	// ConfigDigest identifies the text of the config file that Flags names.
	ConfigDigest string  `json:"configDigest,omitempty"`
	Budget       float64 `json:"budget,omitempty"`
	Shard        *Shard  `json:"shard,omitempty"`
	// Imported says that the run came from a file, and so that its commands are a stranger's.
	Imported bool `json:"imported,omitempty"`
	// PendingOnly limits a resumption to follow-ups, and the work that a [Rebuild] left pending.
	PendingOnly bool `json:"pendingOnly,omitempty"`
}
