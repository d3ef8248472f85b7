package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dsr/internal/fault"
	"dsr/internal/run"
	"dsr/orchestrator"
)

// try is one worker's attempt at an assignment.
type try struct {
	activityInput
	*workerRun
	heartbeat *heartbeat
}

// run does the assignment, unless an earlier try has. Work ends when the assignment must stop,
// and what was done until then is still saved, under ctx.
func (t *try) run(ctx, work context.Context) (activityResult, error) {
	if len(t.Tries) > 0 {
		commit, err := t.find(ctx, t.Number)
		if err != nil || commit != "" {
			return t.adopt(ctx, commit, err)
		}
	}
	r := &record{result: result{Author: len(t.Tries)}}
	var err error
	switch {
	case t.isAdmission() && t.refusal == nil:
		return activityResult{}, nil
	case t.isAdmission():
		r.Refusal = t.mask(fault.Text(t.refusal))
	case t.refusal != nil:
		return activityResult{}, errors.New("a worker does not take this run; its log says why")
	case t.Step != nil:
		err = t.work(work, r)
	default:
		err = t.merge(work, r)
	}
	if r.Paused && errors.Is(context.Cause(work), errLost) {
		err = errLost // half of an assignment must not displace another try's whole
	}
	if err != nil {
		return activityResult{}, err
	}
	r.events = append(t.heartbeat.events, t.takeWarnings()...)
	commit, ours, err := t.put(ctx, t.Number, r)
	if !ours {
		return t.adopt(ctx, commit, err)
	}
	err = t.heartbeat.beat(ctx)
	if isNotFound(err) {
		return activityResult{}, errors.Join(errLost, t.withdraw(ctx, t.Number))
	}
	return activityResult{Record: commit, result: t.taskIndex.strip(r.result)}, nil
}

// adopt answers with the record that another try made.
func (t *try) adopt(ctx context.Context, commit string, err error) (activityResult, error) {
	if err != nil {
		return activityResult{}, err
	}
	records, err := t.summaries(ctx, commit)
	if err != nil {
		return activityResult{}, err
	}
	return activityResult{Record: commit, result: t.taskIndex.strip(records[0].result)}, nil
}

func (t *try) work(ctx context.Context, r *record) error {
	step := *t.Step
	task, err := t.taskIndex.task(step.Task)
	if err != nil {
		return err
	}
	step.Finalists, err = t.taskIndex.ids(step.Finalists)
	if err != nil {
		return err
	}
	step.Task, r.Step = task.ID, &step
	commits := slices.Concat(t.Needs, t.lastRecords(), []string{step.From, step.Work, t.Past.Conflict})
	if step.Mends != nil {
		step.Mends = &orchestrator.Change{Task: task.ID, From: step.Mends.From, Work: step.Mends.Work}
		commits = append(commits, step.Mends.From, step.Mends.Work)
	}
	if err := t.Fetch(ctx, commits...); err != nil {
		return err
	}
	past, err := t.loadPast(ctx, task, r)
	if err := errors.Join(err, t.advance(ctx, step.From)); err != nil {
		return err
	}
	began := time.Now()
	outcome, want := t.remote.Work(ctx, step, past, run.Allowance{
		Elapsed: r.Elapsed, USD: t.Allowance.Amount, Last: t.Allowance.Last, Sending: t.heartbeat.sending,
	}, t.heartbeat.record)
	r.Outcome, r.Want, r.Paused = &outcome, want, want > 0 || interrupted(outcome.Failure)
	r.Elapsed += time.Since(began)
	if outcome.Failure != nil {
		t.explainFlags(outcome.Failure, task)
	}
	if outcome.Work != "" {
		outcome.Work, err = t.Redate(context.WithoutCancel(ctx), outcome.Work, cmp.Or(step.From, t.base))
	}
	return err
}

// explainFlags says that what the sandbox blocked is the worker's to allow.
func (t *try) explainFlags(failure *orchestrator.Failure, task *orchestrator.Task) {
	blocked := failure.Cause == orchestrator.CauseSandbox
	switch {
	case task.Setup != "" && t.offlineSetup && (blocked || failure.Cause == orchestrator.CauseSetup):
		failure.Message += " (flags go to dsr-temporal worker, which gives setup the network only with --setup-network)"
	case blocked:
		failure.Message += " (flags go to dsr-temporal worker)"
	}
}

func (t *try) merge(ctx context.Context, r *record) error {
	checks, err := t.taskIndex.ids(t.Merge.Checks)
	if err != nil {
		return err
	}
	merge := orchestrator.Merge{
		Tip: t.Merge.Tip, Changes: slices.Clone(t.Merge.Changes), Checks: checks, Mending: slices.Clone(t.Merge.Mending),
	}
	commits := []string{merge.Tip}
	for _, changes := range [][]orchestrator.Change{merge.Changes, merge.Mending} {
		for i, change := range changes {
			task, err := t.taskIndex.task(change.Task)
			if err != nil {
				return err
			}
			commits, changes[i].Task = append(commits, change.From, change.Work), task.ID
		}
	}
	if err := t.Fetch(ctx, commits...); err != nil {
		return fmt.Errorf("can't fetch the work to merge: %w", err)
	}
	r.Merge = &orchestrator.Merge{Changes: merge.Changes}
	if t.Part {
		r.Merged = &orchestrator.Merged{Failure: t.checkOneByOne(ctx, merge)}
		r.Paused = interrupted(r.Merged.Failure)
		return t.advance(context.WithoutCancel(ctx), merge.Changes[0].Work)
	}
	merged := t.remote.Merge(ctx, merge, t.heartbeat.record)
	for _, conflict := range merged.Conflicts {
		conflict.Files = conflict.Files[:min(len(conflict.Files), maxConflictFiles)]
	}
	r.Merged, r.Paused = &merged, interrupted(merged.Failure)
	return t.advance(context.WithoutCancel(ctx), merged.Tip)
}

// checkOneByOne runs a part's checks one at a time, as it takes one of a worker's slots.
func (t *try) checkOneByOne(ctx context.Context, part orchestrator.Merge) *orchestrator.Failure {
	for check := range slices.Chunk(part.Checks, 1) {
		one := orchestrator.Merge{Tip: part.Tip, Changes: part.Changes, Checks: check}
		failure := t.remote.Merge(ctx, one, t.heartbeat.record).Failure
		if failure != nil {
			return failure
		}
	}
	return nil
}

func interrupted(failure *orchestrator.Failure) bool {
	return failure != nil && failure.Cause == orchestrator.CauseInterrupted
}
