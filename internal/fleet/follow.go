package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dsr/internal/clock"
	"dsr/internal/run"
)

const (
	// maxBatch is how many entries share one fetch.
	maxBatch = 256
	// cancelTimeout is how long workers get to wind up, beyond the time to lose one.
	cancelTimeout = 30 * time.Second
	// admissionGrace is how long the log gets to show that some worker has taken the run.
	admissionGrace = 2 * time.Second
)

// A DetachedError says that following a run broke off, and the run may be going on.
type DetachedError struct {
	Run string
	Err error
}

func (e *DetachedError) Error() string { return e.Err.Error() }

// ErrorHint implements [fault.Hinter].
func (e *DetachedError) ErrorHint() string {
	return "the run may still be going; dsr-temporal attach " + e.Run + " takes it up again"
}

// Follow keeps the journal of a submitted run until it is over, and then brings
// its result here as [run.Runner.Run] does. If ctx ends, it cancels the run and
// still waits for that. It can be killed, and called again from any clone.
func (s *Submitter) Follow(ctx context.Context, id string, apply bool, observer run.Observer) error {
	following, detach := context.WithCancelCause(context.WithoutCancel(ctx))
	defer detach(nil)
	p, log, err := openLog(following, s.Client, id, s.Warn)
	if err != nil {
		return err
	}
	run, err := s.store().Create(id)
	if err != nil {
		return err
	}
	d := newStore(s.Repo, s.Remote, id)
	b, err := d.manifest(following, p.Manifest)
	if err != nil {
		return &DetachedError{id, unreachable(s.Remote, err, s.Masker)}
	}
	b.Info.Flags = slices.DeleteFunc(b.Info.Flags, func(flag string) bool { return !resumesWith(flag) })
	watcher := &waitWatcher{client: s.Client, run: id, warn: s.Warn}
	watcher.check(following)
	go watcher.watch(following)
	follower, err := s.Runner.Follow(run, b.Job, observer)
	if err != nil {
		return errors.Join(err, d.forget(following))
	}
	defer follower.Close()

	f := newFold(follower, b, p.Limit)
	defer context.AfterFunc(ctx, func() { detach(s.cancel(following, id, p.LostAfter, f)) })()
	err = f.follow(following, log, d)
	if refusal, ok := errors.AsType[refusalError](err); ok {
		return errors.Join(refusal, s.discard(ctx, run), d.clear(following))
	}
	if err == nil {
		err = follower.Finish(ctx, apply)
	}
	if err != nil {
		return &DetachedError{id, errors.New(s.Masker.Mask(cmp.Or(context.Cause(following), err).Error()))}
	}
	if err := d.clear(following); err != nil {
		s.Warn(s.Masker.Mask(fmt.Sprintf("refs under %s are left on the remote: %v", d.ref(), err)))
	}
	return nil
}

// resumesWith reports whether dsr resume keeps a submitter's flag. A fleet's
// concurrency is too much for one machine, and this one's sandbox is its own.
func resumesWith(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	return slices.Contains([]string{"--model", "--effort", "--tools", "--no-tools", "--read-only"}, name)
}

// cancel asks the workflow to wind up, and ends it by force if no worker does. It
// returns when ctx ends, or with the reason to give up waiting for that.
func (s *Submitter) cancel(ctx context.Context, id string, lostAfter time.Duration, f *fold) error {
	request := func(call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
		defer cancel()
		return call(ctx)
	}
	asked := request(func(ctx context.Context) error { return s.Client.CancelWorkflow(ctx, id, "") }) == nil
	if asked && clock.Sleep(ctx, admissionGrace) == nil && f.admitted.Load() {
		_ = clock.Sleep(ctx, lostAfter+cancelTimeout)
	}
	err := request(func(ctx context.Context) error {
		return s.Client.TerminateWorkflow(ctx, id, "", "cancelled by its submitter")
	})
	if err != nil && !isNotFound(err) {
		return fmt.Errorf("can't cancel the run: %w", err)
	}
	<-ctx.Done()
	return nil
}

// follow folds in the whole log. The records of entries that come close together
// are fetched at once.
func (f *fold) follow(ctx context.Context, log *logReader, d *store) error {
	entries := make(chan entry, maxBatch)
	var tailErr error
	go func() {
		defer close(entries)
		tailErr = log.tail(ctx, entries)
	}()
	for first := range entries {
		batch := []entry{first}
		for len(batch) < maxBatch && len(entries) > 0 {
			batch = append(batch, <-entries)
		}
		if err := f.takeAll(ctx, batch, d); err != nil {
			return err
		}
	}
	return tailErr
}

func (f *fold) takeAll(ctx context.Context, batch []entry, d *store) error {
	var commits []string
	for _, e := range batch {
		if e.Record != "" {
			commits = append(commits, e.Record)
		}
	}
	var records []record
	err := withRetries(ctx, func() (err error) {
		records, err = d.records(ctx, commits...)
		return err
	})
	for _, e := range batch {
		if err != nil {
			return err
		}
		var r *record
		if e.Record != "" {
			r, records = &records[0], records[1:]
		}
		err = f.take(e, r)
	}
	return cmp.Or(err, f.Err(), d.advance(ctx, f.State().Tip()))
}
