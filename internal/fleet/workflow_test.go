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

// newEnvironment returns one whose clock skips.
func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	return suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
}

func firstPage(t *testing.T, budget float64, tasks []orchestrator.Task) page {
	first, err := Submission{
		Info: orchestrator.RunInfo{Budget: budget}, Plan: orchestrator.Plan{Workspace: orchestrator.Worktree, Tasks: tasks},
		Concurrency: 1, LostAfter: time.Minute,
	}.firstPage()
	ok(t, err)
	return first
}

// simulate runs a workflow that needs one execution, and returns its orders.
func simulate(t *testing.T, budget float64, tasks []orchestrator.Task, do func(order) (receipt, error)) []order {
	env := newEnvironment()
	orders := execute(env, firstPage(t, budget, tasks), do)
	ok(t, env.GetWorkflowError())
	return orders
}

// execute runs one execution, and returns the orders of its steps and merges.
func execute(env *testsuite.TestWorkflowEnvironment, p page, do func(order) (receipt, error)) (orders []order) {
	var mu sync.Mutex
	env.RegisterActivityWithOptions(func(_ context.Context, o order) (receipt, error) {
		if o.admits() {
			return receipt{}, nil
		}
		mu.Lock()
		defer mu.Unlock()
		orders = append(orders, o)
		return do(o)
	}, activity.RegisterOptions{Name: turnName})
	env.ExecuteWorkflow(drive, p)
	return orders
}

// The search for what broke a large group takes many merges, and no round between them.
func TestAFullExecutionLeavesItsMergesToTheNext(t *testing.T) {
	do := func(o order) (receipt, error) {
		return receipt{Record: "record", ending: ending{Outcome: &orchestrator.Outcome{Work: "work"}, Merged: &orchestrator.Merged{Tip: "tip"}}}, nil
	}
	env := newEnvironment()
	env.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, _ converter.EncodedValues) {
		if info.TaskQueue != mergeQueue("default-test-taskqueue") {
			env.SetCurrentHistoryLength(pageEvents + 1)
		}
	})
	orders := execute(env, firstPage(t, 0, []orchestrator.Task{{ID: "task"}}), do)
	next, continues := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !continues || len(orders) != 1 {
		t.Fatalf("it gave %d orders, and ended with %v", len(orders), env.GetWorkflowError())
	}
	var p page
	ok(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &p))
	env = newEnvironment()
	if orders = execute(env, p, do); len(orders) != 1 || orders[0].Merge == nil || env.GetWorkflowError() != nil {
		t.Errorf("the next gave %+v, and ended with %v", orders, env.GetWorkflowError())
	}
}

func TestATaskThatBreaksEveryWorkerFailsAlone(t *testing.T) {
	tasks := []orchestrator.Task{{ID: "poison"}, {ID: "after", Needs: []string{"poison"}}, {ID: "other"}}
	orders := simulate(t, 100, tasks, func(o order) (receipt, error) {
		if o.Step.Task == "0" {
			return receipt{}, temporal.NewApplicationError("broken", "", tally{Usage: orchestrator.Usage{CostUSD: 1}, Reserved: 2})
		}
		return receipt{Record: "record", ending: ending{Outcome: new(orchestrator.Outcome)}}, nil
	})
	if last := orders[len(orders)-1]; len(orders) != maxTries+1 || last.Step.Task != "2" || last.Grant.Amount != 100-3*maxTries {
		t.Errorf("%d orders, and the last is %+v for task %s", len(orders), last, last.Step.Task)
	}
}

func TestALostTryIsChargedOnceAndToItsTask(t *testing.T) {
	failed := &orchestrator.Outcome{Failure: &orchestrator.Failure{Cause: orchestrator.CauseCheck}}
	orders := simulate(t, 100, []orchestrator.Task{{ID: "task", Repairs: 1}}, func(o order) (receipt, error) {
		if try := len(o.Tries); o.Step.Round == 1 && try < 2 {
			return receipt{}, temporal.NewApplicationError("lost", "", tally{Usage: orchestrator.Usage{CostUSD: float64(10 * (try + 1))}})
		}
		// The second try had pushed its record, which shows what that try spent.
		return receipt{Record: "record", ending: ending{Author: 1, Outcome: failed}}, nil
	})
	var granted []float64
	for _, o := range orders {
		granted = append(granted, o.Grant.Amount)
	}
	if repair := orders[len(orders)-1]; !slices.Equal(granted, []float64{100, 90, 70, 70}) || repair.Trail != (trail{Record: "record", Lost: 10}) {
		t.Errorf("granted %v, and the repair has %+v", granted, repair.Trail)
	}
}
