package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// maxMessage is the most bytes of a follow-up, which goes on a command line.
const maxMessage = 64 << 10

// Command runs dsr with some arguments, and returns what it printed. Its error has the exit code, if there is one.
type Command func(ctx context.Context, args ...string) (stdout, stderr string, err error)

// action is what a user asks of a task.
type action struct {
	// Verb is "apply", "drop" or "change". A change has a Message.
	Verb    string `json:"verb"`
	Task    string `json:"task"`
	Message string `json:"message"`
}

// actionState is how an action stands.
type actionState struct {
	action
	// Number tells one action from the next.
	Number int                 `json:"number"`
	Run    string              `json:"run"`
	Status orchestrator.Status `json:"status"`
	// Output is the files that an apply wrote, or why an action failed.
	Output string `json:"output"`
}

// actions lets one action run at a time, so that each knows what is left of the budget.
type actions struct {
	mu    sync.Mutex
	last  actionState
	spent float64
	// running waits for the action under way, which outlasts the request that began it.
	running sync.WaitGroup
}

func (a *actions) state() (last actionState, spent float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.last, a.spent
}

// allowance returns the most that a change to a run may spend, or nil if there is no limit.
// Spent is what the page's earlier changes have cost.
func (s *Server) allowance(result *report.Result, spent float64) *float64 {
	var limits []float64
	if s.Budget > 0 {
		limits = append(limits, s.Budget-spent)
	}
	if result.Budget > 0 {
		limits = append(limits, result.Budget-result.Usage.CostUSD)
	}
	if len(limits) == 0 {
		return nil
	}
	return new(max(slices.Min(limits), 0))
}

// act starts the command that does what the page asks. The run's view tells how it ends.
func (s *Server) act(r *http.Request) (actionState, error) {
	asked, err := readJSON[action](r)
	if err != nil {
		return actionState{}, err
	}
	run, err := s.find(r)
	if err != nil {
		return actionState{}, err
	}
	a := &s.actions
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.last.Status == report.Running {
		return actionState{}, fmt.Errorf("wait for the page to finish with task %s", a.last.Task)
	}
	before, err := report.Load(run)
	if err != nil {
		return actionState{}, err
	}
	args, err := asked.arguments(before, s.allowance(before, a.spent))
	if err != nil {
		return actionState{}, err
	}
	a.last = actionState{action: asked, Number: a.last.Number + 1, Run: run.ID, Status: report.Running}
	a.running.Go(func() { s.perform(asked, args, run, before) })
	return a.last, nil
}

// arguments returns the command line of an action.
func (a action) arguments(run *report.Result, allowance *float64) ([]string, error) {
	message := strings.TrimSpace(a.Message)
	switch {
	case !slices.ContainsFunc(run.Tasks, func(task *report.Task) bool { return task.ID == a.Task }):
		return nil, fmt.Errorf("run %s has no task %q", run.Run, a.Task)
	case a.Verb == "apply" || a.Verb == "drop":
		return []string{a.Verb, run.Run, "--task=" + a.Task}, nil
	case a.Verb != "change":
		return nil, fmt.Errorf("the page can't %q a task", a.Verb)
	case message == "":
		return nil, errors.New("say what should change")
	case len(message) > maxMessage:
		return nil, fmt.Errorf("the message is longer than the limit of %d KiB", maxMessage>>10)
	}
	args := []string{"resume", run.Run, "--task=" + a.Task, "--message=" + message}
	if allowance == nil {
		return args, nil
	}
	if *allowance == 0 {
		return nil, fault.Errorf("the budget is spent").WithHint("use dsr resume with a higher --budget")
	}
	// The flag caps the whole run, with what that has spent already.
	budget := strconv.FormatFloat(run.Usage.CostUSD+*allowance, 'f', -1, 64)
	return append(args, "--budget="+budget), nil
}

// perform runs an action's command, and records its end and its cost.
func (s *Server) perform(asked action, args []string, run journal.Run, before *report.Result) {
	stdout, stderr, err := s.Command(s.serving, args...)
	after, loadErr := report.Load(run)
	if loadErr != nil {
		after = before
	}
	// A resume also exits with 1 when only other tasks have failed. Then the run has no cause of its own.
	resumed := len(after.Pauses) > len(before.Pauses)
	if asked.Verb == "change" && resumed && after.Cause == "" && after.Task(asked.Task).Status == orchestrator.Passed {
		err = nil
	}
	status, output := orchestrator.Passed, ""
	switch {
	case err != nil && strings.TrimSpace(stderr) == "":
		status, output = orchestrator.Failed, err.Error()
	case err != nil:
		status, output = orchestrator.Failed, stderr
	case asked.Verb == "apply":
		output = stdout
	}
	const outputLimit = 8 << 10
	output = text.Clip(s.Masker(before.Dir).Mask(strings.TrimSpace(output)), outputLimit)

	a := &s.actions
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last.Status, a.last.Output = status, output
	a.spent += after.Usage.CostUSD - before.Usage.CostUSD
}
