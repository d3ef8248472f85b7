package pr

import (
	"context"
	"errors"
	"fmt"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// pushedTrailer names, in a commit of the run's branch, the commit of a pull request that it copies.
const pushedTrailer = "Dsr-Pushed"

// catchUp copies what people pushed to a pull request onto the run's branch, as part of its task, so that
// an agent sees it. It fails if another copy of the run has pushed work, since a revision could not be added to that.
func (c *Client) catchUp(ctx context.Context, pull forge.Pull, task string) error {
	last := markerOf(pull.Body).push
	pushedHere, untouched := false, false
	for _, push := range c.history.pushes[pull.Branch] {
		pushedHere = pushedHere || push.Head == last.Head
		untouched = untouched || push.Head == pull.Head && push.Own
	}
	if last.Head == "" || untouched {
		return nil
	}
	err := c.remote.Fetch(ctx, pull.Head)
	if err != nil || !c.work.Repo.Contains(ctx, pull.Head, last.Head) {
		return err
	}
	onBranch, err := c.work.Repo.Commits(ctx, last.Onto, pull.Head)
	if err != nil {
		return err
	}
	stack, err := c.work.Stack(ctx)
	if err != nil {
		return err
	}
	// Copies keep their messages, but for how the check went, so the run has a commit if it has that or the hash.
	gist := func(commit git.Entry) string { return deliver.Restate(commit.Message(), true) }
	known := map[string]bool{}
	for _, commit := range stack.Commits {
		known[gist(commit.Entry)] = true
		for _, hash := range commit.Trailers(pushedTrailer) {
			known[hash] = true
		}
	}
	var pushed []git.Entry
	for _, commit := range onBranch {
		byDsr := commit.Trailers(deliver.RunTrailer) != nil
		switch {
		case known[gist(commit)] || known[commit.Commit] || commit.IsMerge(): // a merge brings in the base
		case !byDsr:
			pushed = append(pushed, commit)
		case !pushedHere:
			return errBehind(pull.Branch)
		}
	}
	if c.work.Plan().Workspace == orchestrator.Shared {
		return nil // its agent works in the checkout
	}
	return c.copyToRun(ctx, stack.Tip, pushed, task)
}

func (c *Client) copyToRun(ctx context.Context, oldTip string, commits []git.Entry, task string) error {
	tip := oldTip
	for _, commit := range commits {
		message := fmt.Sprintf("%s\n\n%s: %s\n", commit.Subject(), pushedTrailer, commit.Commit)
		if task != "" {
			message += fmt.Sprintf("%s: %s\n%s: %s\n", deliver.RunTrailer, c.work.Run.ID, deliver.TaskTrailer, task)
		}
		next, err := c.work.Repo.Merge(ctx, tip, commit.Parent, commit.Commit, message)
		if _, conflicts := errors.AsType[*git.ConflictError](err); conflicts {
			c.notify(fmt.Sprintf("no agent will see commit %.10s, which conflicts with the run's other work", commit.Commit))
			continue
		}
		if err != nil {
			return err
		}
		tip = next
	}
	if tip == oldTip {
		return nil
	}
	return c.work.Repo.MoveBranch(ctx, c.work.Branch(), tip)
}

func errBehind(branch string) error {
	return fault.Errorf("%s holds commits that this copy of the run lacks", branch).
		WithHint("dsr overwrites no one's push: import the run's latest export, or change the branch by hand")
}
