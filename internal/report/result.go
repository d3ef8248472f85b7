// Package report folds a run's events into its result. Package render writes
// that result for people and for CI.
//
// Start with [Run], or with [Load] for a run on disk.
package report

import (
	"encoding/json"
	"iter"
	"time"

	"dsr/internal/fault"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Version is the version of the format of a [Result].
const Version = 1

// The statuses of work that has not ended. A finished run holds neither.
const (
	Pending orchestrator.Status = "pending"
	Running orchestrator.Status = "running"
)

// CauseUsage is the cause of a run that was refused before it started.
const CauseUsage orchestrator.Cause = "usage"

// Result is the document that --json writes.
type Result struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	Verdict
	// ExitCode is nil for a run that is still going, or was killed.
	ExitCode *int   `json:"exitCode"`
	Branch   string `json:"branch"`
	// NoBranch says why there is no branch, though there are changes.
	NoBranch string             `json:"noBranch,omitempty"`
	Usage    orchestrator.Usage `json:"usage"`
	Budget   float64            `json:"budget,omitempty"`

	Command   string                 `json:"command"`
	Dir       string                 `json:"dir"`
	Workspace orchestrator.Workspace `json:"workspace"`
	// Commit is the checkout's HEAD, Base that with the uncommitted work, and
	// Tip the files as the run left them.
	Commit string `json:"commit,omitempty"`
	Base   string `json:"base,omitempty"`
	Tip    string `json:"tip,omitempty"`
	Span
	// Pauses lists the times at which the run stood still, before each resume.
	Pauses []Span `json:"pauses,omitempty"`

	Shard *orchestrator.Shard `json:"shard,omitempty"`
	// Shards lists the runs that [Combine] made this result of.
	Shards []ShardRun `json:"shards,omitempty"`
	// Evaluation is nil unless the run has measured routes.
	*Evaluation
	Warnings []string `json:"warnings"`
	Tasks    []*Task  `json:"tasks"`
}

// Task is the result of a task or of a child.
type Task struct {
	ID string `json:"id"`
	Verdict
	// Verified says that a check passed on exactly the files that the task delivers.
	// Unverified says why not, for a task that passed.
	Verified   bool                  `json:"verified"`
	Unverified string                `json:"unverified,omitempty"`
	Evidence   orchestrator.Evidence `json:"evidence"`
	// Unchanged says that the task passed because its agent found nothing to change.
	Unchanged bool `json:"unchanged"`
	// Review is the last verdict on its work, or nil.
	Review *orchestrator.Review `json:"review"`
	// Decision is the verdict that a child gave, if it is a reviewer.
	Decision *orchestrator.Review `json:"decision,omitempty"`
	// Mends counts the times that its passed work had to be fitted to what merged meanwhile.
	Mends int `json:"mends,omitempty"`
	// Score is nil for a task that never started.
	Score *float64   `json:"score"`
	Tier  tiers.Tier `json:"tier"`
	Mode  string     `json:"mode"`
	Route
	Reasons []string `json:"reasons"`

	// Prompt is the start of the prompt, on one line.
	Prompt string   `json:"prompt"`
	Needs  []string `json:"needs,omitempty"`
	// Start says what chose the first tier: "scored", "cheapest" or [Pinned].
	Start    orchestrator.Start `json:"start,omitempty"`
	HasCheck bool               `json:"hasCheck"`

	Answer string          `json:"answer"`
	Output json.RawMessage `json:"output"`
	Files  []string        `json:"files"`
	// From and Work are the commits between which the task's changes lie.
	From string `json:"from,omitempty"`
	Work string `json:"work,omitempty"`
	// Commit is its last commit on the run's branch.
	Commit string `json:"commit,omitempty"`
	// Ref keeps changes that were not merged.
	Ref string `json:"ref,omitempty"`
	// Reused names the earlier run that did the work.
	Reused string `json:"reused,omitempty"`
	// AsOnBase says that it failed its check just as that fails without the change.
	AsOnBase bool `json:"asOnBase,omitempty"`
	// ErrorOutput is the head and tail of what the failed command printed.
	ErrorOutput string    `json:"errorOutput,omitempty"`
	Refusals    []string  `json:"refusals"`
	Corrected   Corrected `json:"corrected,omitempty"`
	Warnings    []string  `json:"warnings"`

	// Candidate is the number of a child that is a candidate, and Choice says which of them stands for their task.
	Candidate int                  `json:"candidate,omitempty"`
	Choice    *orchestrator.Choice `json:"choice,omitempty"`
	Trial     *Trial               `json:"trial,omitempty"`

	// Usage includes the children's, at any depth.
	Usage orchestrator.Usage `json:"usage"`
	Span
	Attempts []Attempt `json:"attempts"`
	Children []*Task   `json:"children"`
}

