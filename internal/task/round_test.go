package task

import (
	"context"
	"slices"
	"strings"
	"testing"

	"dsr/internal/config"
	"dsr/internal/gate"
	"dsr/internal/journal"
	"dsr/internal/profile"
	"dsr/internal/sandbox"
	"dsr/internal/worker"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/scoring"
)

// fakePlace is a workspace, and its one site.
type fakePlace struct {
	workspace.Workspace
	workspace.Site
	open  func() (*sandbox.Cell, error)
	files []string
	left  int
}

func (p *fakePlace) Enter(context.Context, orchestrator.Task, orchestrator.Step) (workspace.Site, error) {
	return p, nil
}
func (p *fakePlace) Leave(string)                       { p.left++ }
func (p *fakePlace) EarlierWork() workspace.EarlierWork { return workspace.Absent }
func (p *fakePlace) OpenCell() (*sandbox.Cell, error)   { return p.open() }
func (p *fakePlace) WrittenBy(string) []string          { return nil }

func (p *fakePlace) Collect(context.Context) (workspace.Change, error) {
	if p.files == nil {
		return workspace.Change{}, nil
	}
	return workspace.Change{From: "base", Work: "work", Files: p.files, Ref: "refs/work"}, nil
}

// reply is what a fake agent does when it is asked for an answer.
type reply func(worker.Assignment) (string, error)

// fakeWorker plays replies in order, whichever agent is asked.
type fakeWorker struct {
	replies []reply
	told    []string
}

type fakeSession struct {
	worker   *fakeWorker
	assigned worker.Assignment
}

func (w *fakeWorker) Open(_ context.Context, a worker.Assignment) (worker.Session, error) {
	if len(a.Past) == 0 {
		a.Record(orchestrator.Event{Kind: orchestrator.KindAttempt})
	}
	return fakeSession{w, a}, nil
}

func (s fakeSession) Tell(m worker.Message) error {
	text := m.Words + strings.Join(m.Notes, "")
	s.worker.told = append(s.worker.told, text)
	message := &orchestrator.Message{Role: orchestrator.User, Text: text}
	s.assigned.Record(orchestrator.Event{Kind: orchestrator.KindMessage, Message: message})
	return nil
}

func (s fakeSession) Answer(context.Context) (string, error) {
	next := s.worker.replies[0]
	s.worker.replies = s.worker.replies[1:]
	return next(s.assigned)
}

func (fakeSession) Close() error { return nil }

func says(text string) reply { return func(worker.Assignment) (string, error) { return text, nil } }

// calls has an agent call the last of the tools that it was given.
func calls(arguments string) reply {
	return func(a worker.Assignment) (string, error) {
		result := a.Tools[len(a.Tools)-1].Run(context.Background(), []byte(arguments))
		return result.Answer, result.Err
	}
}

type gateFunc func(*gate.Work) error

func (f gateFunc) Judge(_ context.Context, work *gate.Work) error { return f(work) }

// rig is a runner of one task, with a fake behind each seam.
type rig struct {
	runner *Runner
	place  *fakePlace
	worker *fakeWorker
	rounds int
}

func newRig(t *testing.T, task orchestrator.Task, gates ...gate.Gate) *rig {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	loaded, err := config.Load(config.Options{Dir: dir})
	check(t, err)
	project, err := profile.LoadProject(dir, dir, dir)
	check(t, err)
	box, err := sandbox.New(sandbox.Options{Off: true})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	settings := profile.Settings{Config: loaded, Project: project, Scorer: scoring.New(scoring.Options{})}

	r := &rig{worker: new(fakeWorker)}
	r.place = &fakePlace{open: func() (*sandbox.Cell, error) { return box.Open(sandbox.Area{Dir: dir, Root: dir}) }}
	history := new(History)
	task.ID, task.Prompt = "a", "fix it"
	r.runner = &Runner{
		Workspace: r.place, Worker: r.worker, Gates: gates, Journal: &journal.Writer{Fold: history.Apply},
		Tasks: map[string]*orchestrator.Task{"a": &task}, History: history, WarnOnce: func(string) {},
		Settings:   func() profile.Settings { return settings },
		SettingsAt: func(_ context.Context, s profile.Settings, _ string) (profile.Settings, error) { return s, nil },
	}
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) writes(file string) reply {
	return func(worker.Assignment) (string, error) {
		r.place.files = append(r.place.files, file)
		return "Trust me.", nil
	}
}

// play does the task's next round, in which agents must give exactly some replies.
func (r *rig) play(t *testing.T, action orchestrator.Action, replies ...reply) orchestrator.Outcome {
	t.Helper()
	r.rounds++
	r.worker.replies = replies
	step := orchestrator.Step{Task: "a", Round: r.rounds, Action: action}
	r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindStep, Task: "a", Step: &step})
	outcome := r.runner.Work(t.Context(), step)
	r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: "a", Outcome: &outcome})
	if len(r.worker.replies) > 0 {
		t.Errorf("%d replies were not asked for", len(r.worker.replies))
	}
	return outcome
}

