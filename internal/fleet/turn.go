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

// try is one worker's go at a turn.
type try struct {
	order
	*post
	pulse *pulse
}

// run does the turn, unless an earlier try has. Work ends when the turn must stop,
// and what was done until then is still saved, under ctx.
func (t *try) run(ctx, work context.Context) (receipt, error) {
	if len(t.Tries) > 0 {
		if commit, err := t.find(ctx, t.Number); err != nil || commit != "" {
			return t.adopt(ctx, commit, err)
		}
	}
	r := &record{ending: ending{Author: len(t.Tries)}}
	var err error
	switch {
	case t.admits() && t.refusal == nil:
		return receipt{}, nil
	case t.admits():
		r.Refusal = t.mask(fault.Text(t.refusal))
	case t.refusal != nil:
		return receipt{}, errors.New("a worker does not take this run; its log says why")
	case t.Step != nil:
		err = t.work(work, r)
	default:
		err = t.merge(work, r)
	}
	if r.Paused && errors.Is(context.Cause(work), errLost) {
		err = errLost // half of a turn must not displace another try's whole
	}
	if err != nil {
		return receipt{}, err
	}
	r.events = append(t.pulse.events, t.takeWarnings()...)
	commit, ours, err := t.put(ctx, t.Number, r)
	if !ours {
		return t.adopt(ctx, commit, err)
	}
	if isNotFound(t.pulse.beat(ctx)) {
		return receipt{}, errors.Join(errLost, t.withdraw(ctx, t.Number))
	}
	return receipt{Record: commit, ending: t.roster.light(r.ending)}, nil
}

// adopt answers with the record that another try made.
func (t *try) adopt(ctx context.Context, commit string, err error) (receipt, error) {
	if err != nil {
		return receipt{}, err
	}
	records, err := t.summaries(ctx, commit)
	if err != nil {
		return receipt{}, err
	}
	return receipt{Record: commit, ending: t.roster.light(records[0].ending)}, nil
}

func (t *try) work(ctx context.Context, r *record) error {
	step := *t.Step
	task, err := t.roster.task(step.Task)
	if err != nil {
		return err
	}
	step.Task, r.Step = task.ID, &step
	if err := t.Fetch(ctx, slices.Concat(t.Needs, []string{step.From, step.Work, t.Trail.Record, t.Trail.Clash})...); err != nil {
		return err
	}
	past, err := t.recall(ctx, r)
	if err := errors.Join(err, t.advance(ctx, step.From)); err != nil {
		return err
	}
	began := time.Now()
	outcome, want := t.remote.Work(ctx, step, past, run.Allowance{
		Elapsed: r.Elapsed, USD: t.Grant.Amount, Last: t.Grant.Last, Sending: t.pulse.sending,
	}, t.pulse.record)
	r.Outcome, r.Want, r.Paused = &outcome, want, want > 0 || interrupted(outcome.Failure)
	r.Elapsed += time.Since(began)
	if outcome.Failure != nil {
		t.pointToFlags(outcome.Failure, task)
	}
	if outcome.Work != "" {
		outcome.Work, err = t.Redate(context.WithoutCancel(ctx), outcome.Work, cmp.Or(step.From, t.base))
	}
	return err
}

// pointToFlags says that what the sandbox blocked is the worker's to allow.
func (t *try) pointToFlags(failure *orchestrator.Failure, task *orchestrator.Task) {
	switch {
	case task.Setup != "" && t.offlineSetup && (failure.Cause == orchestrator.CauseSetup || failure.Cause == orchestrator.CauseSandbox):
		failure.Message += " (flags go to dsr-temporal worker, which gives setup the network only with --setup-network)"
	case failure.Cause == orchestrator.CauseSandbox:
		failure.Message += " (flags go to dsr-temporal worker)"
	}
}

