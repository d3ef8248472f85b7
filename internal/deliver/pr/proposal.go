package pr

import (
	"cmp"
	"context"
	"slices"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/forge"
)

// proposal is a pull request as the run would have it.
type proposal struct {
	// task is empty for a proposal of the whole run.
	task, branch string
	// needs holds all the proposals that this one builds on, however indirectly. It is stacked on parent.
	needs  []*proposal
	needed map[*proposal]bool
	parent *proposal
	// commits are to be put on onto, and then merged into the branch base. tasks names those that made them.
	commits    []deliver.Commit
	tasks      []string
	onto, base string

	pull forge.Pull
	row  *Row
}

func (p *proposal) published() bool { return p.pull.Number != 0 }

// described returns the tasks that the description is about.
func (p *proposal) described() []string {
	if p.task != "" {
		return []string{p.task}
	}
	return p.tasks
}

// need adds another proposal, and all that it needs, to those that p builds on.
func (p *proposal) need(other *proposal) {
	if p.needed[other] {
		return
	}
	for _, need := range append(slices.Clip(other.needs), other) {
		if !p.needed[need] {
			p.needed[need] = true
			p.needs = append(p.needs, need)
		}
	}
}

// tasksOf returns the tasks that made some commits, in the plan's order.
func (o *opener) tasksOf(commits []deliver.Commit) (tasks []string) {
	seen := map[string]bool{"": true}
	for _, commit := range commits {
		if !seen[commit.Task] && o.places[commit.Task] != nil {
			seen[commit.Task] = true
			tasks = append(tasks, commit.Task)
		}
	}
	slices.SortFunc(tasks, func(a, b string) int { return o.history.tasks[a].index - o.history.tasks[b].index })
	return tasks
}

// openTask opens the pull request of one task, after those of its needs.
func (o *opener) openTask(ctx context.Context, id string) (*proposal, error) {
	if p := o.proposals[id]; p != nil {
		return p, nil
	}
	p := &proposal{task: id, needed: map[*proposal]bool{}}
	var needs []*proposal
	for _, need := range o.work.Needs(id) {
		if o.places[need] == nil {
			continue // it changed no file
		}
		needed, err := o.openTask(ctx, need)
		if err != nil {
			return nil, err
		}
		needs = append(needs, needed)
	}
	for _, need := range slices.Backward(needs) { // the last one often brings all the others
		p.need(need)
	}
	return p, o.open(ctx, p)
}

// needChangersOf has a task's proposal build on the tasks that merged before it and
// changed some files. It reports whether any of those is new to it.
func (o *opener) needChangersOf(ctx context.Context, p *proposal, files []string) (bool, error) {
	if p.task == "" {
		return false, nil
	}
	before := len(p.needs)
	own := o.places[p.task]
	for _, commit := range o.stack.Commits[:own[len(own)-1]] {
		places := o.places[commit.Task]
		changesOne := slices.ContainsFunc(commit.Files, func(file string) bool { return slices.Contains(files, file) })
		if commit.Task == "" || places == nil || places[0] >= own[0] || !changesOne {
			continue
		}
		other, err := o.openTask(ctx, commit.Task)
		if err != nil {
			return false, err
		}
		p.need(other)
	}
	return len(p.needs) > before, nil
}

// place sets where a proposal's commits go, and for a task's, which they are. A pull request has only one base,
// so it is stacked on the need that has the most needs itself, and holds the commits of any that this one lacks.
func (o *opener) place(ctx context.Context, p *proposal) error {
	p.parent = nil
	anyMerged := false
	for _, need := range p.needs {
		switch {
		case need.pull.State == forge.Merged:
			anyMerged = true
		case need.pull.State != forge.Open || need.row.Action == Failed:
			return fault.Errorf("it builds on task %q, whose pull request is not open or not up to date", need.task)
		case p.parent == nil || len(need.needs) > len(p.parent.needs):
			p.parent = need
		}
	}
	p.base, p.onto = o.defaultBase, o.stack.Base
	if o.Base == "" && !isDsrBranch(p.pull.Base) {
		p.base = cmp.Or(p.pull.Base, p.base)
	}
	if p.parent != nil {
		p.base = p.parent.pull.Branch
	}
	baseHead := o.heads[p.base]
	if err := o.remote.Fetch(ctx, baseHead); err != nil {
		return err
	}
	last := markerOf(p.pull.Body).push.Onto
	switch {
	case p.parent != nil:
		p.onto = baseHead
	case anyMerged && o.work.Repo.Contains(ctx, baseHead, last) && o.work.Repo.Contains(ctx, last, p.onto):
		p.onto = last // it need not follow every move of the base
	case anyMerged:
		p.onto = baseHead
	}
	if p.task != "" {
		p.commits = o.commitsOf(p)
		p.tasks = o.tasksOf(p.commits)
	}
	return nil
}

// commitsOf returns the commits of a task, with those of its needs that what it is put on may lack.
func (o *opener) commitsOf(p *proposal) (commits []deliver.Commit) {
	places := slices.Clone(o.places[p.task])
	for _, need := range p.needs {
		if p.parent != nil && need != p.parent && !p.parent.needed[need] {
			places = append(places, o.places[need.task]...)
		}
	}
	slices.Sort(places)
	for _, i := range places {
		commits = append(commits, o.stack.Commits[i])
	}
	return commits
}
