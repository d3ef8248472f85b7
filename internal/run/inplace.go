package run

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"dsr/internal/git"
	"dsr/internal/workspace"
	"dsr/internal/workspace/inplace"
	"dsr/orchestrator"
)

// inPlace is the layout of a run whose tasks work on the user's own files.
type inPlace struct {
	parts   *parts
	request *Request
	repo    *git.Repo // nil outside git
	files   *inplace.Workspace

	resumed    bool
	takingBase errgroup.Group
}

func newInPlace(p *parts, request *Request) *inPlace {
	project := p.services.settings.Project
	opts := inplace.Options{
		Dir: project.Dir, Root: project.Root, Run: p.services.run.ID, RunDir: p.services.run.Dir,
		Repo: p.changes.Repo, Base: p.base, Commands: p.commands,
		Alone: len(p.tasks) == 1, Confined: p.services.settings.Config.Sandbox.Enabled,
	}
	l := &inPlace{parts: p, request: request, repo: p.changes.Repo}
	if opts.Repo != nil {
		p.siteDiffers, p.settingsAt = l.hasIgnoredFiles, l.settingsAt
		opts.Installer = p.useTrees(p.services.newPool(p.services.run.TreesDir()))
	}
	l.files = inplace.New(opts)
	return l
}

func (l *inPlace) workspace() workspace.Workspace { return l.files }

func (l *inPlace) apply(e orchestrator.Event) { l.files.Apply(e) }

func (l *inPlace) reopen(ctx context.Context) ([]string, error) {
	l.resumed = true
	return l.files.Reopen(ctx)
}

// begin takes the base only for a run that a later one may reuse. Otherwise a task's first change does.
func (l *inPlace) begin(ctx context.Context) error {
	go l.files.Heartbeat(ctx)
	if l.repo == nil || !l.request.Info.Reusable {
		return nil
	}
	l.files.DistrustBase()
	if l.request.Reuse {
		return l.parts.base.Take(ctx)
	}
	l.takingBase.Go(func() error { return l.parts.base.Take(ctx) })
	return nil
}

func (l *inPlace) conclude(ctx context.Context, state *orchestrator.State, finished *orchestrator.Event) (err error) {
	if err := l.takingBase.Wait(); err != nil && ctx.Err() == nil && state.Stopped() == nil {
		l.parts.journal.Warn("", "the checkout has no snapshot, so --resume can't reuse this run: %v", err)
	}
	several := len(l.parts.tasks) > 1 || l.request.Reuse
	if !several || l.repo != nil && !l.parts.base.Taken() {
		return nil
	}
	if l.repo != nil {
		err = l.noteFiles(context.WithoutCancel(ctx), finished)
	}
	if err != nil {
		return err
	}
	return l.checkAgain(ctx, finished)
}

// noteFiles puts a snapshot of the files in the event that closes the run.
func (l *inPlace) noteFiles(ctx context.Context, finished *orchestrator.Event) (err error) {
	finished.Snapshot, err = l.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	finished.Tree, err = l.repo.TreeOf(ctx, finished.Snapshot)
	return err
}

// checkAgain fails the run if a check that passed no longer does on the files as all of the tasks left them.
func (l *inPlace) checkAgain(ctx context.Context, finished *orchestrator.Event) error {
	stale := l.stale(finished.Snapshot)
	broken, err := l.parts.checker.Broken(ctx, stale, func(ctx context.Context, task orchestrator.Task) error {
		verify := func(shell workspace.Shell) error { return l.parts.checker.Verify(ctx, task, shell) }
		return l.files.VisitCheckout(task, verify)
	})
	if ctx.Err() != nil {
		return nil
	}
	finished.Broken = broken
	if len(broken) == 0 {
		return err
	}
	failure := *broken[slices.Min(slices.Collect(maps.Keys(broken)))]
	failure.Message = "after the changes of later tasks, " + failure.Message
	return &failure
}

// stale lists the verified tasks whose checks have not passed on the final snapshot, which is "" outside git.
func (l *inPlace) stale(final string) (verified []string) {
	var changed bool
	upToDate := map[orchestrator.Check]bool{}
	for _, id := range slices.Sorted(maps.Keys(l.parts.tasks)) {
		outcome := l.parts.history.Of(id).Outcome
		changed = changed || len(outcome.Files) > 0
		if outcome.Verified {
			verified = append(verified, id)
		}
		if outcome.Verified && final != "" && outcome.Work == final {
			upToDate[l.parts.tasks[id].Check()] = true
		}
	}
	if !changed {
		return nil
	}
	return slices.DeleteFunc(verified, func(id string) bool { return upToDate[l.parts.tasks[id].Check()] })
}
