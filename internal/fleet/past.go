package fleet

import (
	"context"
	"slices"

	"dsr/orchestrator"
)

// lastRecords returns the records that end the lines which a step goes on from: that of its task, and
// those of the task's candidates that it is, or chooses among. A choice joins them into the task's line.
func (t *try) lastRecords() []string {
	return slices.DeleteFunc(slices.Concat([]string{t.Owner.Record, t.Past.Record}, t.Candidates), isEmpty)
}

// loadPast returns the events that a step depends on, and links its record to the earlier ones.
func (t *try) loadPast(ctx context.Context, task *orchestrator.Task, r *record) (past []orchestrator.Event, err error) {
	if err := t.link(ctx, r); err != nil {
		return nil, err
	}
	others, err := t.summaries(ctx, slices.DeleteFunc(slices.Concat(t.Needs, []string{t.Past.Conflict}), isEmpty)...)
	if err != nil {
		return nil, err
	}
	earlier, err := t.records(ctx, r.Earlier...)
	if err != nil {
		return nil, err
	}
	for _, other := range append(others, earlier...) {
		past = append(past, other.opening())
		past = append(append(past, other.events...), other.closing())
	}
	unseen := t.Owner.Lost + t.Past.Lost + t.rivalsShare(task, earlier[:slices.Index(r.Earlier, t.Owner.Record)+1])
	for _, lost := range t.Tries {
		unseen += lost.maxCost()
	}
	spent := orchestrator.Event{Kind: orchestrator.KindSpent, Task: task.ID, Usage: &orchestrator.Usage{CostUSD: unseen}}
	return append(past, spent, r.opening()), nil
}

// link gives a record all those that lead up to it, each once and in order.
func (t *try) link(ctx context.Context, r *record) error {
	commits := t.lastRecords()
	lasts, err := t.summaries(ctx, commits...)
	if err != nil {
		return err
	}
	for i, last := range lasts {
		for _, commit := range append(last.Earlier, commits[i]) {
			if !slices.Contains(r.Earlier, commit) {
				r.Earlier = append(r.Earlier, commit)
			}
		}
		if commits[i] == t.Past.Record {
			r.Elapsed = last.Elapsed
		}
	}
	return nil
}

// rivalsShare returns the part of a task's own budget that one candidate must leave to the others, whose
// spending it can't see. They divide evenly what was left after the records from before they began.
func (t *try) rivalsShare(task *orchestrator.Task, before []record) float64 {
	if orchestrator.CandidateNumber(task.ID) == 0 {
		return 0
	}
	left := task.Budget - t.Owner.Lost
	for _, r := range before {
		for _, e := range r.events {
			if e.Usage != nil {
				left -= e.Usage.CostUSD
			}
		}
	}
	candidates := float64(t.taskIndex.tasks[orchestrator.RootOf(t.Step.Task)].Candidates)
	return max(left, 0) * (candidates - 1) / candidates
}

func isEmpty(s string) bool { return s == "" }

// opening and closing return the events that the scheduler puts around a record's own.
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
