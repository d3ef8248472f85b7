package pr

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/render"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// chain is some commits, copied one by one onto another.
type chain struct {
	// tips and trees hold the copy of each commit and its files, up to the first that conflicts.
	tips, trees []string
	conflict    error
}

func (c *Client) build(ctx context.Context, onto string, commits []deliver.Commit) (ch chain, err error) {
	tip := onto
	for _, commit := range commits {
		if commit.Parent == tip {
			tip = commit.Commit
		} else {
			tip, err = c.work.PickCommits(ctx, tip, []deliver.Commit{commit})
		}
		if _, conflicts := errors.AsType[*git.ConflictError](err); conflicts {
			ch.conflict = err
			break
		}
		if err != nil {
			return ch, err
		}
		ch.tips = append(ch.tips, tip)
	}
	ch.trees, err = c.work.Repo.Trees(ctx, ch.tips)
	return ch, err
}

// upTo returns how many of the chain's commits it takes to get one of the trees, or 0.
func (ch chain) upTo(trees ...string) int {
	for i, tree := range slices.Backward(ch.trees) {
		if slices.Contains(trees, tree) {
			return i + 1
		}
	}
	return 0
}

// lastPush returns dsr's latest push to a branch that is now at head. The journal records a push before
// it is made, and the description after; and another copy of the run may have pushed since.
func (c *Client) lastPush(ctx context.Context, branch, head string) orchestrator.Push {
	marked := markerOf(c.pulls[branch].Body).push
	for _, push := range slices.Backward(c.history.pushes[branch]) {
		if !c.work.Repo.Contains(ctx, head, push.Head) {
			continue
		}
		if marked.Head != push.Head && c.work.Repo.Contains(ctx, marked.Head, push.Head) &&
			c.work.Repo.Contains(ctx, head, marked.Head) {
			return marked
		}
		return push
	}
	return marked
}

// nextPush works out where a proposal's branch should be. It goes by files and not by hashes,
// which a drop, a rebase or an export may change. In order, it tries to:
//
//   - add the commits that the branch lacks, on top of whatever is there;
//   - replace the branch, if all of it is this run's own;
//   - add to it on the base that it had before.
func (c *Client) nextPush(ctx context.Context, p *proposal) (orchestrator.Push, error) {
	head := c.heads[p.branch]
	built, err := c.build(ctx, p.onto, p.commits)
	if err != nil {
		return orchestrator.Push{}, err
	}
	if head == "" {
		return replacement(p, built)
	}
	last := c.lastPush(ctx, p.branch, head)
	headTree, err := c.work.Repo.TreeOf(ctx, head)
	if err != nil {
		return orchestrator.Push{}, err
	}
	own := last.Own && last.Head == head || slices.Contains(built.tips, head)
	next := orchestrator.Push{Branch: p.branch, Onto: p.onto, Own: own}

	published := built.upTo(last.Tree, headTree)
	if own && (published == 0 || !c.work.Repo.Contains(ctx, head, p.onto)) {
		return replacement(p, built)
	}
	if published == 0 && last.Onto != "" && last.Onto != p.onto && c.work.Repo.Has(ctx, last.Onto) {
		next.Onto = last.Onto
		built, err = c.build(ctx, last.Onto, p.commits)
		published = built.upTo(last.Tree, headTree)
		p.row.Note = "it stays on its old base, since someone else has pushed to it"
	}
	if err != nil {
		return orchestrator.Push{}, err
	}
	if published == 0 {
		return orchestrator.Push{}, errBehind(p.branch)
	}
	next.Head, err = c.work.PickCommits(ctx, head, p.commits[published:])
	if err != nil {
		return orchestrator.Push{}, err
	}
	if built.conflict == nil {
		next.Tree = built.trees[len(built.trees)-1]
		return next, nil
	}
	next.Tree, err = c.work.Repo.TreeOf(ctx, next.Head)
	return next, err
}

func replacement(p *proposal, built chain) (orchestrator.Push, error) {
	if built.conflict != nil {
		return orchestrator.Push{}, built.conflict
	}
	last := len(built.tips) - 1
	return orchestrator.Push{
		Branch: p.branch, Head: built.tips[last], Onto: p.onto, Tree: built.trees[last], Own: true,
	}, nil
}

// push makes a push, once it has passed all that a push must.
func (o *opener) push(ctx context.Context, p *proposal, push orchestrator.Push) error {
	head := o.heads[p.branch]
	if push.Head != head {
		if err := o.checkPush(ctx, p, push); err != nil {
			return err
		}
	}
	if !slices.Contains(o.history.pushes[p.branch], push) {
		if err := o.work.Record(orchestrator.Event{Kind: orchestrator.KindPush, Push: &push}); err != nil {
			return err
		}
	}
	if push.Head == head {
		return nil
	}
	if err := o.remote.PushBranch(ctx, p.branch, push.Head, head); err != nil {
		return fault.Wrap(err).
			WithHint("check that the token may push, as %s; if someone pushed just now, run this again", noForks)
	}
	o.heads[p.branch] = push.Head
	return nil
}

