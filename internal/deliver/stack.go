package deliver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"dsr/internal/git"
	"dsr/orchestrator"
)

// A Commit is one commit of a run's branch.
type Commit struct {
	git.Entry
	// Task is the task that made it, or "" for a commit of the user's own, or a squash of several tasks.
	Task string
}

// A Stack is a run's branch as the user left it, with any work that has merged since.
// For a run in place, it is a commit for each task that passed, on no branch.
type Stack struct {
	// Base and Tip are the commits between which Commits lie, oldest first.
	Base, Tip string
	Commits   []Commit
	// Unpublished holds merged work that Tip lacks, as it can't be parted from
	// uncommitted work, or the branch was edited before it got there.
	Unpublished []Commit
	// Edited says that the user has changed the branch since dsr last saw it.
	Edited bool
	// Removed names the tasks whose work those edits took out.
	Removed []string

	found string // where the branch is; "" if there is none
}

// Stack reads the run's branch. If the user deleted it, it is as dsr left it.
func (w *Work) Stack(ctx context.Context) (*Stack, error) {
	p := w.past
	if err := w.recoverHead(ctx); err != nil {
		return nil, err
	}
	tip, err := w.mergedTip(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stack{Base: p.base.Commit}
	s.found, err = w.Repo.BranchTip(ctx, w.Branch())
	if err != nil {
		return nil, err
	}
	s.Tip, err = w.Repo.Detach(ctx, p.head.Commit, p.head.Snapshot, tip)
	_, entangled := errors.AsType[*git.EntangledError](err)
	if err != nil && !entangled {
		return nil, err
	}
	s.Edited = s.found != "" && s.found != p.seen && s.found != s.Tip
	if entangled || s.Edited {
		s.Tip = p.head.Commit
		s.Unpublished, err = w.commits(ctx, p.head.Snapshot, tip)
	}
	if err != nil {
		return nil, err
	}
	s.Commits, err = w.commits(ctx, s.Base, s.Tip)
	if err != nil || !s.Edited {
		return s, err
	}
	return s, w.readEdits(ctx, s)
}

// Rejected returns the tasks that the user dropped, or took off the branch if this clone has it.
func (w *Work) Rejected(ctx context.Context) []string {
	p := w.past
	var ids []string
	for id := range p.tasks {
		if p.state.Dropped(id) {
			ids = append(ids, id)
		}
	}
	if p.state == nil || p.shared() {
		return ids
	}
	found, err := w.Repo.BranchTip(ctx, w.Branch())
	if err != nil || found == "" || found == p.seen {
		return ids
	}
	stack, err := w.Stack(ctx)
	if err != nil {
		return ids // a clone may have the branch, and lack the run's other commits
	}
	return append(ids, stack.Removed...)
}

func (w *Work) mergedTip(ctx context.Context) (string, error) {
	if w.past.shared() {
		return w.commitInPlace(ctx)
	}
	return w.past.tip(), nil
}

// recoverHead works out the commit of a branch that the first release made, and did not record.
func (w *Work) recoverHead(ctx context.Context) error {
	p := w.past
	if p.branchedAt == "" {
		return nil
	}
	commit, err := w.Repo.Detach(ctx, p.head.Commit, p.head.Snapshot, p.branchedAt)
	if err == nil {
		p.head, p.seen, p.branchedAt = orchestrator.Point{Commit: commit, Snapshot: p.branchedAt}, commit, ""
	}
	return err
}

func (w *Work) commits(ctx context.Context, from, tip string) ([]Commit, error) {
	entries, err := w.Repo.Commits(ctx, from, tip)
	commits := make([]Commit, len(entries))
	for i, entry := range entries {
		commits[i].Entry = entry
		if tasks := w.tasksOf(entry); len(tasks) == 1 {
			commits[i].Task = tasks[0]
		}
	}
	return commits, err
}

// tasksOf returns the tasks of this run that a commit's message names.
func (w *Work) tasksOf(commit git.Entry) []string {
	if !slices.Contains(commit.Trailers(RunTrailer), w.Run.ID) {
		return nil
	}
	tasks := slices.DeleteFunc(commit.Trailers(TaskTrailer), func(id string) bool { return w.past.tasks[id] == nil })
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

// readEdits points a stack at the branch that the user has changed, and finds what they took out.
func (w *Work) readEdits(ctx context.Context, s *Stack) error {
	tasks, before := groupByTask(s.Commits)
	edited, err := w.Repo.Changed(ctx, s.Tip, s.found)
	if err != nil {
		return err
	}
	s.Tip = s.found
	s.Base, err = w.forkPoint(ctx, s.Tip)
	if err != nil {
		return err
	}
	s.Commits, err = w.commits(ctx, s.Base, s.Tip)
	if err != nil {
		return err
	}
	isEdited := setOf(edited)
	for _, id := range tasks {
		if !changeAny(before[id], isEdited) {
			continue
		}
		gone, err := w.isGone(ctx, before[id], s)
		if err != nil {
			return err
		}
		if gone {
			s.Removed = append(s.Removed, id)
		}
	}
	return nil
}

// isGone reports whether a stack lacks all that some commits of one task changed. It goes by the
// files, as a commit that was squashed or reworded is still there, and one that was reverted is not.
func (w *Work) isGone(ctx context.Context, commits []Commit, s *Stack) (bool, error) {
	reverted, err := w.mergeAll(ctx, s.Tip, reversed(changesOf(commits)))
	if !isConflict(err) {
		return reverted == s.Tip, err
	}
	// Other lines have changed beside the task's, so the files can't tell. Its work is there if a commit may hold it.
	files := map[string]bool{}
	for _, commit := range commits {
		maps.Copy(files, setOf(commit.Files))
	}
	mayHold := func(c Commit) bool { return c.Task == commits[0].Task || c.Task == "" && changeAny([]Commit{c}, files) }
	return !slices.ContainsFunc(s.Commits, mayHold), nil
}

// changeAny reports whether some of the commits change one of the files.
func changeAny(commits []Commit, files map[string]bool) bool {
	return slices.ContainsFunc(commits, func(c Commit) bool {
		return slices.ContainsFunc(c.Files, func(file string) bool { return files[file] })
	})
}

// forkPoint returns where a branch starts that the user may have rebased by hand.
func (w *Work) forkPoint(ctx context.Context, tip string) (string, error) {
	old := w.past.base.Commit
	commits, err := w.commits(ctx, old, tip)
	if err != nil {
		return "", err
	}
	first := slices.IndexFunc(commits, func(c Commit) bool { return len(w.tasksOf(c.Entry)) > 0 })
	below := tip
	if first >= 0 {
		below = commits[first].Parent
	}
	if below == old {
		return old, nil
	}
	fork, err := w.Repo.ForkPoint(ctx, below, w.Branch())
	return cmp.Or(fork, old), err
}

// groupByTask returns the commits of each task, and the tasks in the order of their first commits.
func groupByTask(commits []Commit) (tasks []string, byTask map[string][]Commit) {
	byTask = map[string][]Commit{}
	for _, commit := range commits {
		if commit.Task == "" {
			continue
		}
		if byTask[commit.Task] == nil {
			tasks = append(tasks, commit.Task)
		}
		byTask[commit.Task] = append(byTask[commit.Task], commit)
	}
	return tasks, byTask
}

func ofTasks(commits []Commit, tasks []string) []Commit {
	wanted := setOf(tasks)
	return slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return !wanted[c.Task] })
}

func changesOf(commits []Commit) []orchestrator.Change {
	changes := make([]orchestrator.Change, len(commits))
	for i, commit := range commits {
		changes[i] = orchestrator.Change{Task: commit.Task, From: commit.Parent, Work: commit.Commit}
	}
	return changes
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
