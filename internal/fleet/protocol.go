// Package fleet runs a batch on many machines, as a Temporal workflow.
//
// A [Submitter] pushes a run's files and plan to a git remote, starts the workflow
// and keeps the run's journal. The workflow drives an [orchestrator.State], and
// each [Worker] does single rounds and merges with a [run.Remote].
//
// The workflow hands out an [assignment] for each of them, and every try at one is
// a Temporal activity. Temporal sees numbers and hashes: a task is known there by
// its place in the plan. Whatever a person or a model wrote travels through git, as
// a [record].
package fleet

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"time"

	"dsr/orchestrator"
)

// The limits of a run, which keep it within Temporal's: 2 MB for a payload, and
// 2,000 pending activities.
const (
	MaxTasks       = 10_000
	MaxConcurrency = 1_500
	maxFirstState  = 384 << 10
	// maxConflictFiles is how many of a conflict's files the workflow gets to see.
	maxConflictFiles = 8
)

// The names carry the version of the formats in this file, and of the scheduler's rules.
const (
	workflowName    = "dsr.batch.v2"
	assignmentName  = "dsr.assignment.v2"
	consolidateName = "dsr.consolidate.v2"
)

// mergeQueue names the queue of the assignments that are not a task's round, so that none
// of them waits behind agents.
func mergeQueue(queue string) string { return queue + ":merge" }

// runRef names a run, and the commit that holds its [manifest].
type runRef struct {
	Run      string `json:"run"`
	Manifest string `json:"brief"`
}

// workflowInput is all of a run that goes from one execution to the next.
type workflowInput struct {
	runRef
	Tasks      int           `json:"tasks"`
	Candidates int           `json:"candidates,omitempty"`
	Limit      int           `json:"limit"`
	LostAfter  time.Duration `json:"lostAfter"`

	State        []byte                 `json:"state"`
	Budget       budget                 `json:"budget,omitzero"`
	Assignments  int                    `json:"turns,omitempty"` // so far
	Waiting      []*assignment          `json:"waiting,omitempty"`
	Past         map[string]taskRecords `json:"trails,omitempty"`
	LooseRecords map[int]string         `json:"unsealed,omitempty"` // records by assignment
}

// taskRecords names the records from which a worker reads a task's past.
type taskRecords struct {
	// Record is that of its latest assignment, and Conflict that of the merge that refused it.
	Record   string `json:"record,omitempty"`
	Conflict string `json:"clash,omitempty"`
	// Lost is what tries that left no record may have spent.
	Lost float64 `json:"lost,omitempty"`
}

// assignment is a step or a merge, or the rest of one that paused, and ends in one record. With
// neither, it asks a worker whether it takes the run.
type assignment struct {
	Number int                 `json:"number"`
	Step   *orchestrator.Step  `json:"step,omitempty"`
	Merge  *orchestrator.Merge `json:"merge,omitempty"`
	// Part says that the merge is there only for some of the checks of a larger one.
	Part bool `json:"part,omitempty"`
	// Candidates holds the last record of each of a task's candidates, for the step that chooses among them.
	Candidates []string `json:"candidates,omitempty"`
	// Want is the least allowance with which it can go on.
	Want float64 `json:"want,omitempty"`
	// Tries holds what each try so far has used.
	Tries []spending `json:"tries,omitempty"`
}

// activityInput is the input of one try at an assignment.
type activityInput struct {
	runRef
	assignment
	Past taskRecords `json:"trail,omitzero"`
	// Owner is the past of a candidate's task.
	Owner taskRecords `json:"owner,omitzero"`
	// Needs holds the last record of each task that the step's task needs.
	Needs     []string  `json:"needs,omitempty"`
	Allowance allowance `json:"grant,omitzero"`
}

// spending is what a try has used. Heartbeats carry it, ahead of each request.
type spending struct {
	Usage orchestrator.Usage `json:"usage"`
	// Reserved is the most that the requests under way can cost.
	Reserved float64 `json:"reserved,omitempty"`
}

func (t spending) maxCost() float64 { return t.Usage.CostUSD + t.Reserved }

// activityResult is what the workflow needs of an assignment's record.
type activityResult struct {
	Record string `json:"record,omitempty"`
	result
	// Spending is that of the try that returned this, which may not be the author.
	Spending spending `json:"tally,omitzero"`
}

// result is how an assignment ended.
type result struct {
	// Author is the try that made the record, from 0.
	Author  int                   `json:"author,omitempty"`
	Outcome *orchestrator.Outcome `json:"outcome,omitempty"`
	Merged  *orchestrator.Merged  `json:"merged,omitempty"`
	// Paused says that the step or merge goes on in another assignment: its worker was
	// told to stop, or its next request may cost Want, which is more than it had.
	Paused bool    `json:"paused,omitempty"`
	Want   float64 `json:"want,omitempty"`
}

// consolidation is the input of the activity that puts many records under one ref.
type consolidation struct {
	runRef
	Records map[int]string `json:"records"`
}