func wantCause(t *testing.T, outcome orchestrator.Outcome, want orchestrator.Cause) {
	t.Helper()
	if failure := outcome.Failure; failure == nil && want != "" || failure != nil && failure.Cause != want {
		t.Fatalf("got the failure %+v, want the cause %q", failure, want)
	}
}

func TestTheFirstGateToRefuseEndsTheRound(t *testing.T) {
	var judged []string
	named := func(name string, verdict error) gate.Gate {
		return gateFunc(func(*gate.Work) error {
			judged = append(judged, name)
			return verdict
		})
	}
	refusal := orchestrator.Failf(orchestrator.CauseCheck, "it is red")
	r := newRig(t, orchestrator.Task{}, named("first", nil), named("second", refusal), named("third", nil))
	outcome := r.play(t, orchestrator.Begin, r.writes("f"))
	wantCause(t, outcome, orchestrator.CauseCheck)
	if !slices.Equal(judged, []string{"first", "second"}) || outcome.Verified || r.place.left != 0 {
		t.Errorf("judged by %v, verified %v, left %d times", judged, outcome.Verified, r.place.left)
	}
	r.play(t, orchestrator.Repair, says("No."))
	if told := r.worker.told[1]; !strings.Contains(told, "it is red") || strings.Contains(told, "fix it") {
		t.Errorf("the repair did not go on with the conversation: %q", told)
	}
}

func TestWorkIsSavedWhenItsAgentFails(t *testing.T) {
	r := newRig(t, orchestrator.Task{}, gateFunc(func(*gate.Work) error { panic("no gate is asked") }))
	outcome := r.play(t, orchestrator.Begin, func(worker.Assignment) (string, error) {
		r.place.files = []string{"half"}
		return "", orchestrator.Failf(orchestrator.CauseRoute, "down")
	})
	wantCause(t, outcome, orchestrator.CauseRoute)
	if outcome.Work != "work" || outcome.Ref != "refs/work" || r.place.left != 1 {
		t.Errorf("got %+v, and left %d times", outcome, r.place.left)
	}
}

func TestAnIdleAgentIsToldOnce(t *testing.T) {
	task := orchestrator.Task{Expect: orchestrator.ExpectChange, ExpectGuessed: true}
	r := newRig(t, task, gate.Change{})
	wantCause(t, r.play(t, orchestrator.Begin, says("Done."), says("Really.")), orchestrator.CauseNoChange)

	r = newRig(t, task, gate.Change{})
	wantCause(t, r.play(t, orchestrator.Begin, says("Done."), r.writes("f")), "")

	r = newRig(t, task, gate.Change{})
	outcome := r.play(t, orchestrator.Begin, calls(`{"reason": "it is there"}`))
	if wantCause(t, outcome, ""); !outcome.Unchanged || outcome.Verified {
		t.Errorf("got %+v", outcome)
	}
}

func TestOnlyAVerdictApproves(t *testing.T) {
	review := gateFunc(func(work *gate.Work) error {
		review, err := work.Round.Review(t.Context(), gate.Submission{Diff: "+line"})
		if err == nil && !review.Approved {
			err = orchestrator.Failf(orchestrator.CauseReview, "%s", review.Reasons)
		}
		return err
	})
	r := newRig(t, orchestrator.Task{}, review)
	wantCause(t, r.play(t, orchestrator.Begin, r.writes("f"), says("Fine."), says("Approved.")), orchestrator.CauseReview)
	if brief := r.worker.told[1]; !strings.Contains(brief, "+line") || strings.Contains(brief, "Trust me") {
		t.Errorf("the reviewer was told %q", brief)
	}
	wantCause(t, r.play(t, orchestrator.Repair, says("Again."), calls(`{"approve": true, "reasons": "so"}`)), "")
}

func TestARestartedMachineIsToldOf(t *testing.T) {
	r := newRig(t, orchestrator.Task{})
	killed := func(a worker.Assignment) (string, error) {
		a.Record(orchestrator.Event{Kind: orchestrator.KindRequest, Reserved: 0.25})
		return "", orchestrator.Failf(orchestrator.CauseInterrupted, "killed")
	}
	r.play(t, orchestrator.Begin, killed)
	r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindResumed, Restarted: true})
	cutOff := r.runner.History.CutOff()
	if len(cutOff) != 1 || *cutOff[0].Usage != (orchestrator.Usage{CostUSD: 0.25, Estimated: true}) {
		t.Errorf("the request that was cut off counts as %+v", cutOff)
	}
	r.rounds--
	r.play(t, orchestrator.Begin, says("Done."))
	if len(r.worker.told) != 2 || !strings.Contains(r.worker.told[1], "restarted") {
		t.Errorf("the agent was told %q", r.worker.told)
	}
}