// recall returns the events that a step depends on, and links its record to the
// task's earlier ones.
func (t *try) recall(ctx context.Context, r *record) (past []orchestrator.Event, err error) {
	id := r.Step.Task
	others, err := t.summaries(ctx, slices.DeleteFunc(slices.Concat(t.Needs, []string{t.Trail.Clash, t.Trail.Record}), isEmpty)...)
	if err != nil {
		return nil, err
	}
	if t.Trail.Record != "" {
		last := others[len(others)-1]
		others, r.Earlier, r.Elapsed = others[:len(others)-1], append(last.Earlier, t.Trail.Record), last.Elapsed
	}
	earlier, err := t.records(ctx, r.Earlier...)
	if err != nil {
		return nil, err
	}
	for _, other := range append(others, earlier...) {
		past = append(past, other.opening())
		past = append(append(past, other.events...), other.closing())
	}
	return append(past, orchestrator.Event{Kind: orchestrator.KindSpent, Task: id, Usage: &orchestrator.Usage{CostUSD: t.Trail.Lost}}, r.opening()), nil
}

func isEmpty(s string) bool { return s == "" }

// opening and closing return the events that the rules put around a record's own.
func (r *record) opening() orchestrator.Event {
	if r.Step == nil {
		return orchestrator.Event{Kind: orchestrator.KindMerge, Merge: r.Merge}
	}
	return orchestrator.Event{Kind: orchestrator.KindStep, Task: r.Step.Task, Step: r.Step}
}

func (r *record) closing() orchestrator.Event {
	if r.Step == nil {
		return orchestrator.Event{Kind: orchestrator.KindMerged, Merged: r.Merged}
	}
	return orchestrator.Event{Kind: orchestrator.KindOutcome, Task: r.Step.Task, Outcome: r.Outcome}
}

func (t *try) merge(ctx context.Context, r *record) error {
	merge := orchestrator.Merge{Tip: t.Merge.Tip, Changes: slices.Clone(t.Merge.Changes), Checks: slices.Clone(t.Merge.Checks)}
	commits, numbers := []string{merge.Tip}, []*string{}
	for i, change := range merge.Changes {
		commits, numbers = append(commits, change.From, change.Work), append(numbers, &merge.Changes[i].Task)
	}
	for i := range merge.Checks {
		numbers = append(numbers, &merge.Checks[i])
	}
	for _, number := range numbers {
		task, err := t.roster.task(*number)
		if err != nil {
			return err
		}
		*number = task.ID
	}
	if err := t.Fetch(ctx, commits...); err != nil {
		return fmt.Errorf("can't fetch the work to merge: %w", err)
	}
	if t.Part {
		r.Merge, r.Merged = &orchestrator.Merge{Changes: merge.Changes}, &orchestrator.Merged{Failure: t.checkInTurn(ctx, merge)}
		r.Paused = interrupted(r.Merged.Failure)
		return t.advance(context.WithoutCancel(ctx), merge.Changes[0].Work)
	}
	merged := t.remote.Merge(ctx, merge, t.pulse.record)
	for _, conflict := range merged.Conflicts {
		conflict.Files = conflict.Files[:min(len(conflict.Files), maxClashes)]
	}
	r.Merge, r.Merged, r.Paused = &orchestrator.Merge{Changes: merge.Changes}, &merged, interrupted(merged.Failure)
	return t.advance(context.WithoutCancel(ctx), merged.Tip)
}

// checkInTurn runs a part's checks one at a time, as it takes one of a worker's slots.
func (t *try) checkInTurn(ctx context.Context, part orchestrator.Merge) *orchestrator.Failure {
	for check := range slices.Chunk(part.Checks, 1) {
		if failure := t.remote.Merge(ctx, orchestrator.Merge{Tip: part.Tip, Changes: part.Changes, Checks: check}, t.pulse.record).Failure; failure != nil {
			return failure
		}
	}
	return nil
}

func interrupted(failure *orchestrator.Failure) bool {
	return failure != nil && failure.Cause == orchestrator.CauseInterrupted
}
