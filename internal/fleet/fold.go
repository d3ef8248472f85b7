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

// fold turns a workflow's log into a run's events. It gives the same rules the
// same news as the workflow did, so they make the same decisions, now with the
// names and the words. Equal logs give equal events.
type fold struct {
	*run.Follower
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

func newFold(follower *run.Follower, b brief, limit int) *fold {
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
		f.feed(e)
	case e.Kind == continued:
		f.feed(e)
	case e.Kind == stopped:
		f.feed(e, orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: cancellation()})
	case e.Kind == aborted:
		f.abort(e)
	case e.Kind == retried:
		f.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Time: e.Time, Task: id, Text: "trying again: " + e.Error})
	case f.underWay[id] == nil || r != nil && r.closing().Task != id:
		return fault.Errorf("the workers follow other rules than this program").
			WithHint("use one release of dsr-temporal everywhere")
	case e.Kind == paused:
		f.takeEvents(id, e, r)
	default:
		f.end(id, e, r)
	}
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
	f.feed(e, closing)
}

// abort ends what a workflow left under way because it was ended by force.
func (f *fold) abort(e entry) {
	why := orchestrator.Failf(orchestrator.CauseInterrupted, "the run's workflow was ended: %s", e.Error)
	f.feed(e, orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: why})
	for _, id := range slices.Sorted(maps.Keys(f.underWay)) {
		f.end(id, entry{Time: e.Time}, nil)
	}
}

// feed records some news, and then the decisions that [driver.tell] made after an entry.
func (f *fold) feed(after entry, news ...orchestrator.Event) {
	for _, e := range news {
		f.Record(e)
	}
	act := func(decision orchestrator.Event) {
		decision.Time = after.Time
		if decision.Kind != orchestrator.KindDone {
			f.underWay[decision.Task] = &stretch{began: after.Time}
		}
		f.Record(decision)
	}
	f.State().Feed(orchestrator.Pace{Tasks: f.limit, HoldMerge: after.Full}, act, news...)
}
