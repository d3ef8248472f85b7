package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/gate"
	"dsr/internal/profile"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
	"dsr/tiers"
)

// How much a reviewer is shown, in bytes. It can read the files for the rest.
const (
	reviewDiffLimit   = 96 << 10
	reviewOutputLimit = 4 << 10
)

// Review implements [gate.Round]. The reviewer is a read-only child of the task, with a conversation of its own.
func (r *round) Review(ctx context.Context, work gate.Submission) (orchestrator.Review, error) {
	reviewer, err := r.reviewer(ctx, work)
	if err != nil {
		return orchestrator.Review{}, err
	}
	id := reviewer.task.ID
	var outcome orchestrator.Outcome
	err = r.withCell(func() error {
		outcome = r.runChild(ctx, reviewer, func(session worker.Session) (string, error) {
			return r.getVerdict(ctx, id, session)
		})
		return nil
	})
	review := r.runner.History.Of(id).Review
	switch {
	case err != nil:
		return orchestrator.Review{}, err
	case review != nil:
		return *review, nil
	case outcome.Suspended():
		return orchestrator.Review{}, outcome.Failure
	}
	return orchestrator.Review{Reasons: outcome.Failure.Message}, nil
}

func reviewerID(author string, round int) string { return fmt.Sprintf("%s/review-%d", author, round) }

// reviewer returns the role of the round's reviewer.
func (r *round) reviewer(ctx context.Context, work gate.Submission) (role, error) {
	settings, err := r.runner.SettingsAt(ctx, r.settings, work.From)
	if err != nil {
		return role{}, err
	}
	task := orchestrator.Task{
		ID: reviewerID(r.task.ID, r.step.Round), Prompt: "Review: " + text.Line(r.task.Prompt, 200),
		Agent: "reviewer", ReadOnly: true, Mode: scoring.None,
	}
	if _, err := settings.Settle(&task, orchestrator.Task{}); err != nil {
		return role{}, err
	}
	reviewer := r.secondOpinion(task, settings, "review")
	reviewer.tools = []tools.Tool{r.verdictTool(task.ID)}
	reviewer.brief = func() (worker.Message, error) {
		return worker.Note(r.reviewBrief(settings.Project.Prompts, work)), nil
	}
	return reviewer, nil
}

// secondOpinion returns the role of a child that weighs the task's work, and records its routing if that is new.
func (r *round) secondOpinion(task orchestrator.Task, settings profile.Settings, why string) role {
	if task.Tier == "" {
		task.Tier = tiers.All[max(slices.Index(tiers.All, r.rung.Tier), slices.Index(tiers.All, tiers.Medium))]
	}
	if task.Pin.Model == "" && task.Pin.Provider == "" {
		task.Pin = task.Pin.Or(r.task.Pin) // a task that is pinned to a provider must not be shown to another
	}
	rung := settings.Config.Table().Rung(task.Tier, task.Pin)
	if r.runner.History.Of(task.ID).Routing.Ladder == nil {
		r.runner.Journal.Record(orchestrator.Event{
			Kind: orchestrator.KindRouted, Task: task.ID, Text: task.Prompt,
			Tier: rung.Tier, Mode: task.Mode, Why: []string{why}, Ladder: []tiers.Rung{rung},
		})
	}
	return role{task: task, rung: rung, settings: settings, ceiling: settings.Ceiling, alone: true}
}

func (r *round) reviewBrief(set prompts.Set, work gate.Submission) string {
	mask := r.runner.Journal.Masker.Mask
	asked := prompts.Join(append([]string{r.task.Prompt, r.goal()}, r.past().FollowUps...)...)
	return set.Text("review", "task", asked, "check", mask(work.Check),
		"concern", cmp.Or(work.Concern, "every change of this task is reviewed"),
		"files", cmp.Or(text.Clip(strings.Join(work.Files, ", "), reviewOutputLimit), "none"),
		"output", text.Clip(mask(work.Output), reviewOutputLimit), "diff", text.Clip(mask(work.Diff), reviewDiffLimit))
}

// getVerdict has a reviewer decide.
func (r *round) getVerdict(ctx context.Context, id string, session worker.Session) (string, error) {
	decided := func() bool { return r.runner.History.Of(id).Review != nil }
	return insist(ctx, session, decided, r.prompt("no-verdict"))
}

// insist has an agent answer, and reminds it once if it only talks and does not decide.
func insist(ctx context.Context, session worker.Session, decided func() bool, reminder string) (string, error) {
	answer, err := session.Answer(ctx)
	if err != nil || decided() {
		return answer, err
	}
	if err := session.Tell(worker.Note(reminder)); err != nil {
		return answer, err
	}
	answer, err = session.Answer(ctx)
	if err == nil && !decided() {
		err = orchestrator.Failf(orchestrator.CauseReview, "it gave no verdict")
	}
	return answer, err
}

func (r *round) verdictTool(id string) tools.Tool {
	type input struct {
		Approve bool   `json:"approve"`
		Reasons string `json:"reasons"`
	}
	decide := func(_ context.Context, in input) tools.Result {
		review := orchestrator.Review{Approved: in.Approve, Reasons: text.Clip(in.Reasons, answerLimit)}
		r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindVerdict, Task: id, Review: &review})
		return tools.Result{Text: "Recorded.", Final: true, Answer: review.Reasons}
	}
	tool := tools.New(toolname.Verdict, "End the review with your decision, and the reasons for it.", decide)
	tool.ReadOnly = true
	return tool
}

// Invented implements [gate.Round]. Tools never show a model a secret, so only a user's message can have.
func (r *round) Invented(secret string) (typed bool) {
	for _, e := range r.past().Conversation {
		if e.Message == nil {
			continue
		}
		if e.Message.Role == orchestrator.User && strings.Contains(e.Message.Text, secret) {
			return false
		}
		for _, call := range e.Message.Calls {
			typed = typed || strings.Contains(call.Arguments, secret)
		}
	}
	return typed
}
