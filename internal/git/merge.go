package git

import (
	"context"
	"path/filepath"

	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// A ConflictError says that a change can't be merged.
type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string {
	return "the changes conflict in " + text.List(e.Files)
}

// Merge returns one commit on tip with the change between from and work, or tip
// itself if that adds nothing. The three need not be related, so from can be a
// snapshot taken after setup, which leaves out what setup made. The error is a
// [*ConflictError] if tip changed the same lines, unless one side only added to a changelog.
func (r *Repo) Merge(ctx context.Context, tip, from, work, message string) (string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", err
	}
	tree, err := r.mergeTrees(ctx, p, tip, from, work)
	if err != nil {
		return "", err
	}
	if before, err := r.TreeOf(ctx, tip); err != nil || before == tree {
		return tip, err
	}
	return r.commit(ctx, p, tree, tip, p.userStamp(message))
}

// Overlay returns a child of onto in which the files that differ between from
// and work are as in work, whole. Unlike [Repo.Merge] it never conflicts.
// Naming paths limits it to them.
func (r *Repo) Overlay(ctx context.Context, onto, from, work string, only ...string) (string, error) {
	changes, err := r.changes(ctx, from, work)
	if err != nil {
		return "", err
	}
	changes = among(changes, only)
	records := make([]string, len(changes))
	for i, c := range changes {
		records[i] = c.to.mode + " " + c.to.hash + "\t" + c.path
	}
	return r.amend(ctx, onto, func(_ *pin, g git) error {
		return g.feed(ctx, records, "update-index", "-z", "--index-info")
	})
}

// amend returns a child of onto with what edit does to an index of its files, or
// onto itself if that is nothing.
func (r *Repo) amend(ctx context.Context, onto string, edit func(*pin, git) error) (string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", err
	}
	tree, err := editTree(ctx, p, onto, edit)
	if err != nil {
		return "", err
	}
	return r.snapshotOf(ctx, p, tree, onto)
}

// editTree returns the tree that edit makes of an index of some files.
func editTree(ctx context.Context, p *pin, files string, edit func(*pin, git) error) (string, error) {
	temp, err := p.temp()
	if err != nil {
		return "", err
	}
	defer fsutil.Discard(temp)
	g := p.withIndex(filepath.Join(temp, "index"))
	if err := g.run(ctx, "", "read-tree", files); err != nil {
		return "", err
	}
	if err := edit(p, g); err != nil {
		return "", err
	}
	return writeTree(ctx, g)
}

func (r *Repo) mergeTrees(ctx context.Context, p *pin, tip, from, work string) (string, error) {
	merge, err := r.mergeMarked(ctx, p, tip, from, work)
	if err == nil && merge.conflicted {
		return "", &ConflictError{Files: merge.files}
	}
	return merge.tree, err
}

func (r *Repo) mergeMarked(ctx context.Context, p *pin, tip, from, work string) (treeMerge, error) {
	base, theirs, err := r.treesOf(ctx, from, work)
	if err != nil {
		return treeMerge{}, err
	}
	ours, err := r.TreeOf(ctx, tip)
	switch {
	case err != nil:
		return treeMerge{}, err
	case base == ours:
		return treeMerge{tree: theirs}, nil
	case base == theirs || ours == theirs:
		return treeMerge{tree: ours}, nil
	}
	// Before git 2.40 merge-tree takes no base, so give it a history with just one.
	root, err := r.commit(ctx, p, base, "", fixedStamp("Base"))
	if err != nil {
		return treeMerge{}, err
	}
	sides := []string{ours, theirs}
	for i, tree := range sides {
		sides[i], err = r.commit(ctx, p, tree, root, fixedStamp("Side"))
		if err != nil {
			return treeMerge{}, err
		}
	}
	g := p.withoutIndex().setting("merge.conflictStyle", "diff3")
	out, err := g.list(ctx, "", "merge-tree", "--write-tree", "-z", "--no-messages", sides[0], sides[1])
	if exitedWith(err, 1) && len(out) > 0 {
		return r.markConflicts(ctx, p, out[0], out[1:], sides)
	}
	if err != nil {
		return treeMerge{}, err
	}
	return treeMerge{tree: out[0]}, nil
}
