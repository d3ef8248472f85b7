package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dsr/internal/deliver"
	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/internal/workspace/trees"
	"dsr/orchestrator"
)

// inTrees is the layout of a run whose tasks work apart, and whose result is a branch.
type inTrees struct {
	parts   *parts
	request *Request
	repo    *git.Repo
	trees   *trees.Workspace
	work    *deliver.Work
}

func newInTrees(p *parts, request *Request) *inTrees {
	repo := p.changes.Repo
	l := &inTrees{parts: p, request: request, repo: repo, work: deliver.New(p.services.run, repo, p.journal.Record)}
	l.trees, p.commitMessage = p.useTrees(p.services.newPool(p.services.run.TreesDir())), l.commitMessage
	return l
}

func (l *inTrees) workspace() workspace.Workspace { return l.trees }

func (l *inTrees) apply(e orchestrator.Event) {
	l.trees.Apply(e)
	l.work.Observe(e)
}

func (l *inTrees) reopen(context.Context) ([]string, error) { return nil, nil }

func (l *inTrees) begin(ctx context.Context) error { return l.parts.base.Take(ctx) }

func (l *inTrees) conclude(ctx context.Context, state *orchestrator.State, finished *orchestrator.Event) error {
	if !l.parts.base.Taken() {
		return nil
	}
	sure := context.WithoutCancel(ctx)
	if err := l.makeBranch(sure, finished); err != nil {
		return err
	}
	var err error
	applies := l.request.Info.Apply && finished.Status != orchestrator.Cancelled
	if applies {
		_, err = l.work.Apply(sure)
	}
	l.checkBranch(ctx, *finished, l.work.Checked(state.Merged()), applies && err == nil)
	if err != nil {
		return fmt.Errorf("--apply changed nothing: %w", err)
	}
	return nil
}

func (l *inTrees) makeBranch(ctx context.Context, finished *orchestrator.Event) (err error) {
	finished.Branch, err = l.work.Publish(ctx)
	if entangled, ok := errors.AsType[*git.EntangledError](err); ok {
		finished.Text = fmt.Sprintf("there is no branch: the changes to %s build on work that is not committed, "+
			"or lie in a submodule; dsr apply brings them into the checkout", text.List(entangled.Files))
		return nil
	}
	if err != nil {
		finished.Branch = ""
		tip := git.Ref(l.work.Run.ID, "tip")
		return fmt.Errorf("can't make the branch %s; the work is at %s: %w", l.work.Branch(), tip, err)
	}
	return nil
}

// checkBranch checks the branch without the uncommitted work that the tasks started from, and were checked with.
// A task that needs that work, or may, is not verified, unless the result was applied to the checkout that has it.
func (l *inTrees) checkBranch(ctx context.Context, finished orchestrator.Event, tasks []string, applied bool) {
	base, journal := l.work.Base(), l.parts.journal
	if finished.Branch == "" || len(tasks) == 0 || base.Commit == base.Snapshot {
		return
	}
	alone, uncommitted, err := l.repo.Alone(context.WithoutCancel(ctx), finished.Branch, finished.Snapshot)
	if err == nil && len(uncommitted) == 0 {
		return
	}
	var failed map[string]*orchestrator.Failure
	canCheck := err == nil && l.parts.commands.Sandbox != nil
	if canCheck {
		journal.Notify("", "checking the branch without your uncommitted changes")
		failed, err = l.parts.checkEach(ctx, tasks, alone)
	}
	if !canCheck || err != nil || ctx.Err() != nil {
		journal.Warn("", "%s was checked only together with your uncommitted changes, which it doesn't hold", finished.Branch)
		if !applied && ctx.Err() == nil { // An interrupted run checks again when it is resumed.
			l.unverify(tasks, "its check ran only with your uncommitted changes")
		}
		return
	}
	if len(failed) == 0 {
		return
	}
	ids := slices.Sorted(maps.Keys(failed))
	journal.Warn("", "%s needs your uncommitted changes to %s, which it doesn't hold: without them, %s",
		finished.Branch, text.List(uncommitted), failed[ids[0]].Message)
	if err := l.work.MarkFailing(ctx, failed); err != nil {
		journal.Warn("", "its commits still say that they were checked: %v", err)
	}
	if !applied {
		l.unverify(ids, "its check fails without your uncommitted changes")
	}
}

func (l *inTrees) unverify(tasks []string, reason string) {
	why := orchestrator.Failf(orchestrator.CauseCheck, "%s; commit them, then run dsr rebase", reason)
	for _, id := range tasks {
		l.parts.journal.Record(orchestrator.Event{Kind: orchestrator.KindUnverified, Task: id, Failure: why})
	}
}
