package pr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/git"
	"dsr/internal/render"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Options say how to open pull requests.
type Options struct {
	// Each opens one for each task. A run that has such pull requests goes on that way.
	Each bool
	// Base is the branch to merge into. By default it is the one that is checked out if the
	// remote has the run's base there, and otherwise the repository's default branch.
	Base                          string
	Draft                         bool
	AllowUnpushed, AllowWorkflows bool
	// OnlyExisting opens no new pull request.
	OnlyExisting bool
	// Check runs some tasks' checks on a commit.
	Check deliver.Checker
	// Mask hides secrets in what a check prints.
	Mask func(string) string
}

// opener holds the state of one [Client.Open].
type opener struct {
	*Client
	Options
	stack *deliver.Stack
	// defaultBase is the base of a new pull request that builds on no other.
	defaultBase string
	// places holds the indexes in the stack of each task's commits.
	places    map[string][]int
	proposals map[string]*proposal
	rows      []*Row
}

// Open pushes the run's work, opens or updates its pull requests, and replies to the feedback that it has answered.
// What concerns one pull request is in its row. After an error, the report holds what was done before it.
func (c *Client) Open(ctx context.Context, opts Options) (Report, error) {
	o := &opener{Client: c, Options: opts, places: map[string][]int{}, proposals: map[string]*proposal{}}
	err := o.prepare(ctx)
	if err == nil {
		err = o.openAll(ctx)
	}
	var rows []Row
	for _, row := range o.rows {
		if row.Action != "" {
			rows = append(rows, *row)
		}
	}
	return c.report(rows), cmp.Or(context.Cause(ctx), err)
}

func (o *opener) prepare(ctx context.Context) (err error) {
	whole, hasWhole := o.pulls[o.branchOf("")]
	if o.Each && hasWhole && whole.State != forge.Closed {
		return fault.Errorf("the whole run has a pull request already: %s", whole.URL).
			WithHint("leave out --each to update it, or close it first")
	}
	for branch := range o.pulls {
		o.Each = o.Each || branch != o.branchOf("") && whole.State != forge.Open
	}
	o.stack, err = o.work.Stack(ctx)
	if err != nil {
		return err
	}
	if len(o.stack.Unpublished) > 0 {
		return fault.Errorf("some of the run's work is on no branch").
			WithHint("if it builds on uncommitted changes, commit and push those, then run dsr rebase")
	}
	for i, commit := range o.stack.Commits {
		if !slices.Contains(o.stack.Removed, commit.Task) {
			o.places[commit.Task] = append(o.places[commit.Task], i)
		}
	}
	if err := o.fetch(ctx); err != nil {
		return err
	}
	return o.findBase(ctx)
}

func (o *opener) findBase(ctx context.Context) error {
	o.defaultBase = o.Base
	if o.defaultBase == "" {
		current, err := o.work.Repo.CurrentBranch(ctx)
		if err == nil {
			err = o.remote.Fetch(ctx, o.heads[current])
		}
		if err != nil {
			return err
		}
		if !isDsrBranch(current) && o.work.Repo.Contains(ctx, o.heads[current], o.stack.Base) {
			o.defaultBase = current
		}
	}
	o.defaultBase = cmp.Or(o.defaultBase, o.repository.DefaultBranch)
	if o.heads[o.defaultBase] == "" {
		return fault.Errorf("the remote has no branch %q", o.defaultBase).WithHint("push it, or name another with --base")
	}
	return nil
}

func (o *opener) openAll(ctx context.Context) error {
	if repo := o.repository; repo.Parent != "" && len(o.pulls) == 0 {
		o.notify(fmt.Sprintf("%s, so these go to %s itself, and not to %s", noForks, repo.Path, repo.Parent))
	}
	tasks := o.tasksOf(o.stack.Commits)
	if !o.Each && len(o.stack.Commits) > 0 {
		return o.open(ctx, &proposal{tasks: tasks, commits: o.stack.Commits})
	}
	if own := len(o.places[""]); own > 0 {
		o.notify(fmt.Sprintf("the branch has %s of no single task, which --each leaves out", render.Count(own, "commit")))
	}
	if ids := o.unchanged(); ids != nil {
		o.notify("nothing was found to change for " + text.List(ids) + ", so there is nothing to propose")
	}
	for _, id := range tasks {
		if _, err := o.openTask(ctx, id); err != nil {
			return err
		}
	}
	return o.closeDropped(ctx)
}

// closeDropped reports the pull requests for which the run's branch has no commit, and closes those of dropped work.
func (o *opener) closeDropped(ctx context.Context) error {
	for _, pull := range o.ownPulls() {
		row := o.newRow(pull)
		if o.proposals[row.Task] != nil || (row.Task != "") != o.Each {
			continue
		}
		row.Action, row.Note = Skipped, "the run's branch has no commit for it"
		if pull.State == forge.Open && o.isDropped(row.Task) {
			pull.State = forge.Closed
			if err := o.forge.Update(ctx, pull); err != nil {
				return err
			}
			row.State, row.Action, row.Note = forge.Closed, Closed, "its work was dropped"
		}
		o.rows = append(o.rows, &row)
	}
	return nil
}

