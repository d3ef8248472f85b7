package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
)

func TestChangesShareTheBudget(t *testing.T) {
	options := serve(t, "").Options
	story := reporttest.Passing("r", 2) // It has cost $0.50.
	story.Save(t, options.StateDir)
	var budgets []string
	proceed := make(chan struct{}, 1)
	options.Budget = 0.5
	options.Command = func(_ context.Context, args ...string) (string, string, error) {
		<-proceed
		budgets = append(budgets, args[len(args)-1])
		story.Add(orchestrator.Event{Kind: orchestrator.KindFollowUp, Task: "task-1"})
		story.Reply("task-1", "done").Pass("task-1").Finish(orchestrator.Passed, 0).Save(t, options.StateDir)
		return "", "", nil
	}
	s := start(t, options)
	expect := func(want int, verb, task, message string) {
		t.Helper()
		body := fmt.Sprintf(`{"verb": %q, "task": %q, "message": %q}`, verb, task, message)
		status, answer := s.ask(t, "/api/runs/r/actions", body)
		if status != want {
			t.Fatalf("%s: got %d %s", body, status, answer)
		}
	}
	const refused = http.StatusUnprocessableEntity
	expect(refused, "clean", "task-1", "more")
	expect(refused, "change", "task-1", " ")
	expect(refused, "drop", "task-1,task-2", "")
	for range 2 {
		expect(http.StatusOK, "change", "task-1", "more")
		expect(refused, "change", "task-2", "meanwhile")
		proceed <- struct{}{}
		s.actions.running.Wait()
	}
	expect(refused, "change", "task-1", "beyond the budget")
	if !slices.Equal(budgets, []string{"--budget=1", "--budget=1"}) {
		t.Errorf("the changes ran with %v", budgets)
	}
}

func TestAChangeFailsOnlyByItsOwnDoing(t *testing.T) {
	broken := orchestrator.Failf(orchestrator.CauseMerged, "the check of task-2 fails")
	for want, runFailure := range map[orchestrator.Status]*orchestrator.Failure{
		orchestrator.Passed: nil, // Only other tasks have failed.
		orchestrator.Failed: broken,
	} {
		options := serve(t, "").Options
		story := reporttest.Passing("r", 2)
		story.Save(t, options.StateDir)
		options.Command = func(context.Context, ...string) (string, string, error) {
			story.Add(orchestrator.Event{Kind: orchestrator.KindResumed})
			story.Add(orchestrator.Event{Kind: orchestrator.KindFollowUp, Task: "task-1"})
			story.Reply("task-1", "done").Pass("task-1").Add(orchestrator.Event{
				Kind: orchestrator.KindFinished, Status: orchestrator.Failed, ExitCode: new(1), Failure: runFailure,
			}).Save(t, options.StateDir)
			return "", "", errors.New("exit status 1")
		}
		s := start(t, options)
		s.ask(t, "/api/runs/r/actions", `{"verb": "change", "task": "task-1", "message": "more"}`)
		s.actions.running.Wait()
		if got := s.actions.last.Status; got != want {
			t.Errorf("with the run's failure %v, the change is %s, not %s", runFailure, got, want)
		}
	}
}
