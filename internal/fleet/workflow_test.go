package fleet

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"dsr/orchestrator"
)

// fakeTry stands in for a worker.
type fakeTry func(activityInput) (activityResult, error)

// newEnvironment returns one whose clock skips.
func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	return suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
}

func firstInput(t *testing.T, budget float64, tasks []orchestrator.Task) workflowInput {
	first, err := Submission{
		Info: orchestrator.RunInfo{Budget: budget}, Plan: orchestrator.Plan{Workspace: orchestrator.Worktree, Tasks: tasks},
		Concurrency: 1, LostAfter: time.Minute,
	}.firstInput()
	ok(t, err)
	return first
}

// simulate runs a workflow that needs one execution, and returns its inputs.
func simulate(t *testing.T, budget float64, tasks []orchestrator.Task, do fakeTry) []activityInput {
	env := newEnvironment()
	inputs := execute(env, firstInput(t, budget, tasks), do)
	ok(t, env.GetWorkflowError())
	return inputs
}

// execute runs one execution, and returns the inputs of its steps and merges.
func execute(env *testsuite.TestWorkflowEnvironment, p workflowInput, do fakeTry) (inputs []activityInput) {
	var mu sync.Mutex
	env.RegisterActivityWithOptions(func(_ context.Context, o activityInput) (activityResult, error) {
		if o.isAdmission() {
			return activityResult{}, nil
		}
		mu.Lock()
		defer mu.Unlock()
		inputs = append(inputs, o)
		return do(o)
	}, activity.RegisterOptions{Name: assignmentName})
	env.ExecuteWorkflow(drive, p)
	return inputs
}

// The search for what broke a large group takes many merges, and no round between them.
func TestAFullExecutionLeavesItsMergesToTheNext(t *testing.T) {
	do := func(o activityInput) (activityResult, error) {
		return activityResult{Record: "record",
			result: result{Outcome: &orchestrator.Outcome{Work: "work"}, Merged: &orchestrator.Merged{Tip: "tip"}}}, nil
	}
	env := newEnvironment()
	env.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, _ converter.EncodedValues) {
		if info.TaskQueue != mergeQueue("default-test-taskqueue") {
			env.SetCurrentHistoryLength(maxEvents + 1)
		}
	})
	inputs := execute(env, firstInput(t, 0, []orchestrator.Task{{ID: "task"}}), do)
	next, continues := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !continues || len(inputs) != 1 {
		t.Fatalf("it gave %d inputs, and ended with %v", len(inputs), env.GetWorkflowError())
	}
	var p workflowInput
	ok(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &p))
	env = newEnvironment()
	inputs = execute(env, p, do)
	if len(inputs) != 1 || inputs[0].Merge == nil || env.GetWorkflowError() != nil {
		t.Errorf("the next gave %+v, and ended with %v", inputs, env.GetWorkflowError())
	}
}

func TestATaskThatBreaksEveryWorkerFailsAlone(t *testing.T) {
	tasks := []orchestrator.Task{{ID: "poison"}, {ID: "after", Needs: []string{"poison"}}, {ID: "other"}}
	inputs := simulate(t, 100, tasks, func(o activityInput) (activityResult, error) {
		if o.Step.Task == "0" {
			return activityResult{},
				temporal.NewApplicationError("broken", "", spending{Usage: orchestrator.Usage{CostUSD: 1}, Reserved: 2})
		}
		return activityResult{Record: "record", result: result{Outcome: new(orchestrator.Outcome)}}, nil
	})
	if last := inputs[len(inputs)-1]; len(inputs) != maxTries+1 || last.Step.Task != "2" ||
		last.Allowance.Amount != 100-3*maxTries {
		t.Errorf("%d inputs, and the last is %+v for task %s", len(inputs), last, last.Step.Task)
	}
}

func TestALostTryIsChargedOnceAndToItsTask(t *testing.T) {
	failed := &orchestrator.Outcome{Failure: &orchestrator.Failure{Cause: orchestrator.CauseCheck}}
	inputs := simulate(t, 100, []orchestrator.Task{{ID: "task", Repairs: 1}},
		func(o activityInput) (activityResult, error) {
			if try := len(o.Tries); o.Step.Round == 1 && try < 2 {
				return activityResult{},
					temporal.NewApplicationError("lost", "", spending{Usage: orchestrator.Usage{CostUSD: float64(10 * (try + 1))}})
			}
			// The second try had pushed its record, which shows what that try spent.
			return activityResult{Record: "record", result: result{Author: 1, Outcome: failed}}, nil
		})
	var granted []float64
	for _, o := range inputs {
		granted = append(granted, o.Allowance.Amount)
	}
	if repair := inputs[len(inputs)-1]; !slices.Equal(granted, []float64{100, 90, 70, 70}) ||
		repair.Past != (taskRecords{Record: "record", Lost: 10}) {
		t.Errorf("granted %v, and the repair has %+v", granted, repair.Past)
	}
}
