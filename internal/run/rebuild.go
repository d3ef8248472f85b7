package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// rebuilds reports whether a resumption only drops tasks or moves the branch.
func (how Resumption) rebuilds() bool { return len(how.Drop) > 0 || how.Onto != "" }

// rebuild takes the branch as the user left it, then drops or rebases as asked. It records each new result.
func (l *inTrees) rebuild(ctx context.Context, how Resumption, record func(orchestrator.Event)) error {
	if err := l.work.CheckTasks(how.Drop...); err != nil {
		return err
	}
	if how.rebuilds() || len(how.FollowUps) > 0 || !l.work.Complete() {
		if err := l.work.CheckMovable(ctx); err != nil {
			return err
		}
	}
	accept := func(rebuilt *orchestrator.Rebuild, err error) error {
		if rebuilt == nil || err != nil {
			return err
		}
		if err := l.work.Keep(ctx, rebuilt); err != nil {
			return err
		}
		record(orchestrator.Event{Kind: orchestrator.KindRebuilt, Rebuild: rebuilt})
		l.tellOf(rebuilt)
		return nil
	}
	if err := accept(l.work.Adopt(ctx, l.check)); err != nil {
		return err
	}
	switch {
	case len(how.Drop) > 0:
		return accept(l.work.Drop(ctx, l.check, how.Drop...))
	case how.Onto != "":
		return accept(l.rebase(ctx, how.Onto))
	}
	return nil
}

// check is [parts.checkEach], but first says why the run is busy.
func (l *inTrees) check(ctx context.Context, ids []string, commit string) (map[string]*orchestrator.Failure, error) {
	if len(ids) > 0 {
		l.parts.journal.Notify("", "running the tasks' checks on %.12s", commit)
	}
	return l.parts.checkEach(ctx, ids, commit)
}

func (l *inTrees) tellOf(rebuilt *orchestrator.Rebuild) {
	journal := l.parts.journal
	journal.Notify("", "%s is rebuilt on %.12s", l.work.Branch(), rebuilt.Base.Commit)
	if broken := slices.Sorted(maps.Keys(rebuilt.Broken)); len(broken) > 0 {
		journal.Notify("", "the checks of %s fail there, so their work is not verified", text.List(broken))
	}
}

func (l *inPlace) rebuild(_ context.Context, how Resumption, _ func(orchestrator.Event)) error {
	if !how.rebuilds() {
		return nil
	}
	return fault.Errorf("run %s worked in place, so it has no branch", l.parts.services.run.ID).
		WithHint("dsr undo takes its changes back, and dsr apply --task ID then brings in those that you want")
}

// rebase needs a key only if some task's work does not carry over by itself.
func (l *inTrees) rebase(ctx context.Context, onto string) (*orchestrator.Rebuild, error) {
	rebuilt, err := l.work.Rebase(ctx, l.check, onto)
	if rebuilt == nil || err != nil {
		return nil, err
	}
	var pending []orchestrator.Task
	for _, change := range rebuilt.Pending {
		pending = append(pending, *l.parts.tasks[change.Task])
	}
	return rebuilt, l.parts.services.runner.CheckRoutes(pending, l.request.Info.Budget)
}

// withoutAgent ends a round that only an agent could do, in a session that has none.
func (p *parts) withoutAgent(step orchestrator.Step) orchestrator.Outcome {
	past := p.history.Of(step.Task)
	failure := *cmp.Or(past.Clash, orchestrator.Failf(orchestrator.CauseMerged, "it does not merge"))
	failure.Hint = "dsr resume has an agent do it again, and dsr drop --task " + step.Task + " rejects it"
	return orchestrator.Outcome{Failure: &failure, Ref: past.Outcome.Ref}
}

// checkEach is a [deliver.Checker]. It runs every distinct check to its end, and fails if one can't be run.
func (p *parts) checkEach(ctx context.Context, ids []string, commit string) (map[string]*orchestrator.Failure, error) {
	sharing := map[orchestrator.Check][]string{}
	for _, id := range ids {
		if task := p.tasks[id]; task.Verify != "" {
			sharing[task.Check()] = append(sharing[task.Check()], id)
		}
	}
	var mu sync.Mutex
	failed := map[string]*orchestrator.Failure{}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(p.services.runner.opts.Concurrency)
	for _, ids := range sharing {
		checks.Go(func() error {
			err := p.checker.OnCommit(ctx, ids[:1], commit)
			failure := orchestrator.FailureIn(ctx, err)
			if failure == nil || failure.Cause.Suspends() && failure.Cause != orchestrator.CauseTimeout {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, id := range ids {
				failed[id] = failure
			}
			return nil
		})
	}
	err := checks.Wait()
	return failed, err
}

// WithChecker calls use with a way to run the checks of a run's tasks on any commit, in the
// sandbox. It needs no key, and records nothing.
func (r *Runner) WithChecker(ctx context.Context, work *deliver.Work, use func(deliver.Checker) error) (err error) {
	s, err := r.openServices(work.Run, work.Plan())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.imported = work.Info().Imported
	if err := s.start(ctx, startOptions{noAgents: true}); err != nil {
		return err
	}
	if err := s.unsealPlan(); err != nil {
		return err
	}
	// The run's own folder of trees may hold the work of a task that was killed.
	scratch, err := fsutil.NewScratch(filepath.Join(work.Run.Dir, "checks"))
	if err != nil {
		return err
	}
	defer scratch.Close()
	p := s.newParts(&journal.Writer{}, tasksByID(s.plan))
	p.base.Apply(work.BaseEvent())
	trees := p.useTrees(s.newPool(scratch.Dir))
	return errors.Join(use(p.checkEach), trees.Close(context.WithoutCancel(ctx)))
}
