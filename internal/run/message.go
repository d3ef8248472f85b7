package run

import (
	"cmp"
	"context"
	"time"

	"dsr/internal/deliver"
	"dsr/orchestrator"
)

// commitMessage returns the message for a task's next commit: the one that it has in the
// run that it is adopted from, or else one made of this run's events.
func (l *inTrees) commitMessage(id string) string {
	if adoption := l.request.Adoption; adoption != nil && len(adoption.Commits[id]) > 0 {
		return deliver.Reissue(adoption.Commits[id][0].Message(), l.work.Run.ID)
	}
	return l.parts.journal.Masker.Mask(l.work.Message(id))
}

// The machine that merges a fleet's work has none of a task's events, so there the work carries its message.

// describe gives the work of a round that passed the message for its commit.
func (r *Remote) describe(
	ctx context.Context, step orchestrator.Step, past []orchestrator.Event, outcome orchestrator.Outcome,
) orchestrator.Outcome {
	if outcome.Failure != nil || outcome.Work == "" {
		return outcome
	}
	var description deliver.Description
	for _, e := range past {
		if e.Task == step.Task {
			description.Apply(e)
		}
	}
	description.Apply(orchestrator.Event{Kind: orchestrator.KindStep, Step: &step})
	description.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Outcome: &outcome})
	message := r.services.masker.Mask(description.Message(r.job.Info.ID, r.tasks[step.Task]))
	from := cmp.Or(step.From, r.job.Base.Snapshot)
	work, err := r.services.repo.CommitAt(ctx, from, outcome.Work, message, time.Now())
	outcome.Work, outcome.Failure = cmp.Or(work, outcome.Work), orchestrator.FailureIn(ctx, err)
	return outcome
}

// messagesOf returns the message that the work of each task in a merge carries.
func (r *Remote) messagesOf(ctx context.Context, merge orchestrator.Merge) func(task string) string {
	changes := map[string]orchestrator.Change{}
	for _, change := range merge.Changes {
		changes[change.Task] = change
	}
	return func(id string) string {
		change := changes[id]
		// If the work can't be read, merging it says so.
		commits, _ := r.services.repo.Commits(ctx, cmp.Or(change.From, r.job.Base.Snapshot), change.Work)
		if len(commits) == 1 && len(commits[0].Trailers(deliver.TaskTrailer)) > 0 {
			return commits[0].Message()
		}
		return new(deliver.Description).Message(r.job.Info.ID, r.tasks[id])
	}
}