func (o *opener) checkPush(ctx context.Context, p *proposal, push orchestrator.Push) error {
	from := push.Onto
	if o.work.Repo.Contains(ctx, push.Head, o.heads[p.branch]) {
		from = o.heads[p.branch]
	}
	commits, err := o.work.Repo.Commits(ctx, from, push.Head)
	if err != nil {
		return err
	}
	if err := o.checkUnpushed(ctx, p, push, len(commits)); err != nil {
		return err
	}
	var workflows []string
	for _, commit := range commits {
		workflows = append(workflows, commit.Files...)
	}
	workflows = slices.DeleteFunc(workflows, func(file string) bool {
		return !isWorkflow(file) && file != path.Clean(o.repository.CIFile)
	})
	if len(workflows) > 0 && !o.AllowWorkflows {
		slices.Sort(workflows)
		return fault.Errorf("it changes what CI runs: %s", text.List(slices.Compact(workflows))).
			WithHint("CI runs it with the repository's secrets; read it with dsr diff, then pass --allow-workflows")
	}
	return o.verify(ctx, p, push.Head)
}

// checkUnpushed refuses a push that would publish more than the run's own commits.
func (o *opener) checkUnpushed(ctx context.Context, p *proposal, push orchestrator.Push, own int) error {
	if o.AllowUnpushed {
		return nil
	}
	all, err := o.work.Repo.Count(ctx, push.Head, o.heads[p.base], o.heads[p.branch])
	if err != nil || all <= own {
		return err
	}
	return fault.Errorf("it would also publish %s of yours that %s lacks", render.Count(all-own, "commit"), p.base).
		WithHint("push those first, name the branch that has them with --base, or pass --allow-unpushed")
}

// verify runs the checks of a proposal's tasks on a commit, unless they passed on just those files.
func (o *opener) verify(ctx context.Context, p *proposal, commit string) error {
	tree, err := o.work.Repo.TreeOf(ctx, commit)
	if err != nil {
		return err
	}
	isRunsTip := o.treeOf(ctx, o.result.Tip) == tree
	var unchecked []string
	for _, id := range p.tasks {
		t := o.history.tasks[id]
		passedOnThese := isRunsTip && t.result.Verified
		if t.verified() && !passedOnThese && (len(p.tasks) > 1 || o.treeOf(ctx, t.passed.Work) != tree) {
			unchecked = append(unchecked, id)
		}
	}
	if len(unchecked) == 0 {
		return nil
	}
	o.notify("checking " + p.branch)
	commit, err = o.work.Repo.WithSubmodules(ctx, commit, o.work.Base().Snapshot)
	if err != nil {
		return err
	}
	failures, err := o.Check(ctx, unchecked, commit)
	if err != nil {
		return err
	}
	for _, id := range unchecked {
		failure := failures[id]
		if failure != nil {
			output := tail(strings.TrimSpace(o.Mask(failure.Output)), 2<<10)
			const hint = "if it leans on another task's change, open one pull request for the whole run"
			return fault.Errorf("on its own branch, %s", strings.TrimSpace(o.Mask(failure.Message)+"\n"+output)).
				WithHint("%s", cmp.Or(failure.Hint, hint))
		}
	}
	return nil
}

// treeOf returns "" for a commit that is gone.
func (o *opener) treeOf(ctx context.Context, commit string) string {
	if commit == "" {
		return ""
	}
	tree, _ := o.work.Repo.TreeOf(ctx, commit)
	return tree
}

// isWorkflow reports whether a file tells a CI service what to run.
func isWorkflow(file string) bool {
	file = strings.ToLower(file)
	folders := []string{
		".github/workflows", ".github/actions", ".gitea/workflows", ".gitea/actions", ".forgejo/workflows",
		".forgejo/actions", ".gitlab/ci", ".circleci", ".buildkite", ".woodpecker",
	}
	inFolder := func(folder string) bool { return fsutil.Within(file, folder) || fsutil.Within(folder, file) }
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(file), ".yml"), ".yaml")
	names := []string{"jenkinsfile", ".drone", ".woodpecker", ".travis", "azure-pipelines", "bitbucket-pipelines"}
	return slices.ContainsFunc(folders, inFolder) || slices.Contains(names, name) || strings.HasSuffix(name, ".gitlab-ci")
}
