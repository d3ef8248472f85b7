package deliver

import (
	"context"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// CheckBranchName fails if git could not make a run's branch once it is paid for.
func CheckBranchName(ctx context.Context, repo *git.Repo) error {
	inTheWay, err := repo.BranchTip(ctx, "dsr")
	if inTheWay != "" {
		return fault.Errorf("git can't make the branch dsr/RUN beside one named dsr").
			WithHint("rename that, as with git branch -m dsr use-dsr")
	}
	return err
}

// CheckMovable fails if the run's branch is checked out, since dsr never changes the user's HEAD or index.
func (w *Work) CheckMovable(ctx context.Context) error {
	worktree, err := w.Repo.CheckedOutIn(ctx, w.Branch())
	if worktree != "" {
		return fault.Errorf("the branch %s is checked out in %s, so it can't be moved", w.Branch(), worktree).
			WithHint("switch to another branch there first, as with git switch -")
	}
	return err
}

// Publish points the run's branch at all that has merged, less the user's uncommitted work, and
// returns its name, or "" if the run has never had a change. The error may be a
// [*git.EntangledError], when the branch holds only what could be parted from that work.
func (w *Work) Publish(ctx context.Context) (branch string, err error) {
	p := w.past
	if p.tip() == p.origin.Snapshot && !p.rebuilt {
		return "", nil
	}
	if err := w.recoverHead(ctx); err != nil {
		return "", err
	}
	next := orchestrator.Point{Snapshot: p.tip()}
	next.Commit, err = w.Repo.Detach(ctx, p.head.Commit, p.head.Snapshot, next.Snapshot)
	if err == nil {
		return w.Branch(), w.moveBranch(ctx, next)
	}
	// What was dropped must leave the branch all the same.
	if p.seen != "" && p.seen != p.head.Commit {
		if err := w.moveBranch(ctx, p.head); err != nil {
			return "", err
		}
	}
	return "", err
}

// MarkFailing has the commits of the published branch say that some tasks' checks fail there, and no others.
func (w *Work) MarkFailing(ctx context.Context, failing map[string]*orchestrator.Failure) (err error) {
	next := w.past.head
	next.Commit, err = w.restate(ctx, w.past.base.Commit, next.Commit, failing)
	if err != nil || next == w.past.head {
		return err
	}
	return w.moveBranch(ctx, next)
}

// restate returns tip, or a copy of it in which each commit since base says whether its task's check fails.
func (w *Work) restate(
	ctx context.Context, base, tip string, failing map[string]*orchestrator.Failure,
) (string, error) {
	commits, err := w.commits(ctx, base, tip)
	if err != nil || len(commits) == 0 {
		return tip, err
	}
	for i, commit := range commits {
		message := Restate(commit.Message(), failing[commit.Task] != nil)
		if commit.Task != "" && message != commit.Message() {
			commits[i].Entry = commit.Reworded(message)
		}
	}
	return w.PickCommits(ctx, commits[0].Parent, commits)
}

func (w *Work) moveBranch(ctx context.Context, next orchestrator.Point) error {
	p := w.past
	found, err := w.Repo.BranchTip(ctx, w.Branch())
	switch {
	case err != nil:
		return err
	case found == next.Commit:
	case found == "" || found == p.seen:
		err = w.Repo.MoveBranch(ctx, w.Branch(), next.Commit)
	default:
		err = fault.Errorf("the branch was changed while the run went on").
			WithHint("dsr resume %s puts the run's work on top of those changes", w.Run.ID)
	}
	if err != nil {
		return err
	}
	commits, err := w.commits(ctx, p.base.Commit, next.Commit)
	if err != nil {
		return err
	}
	last := map[string]string{}
	for _, commit := range commits {
		for _, id := range w.tasksOf(commit.Entry) {
			last[id] = commit.Commit
		}
	}
	return w.Record(orchestrator.Event{
		Kind: orchestrator.KindBranch, Branch: w.Branch(), Commit: next.Commit, Snapshot: next.Snapshot, Commits: last,
	})
}
