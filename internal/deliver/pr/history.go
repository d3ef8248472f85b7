package pr

import (
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/orchestrator"
)

// history is what a run's events say that bears on pull requests.
type history struct {
	tasks map[string]*taskHistory
	// pushes holds those of each branch, oldest first.
	pushes map[string][]orchestrator.Push
	// revisions holds the follow-ups of all tasks, oldest first.
	revisions []*revision
}

type taskHistory struct {
	orchestrator.Task
	index  int // in the plan
	result *report.Task
	// summary is the answer with which the task first passed.
	summary string
	// passed is the latest round that passed, and last the latest of all.
	passed, last orchestrator.Outcome
	revisions    []*revision
	// broken says that its check has failed on the run's branch since it passed.
	broken bool
}

// revision is a follow-up, and what came of it.
type revision struct {
	task     string
	feedback []orchestrator.Feedback
	// ended is set once the task has passed or failed on its merits, and not for lack of money, time or a model.
	ended   bool
	changed bool
	answer  string
	failure *orchestrator.Failure
}

func readRun(run journal.Run) (*history, *report.Result, error) {
	h := &history{tasks: map[string]*taskHistory{}, pushes: map[string][]orchestrator.Push{}}
	fold := report.New()
	_, err := run.Read(0, func(e orchestrator.Event) {
		h.apply(e)
		fold.Apply(e)
	})
	result := fold.Final()
	for _, task := range result.Tasks {
		if t := h.tasks[task.ID]; t != nil {
			t.result = task
		}
	}
	return h, result, err
}

func (h *history) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStarted:
		for i, task := range e.Plan.Tasks {
			h.tasks[task.ID] = &taskHistory{Task: task, index: i, result: new(report.Task)}
		}
	case orchestrator.KindRebuilt:
		for id, t := range h.tasks {
			t.broken = e.Rebuild.Broken[id] != nil
		}
	case orchestrator.KindPush:
		h.pushes[e.Push.Branch] = append(h.pushes[e.Push.Branch], *e.Push)
	}
	t := h.tasks[e.Task]
	if t == nil {
		return
	}
	switch e.Kind {
	case orchestrator.KindFollowUp:
		r := &revision{task: e.Task, feedback: e.Feedback}
		t.revisions = append(t.revisions, r)
		h.revisions = append(h.revisions, r)
	case orchestrator.KindOutcome:
		t.last = *e.Outcome
	case orchestrator.KindUnverified:
		t.broken = true
	case orchestrator.KindDone:
		t.done(e)
	}
}

func (t *taskHistory) done(e orchestrator.Event) {
	passed := e.Status == orchestrator.Passed
	if passed && (t.last.Work != "" || t.passed.Work == "") {
		t.passed = t.last
	}
	if passed && t.last.Verified {
		t.broken = false
	}
	if passed && t.summary == "" {
		t.summary = t.last.Answer
	}
	if len(t.revisions) == 0 {
		return
	}
	r := t.revisions[len(t.revisions)-1]
	if r.ended && r.failure == nil {
		return // a later end, as after a rebase, is not the follow-up's
	}
	r.ended = passed || e.Failure != nil && !e.Failure.Cause.Suspends()
	r.changed, r.answer, r.failure = passed && t.last.Work != "", t.last.Answer, e.Failure
}

// verified reports whether the task's pull request claims that its check passes, and so is pushed only if it does.
// A check that dsr found holds back no work that the run already calls unverified.
func (t *taskHistory) verified() bool {
	return t.passed.Verified && (!t.broken || t.VerifyFrom != orchestrator.FromProject)
}

func (t *taskHistory) dropped() bool { return t.result.Cause == orchestrator.CauseDropped }

// unfinished reports whether a follow-up was cut short, so that the task can take no other yet.
func (t *taskHistory) unfinished() bool {
	if len(t.revisions) == 0 || t.dropped() {
		return false
	}
	return !t.revisions[len(t.revisions)-1].ended
}

// takenUp returns the ids of the feedback that has had a follow-up.
func (h *history) takenUp() (ids []string) {
	for _, r := range h.revisions {
		for _, feedback := range r.feedback {
			ids = append(ids, feedback.ID)
		}
	}
	return ids
}
