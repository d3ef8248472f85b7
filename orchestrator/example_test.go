package orchestrator_test

import (
	"context"
	"fmt"

	"dsr/orchestrator"
)

// timid fails each task's check until it has the second rung of the ladder.
type timid struct{ orchestrator.Executor }

func (timid) Work(_ context.Context, step orchestrator.Step) orchestrator.Outcome {
	if step.Task == "auth" && step.Rung == 0 {
		return orchestrator.Outcome{Rungs: 2, Failure: orchestrator.Failf(orchestrator.CauseCheck, "tests fail")}
	}
	return orchestrator.Outcome{Verified: true}
}

func Example() {
	plan := orchestrator.Plan{Workspace: orchestrator.Shared, Tasks: []orchestrator.Task{
		{ID: "docs", Prompt: "document auth", Needs: []string{"auth"}},
		{ID: "auth", Prompt: "refactor auth", Repairs: 1, Escalate: true},
	}}
	if err := plan.Validate(); err != nil {
		panic(err)
	}
	state := orchestrator.NewState(plan)
	orchestrator.Run(context.Background(), state, timid{}, 8, func(e orchestrator.Event) {
		if e.Kind == orchestrator.KindStep {
			fmt.Println(e.Task, e.Step.Action)
		}
	})
	fmt.Println(state.Result())
	// Output:
	// auth begin
	// auth repair
	// auth escalate
	// docs begin
	// passed 0
}
