package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Follower keeps the journal of a run whose steps other machines do.
type Follower struct {
	session *session
	// stored is how many events the journal had when it was opened, and seen how many it has been given.
	stored, seen int
	refs         map[string]string // to make at the end
}

// Follow opens the journal of a job. Give the follower all of the run's events after the
// base, from the first: it passes over those that the journal has. The caller must close it.
func (r *Runner) Follow(run journal.Run, job Job, observer Observer) (*Follower, error) {
	f := &Follower{refs: map[string]string{}}
	var over bool
	writer, err := run.Open(func(e orchestrator.Event) {
		f.stored++
		over = over || e.Kind == orchestrator.KindFinished || e.Kind == orchestrator.KindResumed
	})
	if err != nil {
		return nil, err
	}
	services, err := r.openServices(run, job.Plan)
	if err == nil && over {
		err = fault.Errorf("run %s is over, or went on with dsr resume", run.ID).WithHint("dsr show %s prints it", run.ID)
	}
	if err == nil {
		err = os.WriteFile(fleetMark(run), nil, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	services.findSecrets()
	job.Info.Dir = r.opts.Dir
	f.session = newSession(services, writer, Request{Info: job.Info}, observer)
	f.Record(orchestrator.Event{Kind: orchestrator.KindStarted, Time: job.Base.Time, Run: &job.Info, Plan: &job.Plan})
	f.Record(job.Base)
	return f, nil
}

// State returns the state of the run, which the caller feeds.
func (f *Follower) State() *orchestrator.State { return f.session.state }

// Record takes in an event that has its time. Rounds arrive whole, so that may be
// before the time of another task's event.
func (f *Follower) Record(e orchestrator.Event) {
	s := f.session
	f.seen++
	if f.seen <= f.stored {
		e.Seq = f.seen
		s.fold(e)
		s.observer.Replay(e)
	} else {
		s.journal.Relay(e)
	}
	if e.Kind == orchestrator.KindOutcome && e.Outcome.Work != "" && s.parts.tasks[e.Task] != nil {
		step := s.parts.history.Of(e.Task).Step
		f.refs[workspace.WorkRef(s.services.run.ID, step)] = e.Outcome.Work
	}
}

// Err returns why the journal could not be written, if so. The run goes on regardless.
func (f *Follower) Err() error { return f.session.journal.Err() }

// Finish keeps the run's work under the refs that a local run would have made,
// and closes the run as [Runner.Run] does.
func (f *Follower) Finish(ctx context.Context, apply bool) error {
	s := f.session
	run, base := s.services.run, s.parts.base.Checkout().Snapshot
	f.refs[git.Ref(run.ID, "base", base)] = base
	f.refs[git.Ref(run.ID, "tip")] = s.state.Tip()
	if err := s.services.repo.KeepAll(context.WithoutCancel(ctx), f.refs); err != nil {
		return err
	}
	s.request.Info.Apply = apply
	s.recordWarnings()
	s.finish(ctx)
	if err := f.Err(); err != nil {
		return err
	}
	return os.Remove(fleetMark(run))
}

// Close unlocks the journal.
func (f *Follower) Close() error {
	return errors.Join(f.session.services.close(), f.session.journal.Close())
}

// fleetMark names the file that a run has while other machines may be working on it.
func fleetMark(run journal.Run) string { return filepath.Join(run.Dir, "on-fleet") }

// checkNotOnFleet fails for a run that would be paid for twice if it went on here.
func checkNotOnFleet(run journal.Run) error {
	if _, err := os.Stat(fleetMark(run)); err != nil {
		return nil
	}
	return fault.Errorf("run %s may still be going on a fleet", run.ID).
		WithHint("dsr-temporal attach follows it; if its workflow is gone, remove %s", fleetMark(run))
}
