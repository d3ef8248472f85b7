package fleet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"dsr/internal/engine"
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

	// underWay holds the steps by task, and the merge under "", each with what it
	// had done when it last paused.
	underWay map[string]*orchestrator.Outcome
}

// refusalError says why a run never started.
type refusalError string

func (e refusalError) Error() string { return "the workers can't take this run: " + string(e) }

func newFold(follower *engine.Follower, b brief, limit int) *fold {
	return &fold{Follower: follower, roster: newRoster(b.Plan), limit: limit, underWay: map[string]*orchestrator.Outcome{}}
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
	case e.Kind == stopped:
		f.Record(orchestrator.Event{Kind: orchestrator.KindStopped, Time: e.Time, Failure: cancellation()})
	case e.Kind == retried:
		f.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Time: e.Time, Task: id, Text: "trying again: " + e.Error})
		return nil
	case f.underWay[id] == nil || r != nil && r.closing().Task != id:
		return errors.New("the workers follow other rules than this program\nhint: use one release of dsr-temporal everywhere")
	default:
		f.takeTurn(id, e, r)
	}
	f.decide(e.Time)
	return nil
}

func (f *fold) takeTurn(id string, e entry, r *record) {
	if r == nil {
		r = f.cutShort(id, e.Error)
	}
	for _, event := range r.events {
		if event.Time.After(e.Time) {
			event.Time = e.Time // the worker's clock is ahead
		}
		f.Record(event)
	}
	if e.Wasted != (orchestrator.Usage{}) {
		f.Record(orchestrator.Event{Kind: orchestrator.KindSpent, Time: e.Time, Task: id, Usage: &e.Wasted})
	}
	if e.Kind == paused {
		f.underWay[id] = cmp.Or(r.Outcome, f.underWay[id])
		return
	}
	closing := r.closing()
	closing.Time = e.Time
	delete(f.underWay, id)
	f.Record(closing)
}

// cutShort stands in for the record of a step or a merge that ended without one.
func (f *fold) cutShort(id, lastError string) *record {
	failure := cutShort(f.State(), lastError)
	if id == "" {
		return &record{ending: ending{Merged: &orchestrator.Merged{Failure: failure}}}
	}
	outcome := *f.underWay[id]
	outcome.Failure = failure
	return &record{Step: &orchestrator.Step{Task: id}, ending: ending{Outcome: &outcome}}
}

func (f *fold) decide(now time.Time) {
	for e, ok := f.State().Next(f.limit); ok; e, ok = f.State().Next(f.limit) {
		if e.Time = now; e.Kind != orchestrator.KindDone {
			f.underWay[e.Task] = new(orchestrator.Outcome)
		}
		f.Record(e)
	}
}

// abandon ends what a workflow left under way because it was ended by force.
func (f *fold) abandon() error {
	if f.admitted.Load() && len(f.underWay) == 0 {
		return nil
	}
	err := f.take(entry{Kind: stopped}, nil)
	for _, id := range slices.Sorted(maps.Keys(f.underWay)) {
		err = errors.Join(err, f.take(entry{Kind: ended, Task: f.roster.numbers[id]}, nil))
	}
	return err
}