// Pinned is the start of a task that names its own tier or route.
const Pinned orchestrator.Start = "pinned"

// Attempt is one conversation, with its repairs.
type Attempt struct {
	Tier tiers.Tier `json:"tier"`
	Route
	Verdict
	Mode   string              `json:"mode"`
	Action orchestrator.Action `json:"action"`
	// Turns counts the model's replies, and Repairs the failed checks it was shown.
	Turns   int `json:"turns"`
	Repairs int `json:"repairs"`
	// Usage includes that of the children which the attempt started.
	Usage orchestrator.Usage `json:"usage"`
	Span
}

// Route says what was last really sent, beside what was asked for.
type Route struct {
	Provider string       `json:"provider"`
	Model    string       `json:"model"`
	Effort   tiers.Effort `json:"effort"`
	Asked    tiers.Route  `json:"asked,omitzero"`
}

// Used returns the route that was last sent.
func (r Route) Used() tiers.Route {
	return tiers.Route{Provider: r.Provider, Model: r.Model, Effort: r.Effort}
}

func newRoute(used, asked tiers.Route) Route {
	return Route{used.Provider, used.Model, used.Effort, asked}
}

// Verdict is how work stands, and why if it did not pass.
type Verdict struct {
	Status orchestrator.Status `json:"status"`
	Cause  orchestrator.Cause  `json:"cause,omitempty"`
	Error  *string             `json:"error"`
}

func newVerdict(status orchestrator.Status, failure *orchestrator.Failure) Verdict {
	if failure == nil {
		return Verdict{Status: status}
	}
	return Verdict{status, failure.Cause, new(fault.Text(failure))}
}

// Message returns the error, or "" if there is none.
func (v Verdict) Message() string {
	if v.Error == nil {
		return ""
	}
	return *v.Error
}

// Open reports whether the work has yet to end.
func (v Verdict) Open() bool { return v.Status == Pending || v.Status == Running }

// Span says when work was done.
type Span struct {
	Started time.Time `json:"started,omitzero"`
	// Ended is the time of the latest event, for work that is still going.
	Ended time.Time `json:"ended,omitzero"`
	// Seconds leaves out the time for which the run stood still before a resume.
	Seconds float64 `json:"seconds"`
}

// extend moves the span's end up to now. Only time after since is counted.
func (s *Span) extend(now, since time.Time) {
	if now.Before(s.Ended) {
		return // A fleet delivers a round's events together, so their times can overlap others'.
	}
	if s.Started.IsZero() {
		s.Started = now
	} else if !s.Ended.Before(since) {
		s.Seconds += now.Sub(s.Ended).Seconds()
	}
	s.Ended = now
}

// All yields every task, each followed by its children at any depth.
func (r *Result) All() iter.Seq[*Task] {
	return func(yield func(*Task) bool) { walk(r.Tasks, yield) }
}

func walk(tasks []*Task, yield func(*Task) bool) bool {
	for _, task := range tasks {
		if !yield(task) || !walk(task.Children, yield) {
			return false
		}
	}
	return true
}

// Task returns the task or child with an id, or nil.
func (r *Result) Task(id string) *Task {
	for task := range r.All() {
		if task.ID == id {
			return task
		}
	}
	return nil
}

// Counts holds how many tasks have each status. Children are not counted.
type Counts map[orchestrator.Status]int

// Counts counts the result's tasks.
func (r *Result) Counts() Counts {
	counts := Counts{}
	for _, task := range r.Tasks {
		counts[task.Status]++
	}
	return counts
}

// Code returns the exit code that the result stands for. A run that never
// finished has failed.
func (r *Result) Code() int {
	if r.ExitCode == nil {
		return orchestrator.ExitFailed
	}
	return *r.ExitCode
}
