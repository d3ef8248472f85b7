// Package reporttest makes up the events of runs, for tests of their views.
package reporttest

import (
	"fmt"
	"testing"
	"time"

	"dsr/internal/journal"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// Hostile is text that would do harm in any view that took it for more than text.
const Hostile = "<img src=x onerror=\"document.title='pwned'\"></script><b>bold</b> ]]> | [link](http://example.com) " +
	"\x1b[2J\x1b]0;title\a\x00\r::error::forged\n::add-mask::x\n ##[error]forged 100%"

// Story is a run's events so far. Each comes a second after the last.
type Story struct {
	Events []orchestrator.Event
	rounds map[string]int
}

// Begin starts a batch of tasks that each have a check.
func Begin(run string, ids ...string) *Story {
	plan := &orchestrator.Plan{Workspace: orchestrator.Worktree}
	for _, id := range ids {
		plan.Tasks = append(plan.Tasks, orchestrator.Task{ID: id, Prompt: "work on " + id, Verify: "make test"})
	}
	s := &Story{rounds: map[string]int{}}
	return s.Add(
		orchestrator.Event{
			Kind: orchestrator.KindStarted,
			Plan: plan,
			Run:  &orchestrator.RunInfo{ID: run, Command: "batch", Dir: "/project"},
		},
	)
}

// Passing is a finished run of so many tasks, which all pass at once.
func Passing(run string, tasks int) *Story {
	ids := make([]string, tasks)
	for i := range ids {
		ids[i] = fmt.Sprint("task-", i+1)
	}
	s := Begin(run, ids...)
	for i, id := range ids {
		s.Try(id, orchestrator.Begin, tiers.All[i%3]).Reply(id, "done").Pass(id)
	}
	return s.Finish(orchestrator.Passed, 0)
}

// Add appends an event.
func (s *Story) Add(e orchestrator.Event) *Story {
	e.V, e.Seq = orchestrator.EventVersion, len(s.Events)+1
	if e.Time.IsZero() {
		e.Time = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
		if len(s.Events) > 0 {
			e.Time = s.Events[len(s.Events)-1].Time.Add(time.Second)
		}
	}
	s.Events = append(s.Events, e)
	return s
}

// Route returns the route that stories give a tier.
func Route(tier tiers.Tier) tiers.Route {
	return tiers.Route{Provider: "lab", Model: string(tier) + "-model", Effort: tiers.High}
}

// Step starts a task's next round.
func (s *Story) Step(id string, action orchestrator.Action) *Story {
	s.rounds[id]++
	return s.Add(
		orchestrator.Event{
			Kind: orchestrator.KindStep,
			Task: id,
			Step: &orchestrator.Step{Task: id, Round: s.rounds[id], Action: action},
		},
	)
}

// Try opens a conversation. With no action it is a child's.
func (s *Story) Try(id string, action orchestrator.Action, tier tiers.Tier) *Story {
	if action != "" {
		s.Step(id, action)
	}
	if action == "" || action == orchestrator.Begin {
		s.Add(orchestrator.Event{
			Kind: orchestrator.KindRouted, Task: id, Score: new(1.5), Tier: tier, Mode: scoring.React,
			Why: []string{"audit +1"}, Text: "help",
			Ladder: []tiers.Rung{{Tier: tier, Routes: []tiers.Route{Route(tier)}}},
		})
	}
	return s.Add(
		orchestrator.Event{
			Kind:  orchestrator.KindAttempt,
			Task:  id,
			Tier:  tier,
			Route: Route(tier),
			Mode:  scoring.Spec,
			Text:  "Be careful.",
		},
	)
}

// Reply answers on the route last asked for. It uses 100 tokens in, 40 of them
// cached, and 10 out, and costs $0.25.
func (s *Story) Reply(id, text string, calls ...orchestrator.Call) *Story {
	i := len(s.Events) - 1
	for s.Events[i].Task != id || s.Events[i].Kind != orchestrator.KindAttempt {
		i--
	}
	return s.Add(orchestrator.Event{
		Kind: orchestrator.KindMessage, Task: id, Route: s.Events[i].Route,
		Message: &orchestrator.Message{Role: orchestrator.Assistant, Text: text, Calls: calls},
		Usage:   &orchestrator.Usage{InputTokens: 100, CachedTokens: 40, OutputTokens: 10, CostUSD: 0.25},
	})
}

// Outcome ends a round.
func (s *Story) Outcome(id string, outcome orchestrator.Outcome) *Story {
	return s.Add(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: id, Outcome: &outcome})
}

