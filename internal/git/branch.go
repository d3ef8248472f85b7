package git

import (
	"context"
	"errors"
	"slices"

	"dsr/internal/text"
)

const branchRefs = "refs/heads/"

// An EntangledError says that the tasks changed what no commit of the user's
// holds, so that a branch can't have the one without the other.
type EntangledError struct{ Files []string }

func (e *EntangledError) Error() string {
	return "the changes build on uncommitted work or on a submodule's files: " + text.List(e.Files)
}

// Detach returns a copy on head of the commits between tip and base, which is a snapshot
// of head. The copy holds none of the snapshot's uncommitted work. Where the two can't be
// parted, the error is an [*EntangledError].
func (r *Repo) Detach(ctx context.Context, head, base, tip string) (string, error) {
	switch base {
	case tip:
		return head, nil
	case head:
		return tip, nil
	}
	if err := r.checkSubmodules(ctx, head, base, tip); err != nil {
		return "", err
	}
	commits, err := r.Commits(ctx, base, tip)
	if err != nil {
		return "", err
	}
	tip, _, err = r.Copy(ctx, head, commits)
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return "", &EntangledError{Files: conflict.Files}
	}
	return tip, err
}

// BranchTip returns the commit of a local branch, or "" if there is no such branch.
func (r *Repo) BranchTip(ctx context.Context, name string) (string, error) {
	refs, err := r.Refs(ctx, branchRefs+name)
	return refs[branchRefs+name], err
}

// CheckedOutIn returns the worktree that is on a branch, or "".
func (r *Repo) CheckedOutIn(ctx context.Context, name string) (string, error) {
	return r.userGit().line(ctx, "", "for-each-ref", "--count=1", "--format=%(worktreepath)", "--", branchRefs+name)
}

// MoveBranch makes a branch, or points it at another commit. It fails while the branch is checked out.
func (r *Repo) MoveBranch(ctx context.Context, name, commit string) error {
	return r.updatingRefs([]string{branchRefs + name}, func(g git) error {
		return g.run(ctx, "", "branch", "--force", "--no-track", "--no-recurse-submodules", "--", name, commit)
	})
}

// checkSubmodules refuses changes inside a submodule, which no commit of the
// repository around it can hold.
func (r *Repo) checkSubmodules(ctx context.Context, head, base, tip string) error {
	sinceHead, err := r.changes(ctx, head, tip)
	if err != nil {
		return err
	}
	submodules := submodulesAmong(sinceHead)
	changed, err := r.Changed(ctx, base, tip)
	if err != nil {
		return err
	}
	inside := slices.DeleteFunc(changed, func(path string) bool { return !isUnder(path, submodules) })
	if len(inside) > 0 {
		return &EntangledError{Files: inside}
	}
	return nil
}

// submodulesAmong returns the paths that were submodules before the changes.
func submodulesAmong(changes []change) map[string]bool {
	submodules := map[string]bool{}
	for _, c := range changes {
		if c.from.mode == gitlinkMode {
			submodules[c.path] = true
		}
	}
	return submodules
}

// splitSnapshot sorts the paths in which a snapshot differs from a commit into those
// of submodules, which a snapshot holds as plain folders, and the rest.
func (r *Repo) splitSnapshot(ctx context.Context, commit, snapshot string) (ofSubmodules, rest []string, err error) {
	changes, err := r.changes(ctx, commit, snapshot)
	submodules := submodulesAmong(changes)
	for _, c := range changes {
		if submodules[c.path] || isUnder(c.path, submodules) {
			ofSubmodules = append(ofSubmodules, c.path)
		} else {
			rest = append(rest, c.path)
		}
	}
	return ofSubmodules, rest, err
}

// WithSubmodules returns a snapshot of commit whose submodules hold the files that they
// do in another snapshot, as a tree needs them. Without submodules it is commit itself.
func (r *Repo) WithSubmodules(ctx context.Context, commit, snapshot string) (string, error) {
	files, _, err := r.splitSnapshot(ctx, commit, snapshot)
	if err != nil {
		return "", err
	}
	filled := map[string]bool{}
	for _, file := range files {
		for dir := range parents(file) {
			filled[dir] = true
		}
	}
	gitlinks := map[string]bool{}
	for _, file := range files {
		gitlinks[file] = filled[file]
	}
	// A submodule that the snapshot lacks stays a link.
	files = slices.DeleteFunc(files, func(file string) bool { return !gitlinks[file] && !isUnder(file, gitlinks) })
	if len(files) == 0 {
		return commit, nil
	}
	return r.Overlay(ctx, commit, commit, snapshot, files...)
}

// WithUncommitted returns a snapshot of commit with the uncommitted work that another
// snapshot adds to head. If that work conflicts, only the submodules' files are added.
func (r *Repo) WithUncommitted(ctx context.Context, commit, head, snapshot string) (string, error) {
	if commit == head {
		return snapshot, nil
	}
	p, err := r.pinned(ctx)
	if err != nil {
		return "", err
	}
	tree, err := r.mergeTrees(ctx, p, commit, head, snapshot)
	if _, conflicts := errors.AsType[*ConflictError](err); conflicts {
		return r.WithSubmodules(ctx, commit, snapshot)
	}
	if err != nil {
		return "", err
	}
	return r.snapshotOf(ctx, p, tree, commit)
}

// Alone returns the files in which the tip differs from the branch that was made
// of it, which are the user's uncommitted work, and a commit of the tip without that
// work. Unlike the branch's own, it has the submodules' files, as a tree needs them.
func (r *Repo) Alone(ctx context.Context, branch, tip string) (commit string, uncommitted []string, err error) {
	published, err := r.BranchTip(ctx, branch)
	if err != nil || published == "" {
		return tip, nil, err
	}
	_, uncommitted, err = r.splitSnapshot(ctx, published, tip)
	if err != nil || len(uncommitted) == 0 {
		return tip, nil, err
	}
	commit, err = r.WithSubmodules(ctx, published, tip)
	return commit, uncommitted, err
}
