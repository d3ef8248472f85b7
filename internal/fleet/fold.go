package fleet

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"dsr/internal/engine"
	"dsr/internal/fault"
	"dsr/orchestrator"
)

// fold turns a workflow's log into a run's events. It gives the same rules the
// same news as the workflow did, so they make the same decisions, now with the
// names and the words. Equal logs give equal events.
type fold struct {
	*engine.Follower
	roster   roster
	limit    int
	admitted atomic.Bool

	// underWay holds the steps by task, and the merge under "".
	underWay map[string]*stretch
	// unanswered holds, by task, what the requests of its lost tries may have cost.
	unanswered map[string]float64
}

// stretch is a step or a merge that is under way.
type stretch struct {
	began time.Time
	// done is what a step had done when it last paused.
	done orchestrator.Outcome
}

// refusalError says why a run never started.
type refusalError string

func (e refusalError) Error() string { return "the workers can't take this run: " + string(e) }

func newFold(follower *engine.Follower, b brief, limit int) *fold {
	return &fold{
		Follower: follower, roster: newRoster(b.Plan), limit: limit,
		underWay: map[string]*stretch{}, unanswered: map[string]float64{},
	}
}

// take folds in an entry, with its record if it has one.
func (f *fold) take(e entry, r *record) error {
	var id string
	if e.Task != "" {
		task, err := f.roster.task(e.Task)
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
	case e.Kind == continued:
	case e.Kind == stopped:
		f.Record(orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: cancellation()})
	case e.Kind == aborted:
		f.abort(e)
	case e.Kind == retried:
		f.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Time: e.Time, Task: id, Text: "trying again: " + e.Error})
		return nil
	case f.underWay[id] == nil || r != nil && r.closing().Task != id:
		return fault.Errorf("the workers follow other rules than this program").
			WithHint("use one release of dsr-temporal everywhere")
	case e.Kind == paused:
		f.takeEvents(id, e, r)
		return nil
	default:
		f.end(id, e, r)
	}
	f.decide(e)
	return nil
}

// takeEvents folds in all that a turn did, if it left a record, and spent.
func (f *fold) takeEvents(id string, e entry, r *record) {
	if s := f.underWay[id]; r != nil {
		for _, event := range r.events {
			event.Time = between(s.began, event.Time, e.Time) // the worker has a clock of its own
			f.Record(event)
		}
		s.done = *cmp.Or(r.Outcome, &s.done)
	}
	if e.Wasted != (orchestrator.Usage{}) {
		f.Record(orchestrator.Event{Kind: orchestrator.KindSpent, Time: e.Time, Task: id, Usage: &e.Wasted})
	}
	// dsr resume counts a task's last request in full if nothing answers it.
	if f.unanswered[id] += e.Unanswered; f.unanswered[id] > 0 {
		f.Record(orchestrator.Event{Kind: orchestrator.KindRequest, Time: e.Time, Task: id, Reserved: f.unanswered[id]})
	}
}

func between(first, t, last time.Time) time.Time {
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
	switch failure := cutShort(f.State(), e.Error); {
	case r != nil:
		closing = r.closing()
	case id == "":
		closing = orchestrator.Event{Kind: orchestrator.KindMerged, Merged: &orchestrator.Merged{Failure: failure}}
	default:
		closing = orchestrator.Event{Kind: orchestrator.KindOutcome, Task: id, Outcome: &f.underWay[id].done}
		closing.Outcome.Failure = failure
	}
	closing.Time = e.Time
	delete(f.underWay, id)
	f.Record(closing)
}

// abort ends what a workflow left under way because it was ended by force.
func (f *fold) abort(e entry) {
	why := orchestrator.Failf(orchestrator.CauseInterrupted, "the run's workflow was ended: %s", e.Error)
	f.Record(orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: why})
	for _, id := range slices.Sorted(maps.Keys(f.underWay)) {
		f.end(id, entry{Time: e.Time}, nil)
	}
}

// decide makes the decisions that [driver.tell] made after an entry.
func (f *fold) decide(after entry) {
	for e, ok := f.State().Next(f.limit); ok && (e.Merge == nil || !after.Full); e, ok = f.State().Next(f.limit) {
		if e.Time = after.Time; e.Kind != orchestrator.KindDone {
			f.underWay[e.Task] = &stretch{began: e.Time}
		}
		f.Record(e)
	}
}
