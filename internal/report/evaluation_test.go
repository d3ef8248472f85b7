package report

import (
	"fmt"
	"testing"

	"dsr/internal/ladder"
	"dsr/orchestrator"
)

func TestOneRoutesCaughtFailuresVouchForNoOther(t *testing.T) {
	var result Result
	add := func(task int, route string, cost float64, resolved bool, cause orchestrator.Cause) {
		trial := &Task{Trial: &Trial{Task: fmt.Sprint(task), Route: route, Resolved: &resolved}}
		trial.Status, trial.Cause, trial.Usage.CostUSD = orchestrator.Passed, cause, cost
		if cause != "" {
			trial.Status = orchestrator.Failed
		}
		result.Tasks = append(result.Tasks, trial)
	}
	for i := range 100 {
		add(i, "large", 1, true, "")
		add(i, "subtle", 0.1, i >= 8, "")
		add(i, "broken", 0.2, false, orchestrator.CauseCheck)
	}
	if e := result.evaluate(); e.Finding == ladder.Saves {
		t.Errorf("%v is proposed, though nothing caught the first route's mistakes", e.Rungs)
	}
	for _, task := range result.Tasks {
		task.Trial.Catch = new(0.9)
	}
	if e := result.evaluate(); e.Finding != ladder.Saves {
		t.Errorf("at the catch rate that the user gave, the finding is %s", e.Finding)
	}
}
