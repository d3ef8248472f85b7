package deliver

import (
	"cmp"
	"context"
	"errors"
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
	if err == nil && s.Edited {
		err = w.readEdits(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	s.Commits, err = w.commits(ctx, s.Base, s.Tip)
	return s, err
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
	before, err := w.commits(ctx, s.Base, s.Tip)
	if err != nil {
		return err
	}
	edited, err := w.Repo.Changed(ctx, s.Tip, s.found)
	if err != nil {
		return err
	}
	s.Tip = s.found
	s.Base, err = w.forkPoint(ctx, s.Tip)
	if err != nil {
		return err
	}
	tasks, byTask := groupByTask(before)
	for _, id := range tasks {
		gone, err := w.isGone(ctx, byTask[id], s.Tip, edited)
		if err != nil {
			return err
		}
		if gone {
			s.Removed = append(s.Removed, id)
		}
	}
	return nil
}

// isGone reports whether none of the commits' changes is in tip. It goes by the files,
// as a commit that was squashed or reworded is still there, and one that was reverted is not.
func (w *Work) isGone(ctx context.Context, commits []Commit, tip string, edited []string) (bool, error) {
	wasEdited := func(file string) bool {
		_, found := slices.BinarySearch(edited, file)
		return found
	}
	if !slices.ContainsFunc(commits, func(c Commit) bool { return slices.ContainsFunc(c.Files, wasEdited) }) {
		return false, nil
	}
	reverted, err := w.revertWherePossible(ctx, tip, changesOf(commits))
	if err != nil || reverted != tip {
		return false, err
	}
	// Lines that the user has rewritten can't be reverted either, but nor can they be applied again.
	_, err = w.mergeAll(ctx, tip, changesOf(commits))
	if !isConflict(err) {
		return err == nil, err
	}
	return w.lacksTask(ctx, tip, commits[0])
}

// lacksTask reports whether no commit that leads to tip names the task of a commit.
func (w *Work) lacksTask(ctx context.Context, tip string, commit Commit) (bool, error) {
	entries, err := w.Repo.Commits(ctx, w.past.base.Commit, tip)
	named := slices.ContainsFunc(entries, func(e git.Entry) bool {
		return slices.Contains(w.tasksOf(e), commit.Task) || e.Subject() == commit.Subject()
	})
	return !named, err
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

// Pick returns a copy on onto of the commits of some tasks. The error may be a [*git.ConflictError].
func (w *Work) Pick(ctx context.Context, s *Stack, onto string, tasks ...string) (string, error) {
	return w.PickCommits(ctx, onto, ofTasks(s.Commits, tasks))
}

// PickCommits is [Work.Pick] for the given commits. Equal input gives equal copies.
func (w *Work) PickCommits(ctx context.Context, onto string, commits []Commit) (string, error) {
	tip, _, err := w.copyUntilConflict(ctx, onto, commits)
	return tip, err
}

// copyUntilConflict is [git.Repo.Copy], but tries a commit that conflicts once more, as its task made it.
func (w *Work) copyUntilConflict(ctx context.Context, onto string, commits []Commit) (tip string, done int, err error) {
	entries := make([]git.Entry, len(commits))
	for i, commit := range commits {
		entries[i] = commit.Entry
	}
	for tip = onto; ; done++ {
		var copied int
		tip, copied, err = w.Repo.Copy(ctx, tip, entries[done:])
		done += copied
		if !isConflict(err) {
			return tip, done, err
		}
		asMade, ok := w.asMade(ctx, commits[done])
		if !ok {
			return tip, done, err
		}
		next, failed := w.Repo.CopyAs(ctx, tip, entries[done], asMade.From, asMade.Work)
		if failed != nil {
			return tip, done, err
		}
		tip = next
	}
}

// asMade returns the change that a commit was merged from, unless the user has amended it.
// That change was made without the tasks that happened to merge first, so it leans on fewer lines.
func (w *Work) asMade(ctx context.Context, commit Commit) (orchestrator.Change, bool) {
	if commit.Task == "" {
		return orchestrator.Change{}, false
	}
	for _, change := range w.past.tasks[commit.Task].merged {
		again, err := w.merge(ctx, commit.Parent, change)
		if err != nil {
			continue
		}
		differing, err := w.Repo.Changed(ctx, again, commit.Commit)
		if err == nil && len(differing) == 0 {
			return change, true
		}
	}
	return orchestrator.Change{}, false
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