// Done ends a task.
func (s *Story) Done(id string, status orchestrator.Status, failure *orchestrator.Failure) *Story {
	return s.Add(orchestrator.Event{Kind: orchestrator.KindDone, Task: id, Status: status, Failure: failure})
}

// Pass ends a task that passed its check.
func (s *Story) Pass(id string) *Story {
	return s.Outcome(id, orchestrator.Outcome{Verified: true, Answer: "done"}).Done(id, orchestrator.Passed, nil)
}

// Fail ends a task that failed.
func (s *Story) Fail(id string, failure orchestrator.Failure) *Story {
	return s.Outcome(id, orchestrator.Outcome{Failure: &failure}).Done(id, orchestrator.Failed, &failure)
}

// Finish ends the run.
func (s *Story) Finish(status orchestrator.Status, code int) *Story {
	return s.Add(orchestrator.Event{Kind: orchestrator.KindFinished, Status: status, ExitCode: &code})
}

// Mixed is a failed run in which one task climbs and passes, one fails and two are skipped.
func Mixed() *Story {
	failure := orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "make test failed", Output: "FAIL"}
	needs := orchestrator.Failf(orchestrator.CauseNeeds, "needs 迁移")
	s := Begin("r", "auth", "迁移", "docs", "more")
	s.Try("auth", orchestrator.Begin, tiers.Easy).
		Reply("auth", "").
		Outcome("auth", orchestrator.Outcome{Failure: &failure})
	s.Try("auth", orchestrator.Escalate, tiers.Hard).Reply("auth", "").Pass("auth")
	s.Try("迁移", orchestrator.Begin, tiers.Medium).Reply("迁移", "").Fail("迁移", failure)
	s.Done("docs", orchestrator.Skipped, needs).Done("more", orchestrator.Skipped, needs)
	return s.Finish(orchestrator.Failed, 1)
}

// Nasty is a failed run with [Hostile] wherever a model or a command can put text.
func Nasty(run string) *Story {
	failure := &orchestrator.Failure{Cause: orchestrator.CauseGaveUp, Message: Hostile, Output: Hostile}
	s := Begin(
		run,
		"a",
	).Try("a", orchestrator.Begin, tiers.Easy).
		Reply("a", Hostile, orchestrator.Call{ID: "1", Name: Hostile, Arguments: Hostile})
	for _, kind := range []orchestrator.Kind{
		orchestrator.KindCall, orchestrator.KindRefused, orchestrator.KindNotice, orchestrator.KindWarning,
	} {
		s.Add(orchestrator.Event{Kind: kind, Task: "a", Name: Hostile, Text: Hostile})
	}
	s.Add(
		orchestrator.Event{
			Kind:    orchestrator.KindMessage,
			Task:    "a",
			Message: &orchestrator.Message{Role: orchestrator.Tool, CallID: "1", Text: Hostile, Failed: true},
		},
	)
	s.Outcome("a", orchestrator.Outcome{Failure: failure, Answer: Hostile, Files: []string{Hostile}})
	return s.Done("a", orchestrator.Failed, failure).Finish(orchestrator.Failed, 1)
}

// Tell gives each event to apply.
func (s *Story) Tell(apply func(orchestrator.Event)) {
	for _, e := range s.Events {
		apply(e)
	}
}

// Save writes the events that the run's journal does not hold yet.
func (s *Story) Save(t testing.TB, stateDir string) journal.Run {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	run, err := journal.Store{Dir: stateDir}.Create(s.Events[0].Run.ID)
	check(err)
	held := 0
	w, err := run.Open(func(orchestrator.Event) { held++ })
	check(err)
	for _, e := range s.Events[held:] {
		w.Relay(e)
	}
	check(w.Err())
	check(w.Close())
	return run
}
