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
	if !l.parts.base.Taken() || len(l.parts.tasks) == 1 && !l.request.Reuse {
		return nil
	}
	sure := context.WithoutCancel(ctx)
	finished.Snapshot, err = l.repo.Snapshot(sure)
	if err != nil {
		return err
	}
	finished.Tree, err = l.repo.TreeOf(sure, finished.Snapshot)
	l.checkAgain(ctx, finished.Snapshot)
	return err
}

// checkAgain warns if a check that passed no longer does on the files as all of the tasks left them.
func (l *inPlace) checkAgain(ctx context.Context, final string) {
	var verified []string
	var changed bool
	upToDate := map[orchestrator.Check]bool{}
	for _, id := range slices.Sorted(maps.Keys(l.parts.tasks)) {
		outcome := l.parts.history.Of(id).Outcome
		changed = changed || len(outcome.Files) > 0
		if outcome.Verified {
			verified = append(verified, id)
		}
		if outcome.Verified && outcome.Work == final {
			upToDate[l.parts.tasks[id].Check()] = true
		}
	}
	if !changed {
		return
	}
	stale := slices.DeleteFunc(verified, func(id string) bool { return upToDate[l.parts.tasks[id].Check()] })
	err := l.parts.checker.Each(ctx, stale, func(ctx context.Context, task orchestrator.Task) error {
		verify := func(shell workspace.Shell) error { return l.parts.checker.Verify(ctx, task, shell) }
		return l.files.VisitCheckout(task, verify)
	})
	if err != nil && ctx.Err() == nil {
		l.parts.journal.Warn("", "after the changes of later tasks, %v", err)
	}
}
