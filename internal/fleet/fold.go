package fleet

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"dsr/internal/fault"
	"dsr/internal/run"
	"dsr/orchestrator"
)

// fold turns a workflow's log into a run's events. It feeds its own State what the
// workflow fed its, and so gets the same decisions, now with names and messages.
// Equal logs give equal events.
type fold struct {
	*run.Follower
	taskIndex taskIndex
	limit     int
	admitted  atomic.Bool

	// inProgress holds the steps by task, and the merge under "".
	inProgress map[string]*running
}

// running is a step or a merge that is under way.
type running struct {
	began time.Time
	// done is what a step had done when it last paused.
	done orchestrator.Outcome
}

// refusalError says why a run never started.
type refusalError string

func (e refusalError) Error() string { return "the workers can't take this run: " + string(e) }

func newFold(follower *run.Follower, b manifest, limit int) *fold {
	return &fold{
		Follower: follower, taskIndex: newTaskIndex(b.Plan), limit: limit,
		inProgress: map[string]*running{},
	}
}

// take folds in an entry, with its record if it has one.
func (f *fold) take(e entry, r *record) error {
	var id string
	if e.Task != "" {
		task, err := f.taskIndex.task(e.Task)
		if err != nil {
			return err
		}
		id = task.ID
	}
	switch {
	case e.Kind == admitted && r != nil:
		return refusalError(r.Refusal)
	case e.Kind == admitted && e.Error != "":
		return refusalError(e.Error)
	case e.Kind == admitted:
		f.admitted.Store(true)
		f.feed(e)
	case e.Kind == continued:
		f.feed(e)
	case e.Kind == stopped:
		f.feed(e, orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: cancellation()})
	case e.Kind == aborted:
		f.abort(e)
	case e.Kind == retried:
		f.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Time: e.Time, Task: id, Text: "trying again: " + e.Error})
	case f.inProgress[id] == nil || r != nil && r.closing().Task != id:
		return fault.Errorf("the workers follow other rules than this program").
			WithHint("use one release of dsr-temporal everywhere")
	case e.Kind == paused:
		f.takeEvents(id, e, r)
	default:
		f.end(id, e, r)
	}
	return nil
}

// takeEvents folds in all that an assignment did, if it left a record, and spent.
func (f *fold) takeEvents(id string, e entry, r *record) {
	if s := f.inProgress[id]; r != nil {
		for _, event := range r.events {
			event.Time = clamp(s.began, event.Time, e.Time) // the worker has a clock of its own
			f.Record(event)
		}
		s.done = *cmp.Or(r.Outcome, &s.done)
	}
	wasted := e.Wasted
	if e.Unanswered > 0 {
		wasted.Add(orchestrator.Usage{CostUSD: e.Unanswered, Estimated: true})
	}
	if wasted != (orchestrator.Usage{}) {
		f.Record(orchestrator.Event{Kind: orchestrator.KindSpent, Time: e.Time, Task: id, Usage: &wasted})
	}
}

func clamp(first, t, last time.Time) time.Time {
	switch {
	case t.After(last):
		return last
	case t.Before(first):
		return first
	}
	return t
}

// end closes a step or a merge, which has no record if it was cut short.
func (f *fold) end(id string, e entry, r *record) {
	f.takeEvents(id, e, r)
	var closing orchestrator.Event
	switch failure := unfinished(f.State(), e.Error); {
	case r != nil:
		closing = r.closing()
	case id == "":
		closing = orchestrator.Event{Kind: orchestrator.KindMerged, Merged: &orchestrator.Merged{Failure: failure}}
	default:
		closing = orchestrator.Event{Kind: orchestrator.KindOutcome, Task: id, Outcome: &f.inProgress[id].done}
		closing.Outcome.Failure = failure
	}
	closing.Time = e.Time
	delete(f.inProgress, id)
	f.feed(e, closing)
}

// abort ends what a workflow left under way because it was ended by force.
func (f *fold) abort(e entry) {
	why := orchestrator.Failf(orchestrator.CauseInterrupted, "the run's workflow was ended: %s", e.Error)
	f.feed(e, orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: why})
	for _, id := range slices.Sorted(maps.Keys(f.inProgress)) {
		f.end(id, entry{Time: e.Time}, nil)
	}
}

// feed records some events, and then the decisions that [driver.feed] made after an entry.
func (f *fold) feed(after entry, events ...orchestrator.Event) {
	for _, e := range events {
		f.Record(e)
	}
	act := func(decision orchestrator.Event) {
		decision.Time = after.Time
		if decision.Kind != orchestrator.KindDone {
			f.inProgress[decision.Task] = &running{began: after.Time}
		}
		f.Record(decision)
	}
	f.State().Feed(orchestrator.Pace{Tasks: f.limit, HoldMerge: after.Full}, act, events...)
}