// isDropped reports whether the user rejected a task or, for "", any task.
func (o *opener) isDropped(task string) bool {
	for id, t := range o.history.tasks {
		if (task == "" || id == task) && (t.dropped() || slices.Contains(o.stack.Removed, id)) {
			return true
		}
	}
	return false
}

// open brings one proposal to the forge. Its error is one that the other proposals would meet too.
func (o *opener) open(ctx context.Context, p *proposal) error {
	p.branch = o.branchOf(p.task)
	p.row = &Row{Task: p.task, Branch: p.branch}
	o.proposals[p.task] = p
	o.rows = append(o.rows, p.row)
	if o.skip(p) {
		p.row.Action = Skipped
		return nil
	}
	push, err := o.pushProposal(ctx, p)
	if p.row.Action == Skipped {
		return nil
	}
	if err != nil {
		p.row.Action = Failed
		p.row.fail(err)
		o.sayHeldBack(ctx, p.pull, err)
		return ctx.Err()
	}
	err = o.describe(ctx, p, push)
	ofThisOne := []int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity}
	if err == nil {
		p.row.Replies, err = o.reply(ctx, p.pull, "", "dsr made a change, which is in "+push.Head+".")
		ofThisOne = append(ofThisOne, http.StatusForbidden) // its conversation may be locked
	}
	if forge.HasStatus(err, ofThisOne...) {
		p.row.Action = Failed
		p.row.fail(err)
		return nil
	}
	return err
}

// skip finds a proposal's pull request, and reports whether to leave the proposal alone.
func (o *opener) skip(p *proposal) bool {
	pull, exists := o.pulls[p.branch]
	other, hasOther := o.others[o.key(p)]
	reused := !slices.ContainsFunc(p.described(), func(id string) bool { return o.history.tasks[id].result.Reused == "" })
	switch {
	case exists && pull.State != forge.Open:
		p.row.Note = "it is " + string(pull.State)
	case exists:
		p.pull = pull
		p.row.setPull(pull)
		return false
	case hasOther && (other.State == forge.Open || reused):
		pull = other
		p.row.Note = fmt.Sprintf("run %s has proposed this already, and that is %s", markerOf(other.Body).run, other.State)
	case o.OnlyExisting:
		o.rows = o.rows[:len(o.rows)-1]
		return true
	default:
		return false
	}
	p.pull = pull
	p.row.setPull(pull)
	return true
}

// key returns what is the same for the same tasks in any run.
func (o *opener) key(p *proposal) string {
	var parts []string
	for _, id := range slices.Sorted(slices.Values(p.described())) {
		t := o.history.tasks[id]
		parts = append(parts, id, cmp.Or(t.Title, t.Prompt))
	}
	if parts == nil {
		return digest(o.work.Run.ID)
	}
	return digest(parts...)
}

// pushProposal pushes a proposal's branch. A task whose change doesn't apply without the
// changes of earlier tasks is stacked on those, as if it needed them.
func (o *opener) pushProposal(ctx context.Context, p *proposal) (push orchestrator.Push, err error) {
	for {
		if err := o.place(ctx, p); err != nil {
			return push, err
		}
		push, err = o.nextPush(ctx, p)
		conflict, conflicts := errors.AsType[*git.ConflictError](err)
		if !conflicts {
			break
		}
		stacked, stackErr := o.needChangersOf(ctx, p, conflict.Files)
		if stackErr != nil {
			return push, stackErr
		}
		if !stacked {
			return push, fault.Errorf("it doesn't apply to its branch: %w", err).
				WithHint("dsr diff shows the change; bring it there by hand, or open one pull request for the whole run")
		}
	}
	if err != nil {
		return push, err
	}
	if push.Head == p.onto && !p.published() {
		p.row.Action, p.row.Note = Skipped, "its base has the change already"
		return push, nil
	}
	moved := push.Head != o.heads[p.branch]
	marked := markerOf(p.pull.Body).push
	if !moved && !push.Own && marked.Tree == push.Tree {
		return marked, nil // someone else has pushed, and dsr has nothing to add
	}
	if err := o.push(ctx, p, push); err != nil {
		return push, err
	}
	if moved {
		p.row.Action = Updated
	}
	return push, nil
}

// describe opens a proposal's pull request, or brings its words up to date.
func (o *opener) describe(ctx context.Context, p *proposal, push orchestrator.Push) (err error) {
	title := o.title(p)
	body := o.description(p, marker{run: o.work.Run.ID, key: o.key(p), title: digest(title), push: push})
	old := p.pull
	if !p.published() {
		pull := forge.Pull{Title: title, Body: body, Branch: p.branch, Base: p.base, Draft: o.Draft}
		p.pull, err = o.forge.Create(ctx, pull)
		if err == nil {
			p.row.Action = Opened
			p.row.setPull(p.pull)
		}
		return err
	}
	// A browser saves a description with other line endings.
	old.Body = strings.ReplaceAll(old.Body, "\r\n", "\n")
	p.pull.Body, p.pull.Base = replaceOwnPart(old.Body, body), p.base
	if markerOf(old.Body).title == digest(old.Title) {
		p.pull.Title = title
	}
	p.row.Action = cmp.Or(p.row.Action, Unchanged)
	if p.pull == old {
		return nil
	}
	p.row.Action = Updated
	p.row.setPull(p.pull)
	return o.forge.Update(ctx, p.pull)
}