// entry is a line of the log that the workflow writes in its history. It holds
// what the scheduler was fed, in order, so that the submitter can replay that.
type entry struct {
	Kind   entryKind `json:"kind"`
	Time   time.Time `json:"time"`
	Task   string    `json:"task,omitempty"` // empty for a merge
	Record string    `json:"record,omitempty"`
	// Wasted is what was used by tries that the record does not show.
	Wasted orchestrator.Usage `json:"wasted,omitzero"`
	// Unanswered is the most that their last requests can have cost besides.
	Unanswered float64 `json:"unanswered,omitempty"`
	Error      string  `json:"error,omitempty"`
	// Full says that the execution has no room for another merge.
	Full bool `json:"full,omitempty"`
}

type entryKind string

const (
	admitted  entryKind = "admitted"  // unless it has an Error, or the Record of a refusal
	continued entryKind = "continued" // a new execution has room again
	retried   entryKind = "retried"   // a try was lost: Error
	paused    entryKind = "paused"    // an assignment ended, but not its step or merge
	ended     entryKind = "ended"     // without a Record, by its Error or because the run stopped
	stopped   entryKind = "stopped"
	// aborted is the reader's own last entry for a workflow that was ended by force: Error.
	aborted entryKind = "aborted"
)

func cancellation() *orchestrator.Failure {
	return orchestrator.Failf(orchestrator.CauseInterrupted, "the run was cancelled")
}

// unfinished returns why a step or a merge ends that has no record to end it.
func unfinished(state *orchestrator.State, lastError string) *orchestrator.Failure {
	if lastError == "" {
		return state.Stopped()
	}
	return orchestrator.Failf(orchestrator.CauseInternal, "no worker could do it: %s", lastError)
}

// taskIndex turns the ids of a plan's tasks into their numbers, and back. The candidates of task 3 are 3/c1 and so on.
type taskIndex struct {
	tasks   map[string]*orchestrator.Task
	numbers map[string]string
}

func newTaskIndex(plan orchestrator.Plan) taskIndex {
	r := taskIndex{map[string]*orchestrator.Task{}, map[string]string{}}
	add := func(number string, task *orchestrator.Task) { r.tasks[number], r.numbers[task.ID] = task, number }
	for i, task := range plan.Tasks {
		add(strconv.Itoa(i), &plan.Tasks[i])
		for j, candidate := range task.Entrants() {
			add(orchestrator.CandidateID(strconv.Itoa(i), j+1), &candidate)
		}
	}
	return r
}

func (r taskIndex) task(number string) (*orchestrator.Task, error) {
	if r.tasks[number] == nil {
		return nil, fmt.Errorf("the plan has no task number %.20q", number)
	}
	return r.tasks[number], nil
}

// ids returns the ids of the tasks with some numbers.
func (r taskIndex) ids(numbers []string) ([]string, error) {
	ids := slices.Clone(numbers)
	for i, number := range numbers {
		task, err := r.task(number)
		if err != nil {
			return nil, err
		}
		ids[i] = task.ID
	}
	return ids, nil
}

// stripPlan returns a plan with no text in it, which is scheduled just as the whole one is.
func stripPlan(plan orchestrator.Plan) orchestrator.Plan {
	numbers, checks := newTaskIndex(plan).numbers, map[orchestrator.Check]string{}
	plan.Tasks = append([]orchestrator.Task{}, plan.Tasks...)
	for i, task := range plan.Tasks {
		stripped := orchestrator.Task{ID: numbers[task.ID], Repairs: task.Repairs, Escalate: task.Escalate,
			ReadOnly: task.ReadOnly, Candidates: task.Candidates}
		if task.Verify != "" && checks[task.Check()] == "" {
			checks[task.Check()] = stripped.ID
		}
		stripped.Verify = checks[task.Check()]
		for _, need := range task.Needs {
			stripped.Needs = append(stripped.Needs, numbers[need])
		}
		plan.Tasks[i] = stripped
	}
	return plan
}

// strip returns a result without its messages, answers and names of files.
func (r taskIndex) strip(e result) result {
	if o := e.Outcome; o != nil {
		e.Outcome = &orchestrator.Outcome{Failure: stripFailure(o.Failure), Rungs: o.Rungs, Work: o.Work}
		e.Outcome.Verified = o.Verified
		e.Outcome.Evidence, e.Outcome.Outdated = o.Evidence, o.Outdated
	}
	if m := e.Merged; m != nil {
		e.Merged = &orchestrator.Merged{Tip: m.Tip, Failure: stripFailure(m.Failure)}
		if m.Failure != nil {
			e.Merged.Failure.Check = r.numbers[m.Failure.Check]
		}
		e.Merged.Conflicts = map[string]*orchestrator.Failure{}
		for id, conflict := range m.Conflicts {
			e.Merged.Conflicts[r.numbers[id]] = stripFailure(conflict)
		}
	}
	return e
}

func stripFailure(failure *orchestrator.Failure) *orchestrator.Failure {
	if failure == nil {
		return nil
	}
	stripped := &orchestrator.Failure{Cause: failure.Cause, AsOnBase: failure.AsOnBase}
	if failure.Cause == orchestrator.CauseConflict {
		for _, file := range failure.Files {
			sum := sha256.Sum256([]byte(file))
			stripped.Files = append(stripped.Files, base64.RawStdEncoding.EncodeToString(sum[:7]))
		}
	}
	return stripped
}
