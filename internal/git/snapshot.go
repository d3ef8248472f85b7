package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"dsr/internal/fsutil"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// checkout is what one snapshot of the user's files leaves for the next.
type checkout struct {
	begun atomic.Int64 // how many snapshots have begun

	mu     sync.Mutex
	done   int64  // the number of the last that succeeded
	tree   string // what dsr's copy of the index holds; "" if there is no copy
	head   string
	commit string
	sparse map[string]bool
}

// Snapshot returns a commit of the checkout as it stands: staged, unstaged and
// untracked files, but not ignored ones. It is a child of HEAD, or HEAD itself
// when nothing differs, and equal files give an equal commit. Submodules that
// are checked out appear as plain folders. Calls that wait together share one
// look at the files, begun after all of them were made.
func (r *Repo) Snapshot(ctx context.Context) (string, error) {
	snapshot, _, err := r.SnapshotAndHead(ctx)
	return snapshot, err
}

// SnapshotAndHead is [Repo.Snapshot], with the HEAD that the snapshot stands on.
func (r *Repo) SnapshotAndHead(ctx context.Context) (snapshot, head string, err error) {
	c := &r.checkout
	arrived := c.begun.Load()
	p, err := r.pinned(ctx)
	if err != nil {
		return "", "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done > arrived {
		return c.commit, c.head, nil
	}
	number := c.begun.Add(1)
	// Git gives up when a file goes away under it, as those of running agents do.
	for range 5 {
		err = r.takeSnapshot(ctx, p)
		if err == nil {
			c.done = number
			return c.commit, c.head, nil
		}
		c.tree = ""
	}
	return "", "", err
}

func (r *Repo) takeSnapshot(ctx context.Context, p *pin) error {
	c := &r.checkout
	if c.tree == "" {
		if err := errors.Join(r.copyIndex(p), p.forgetBypassed(ctx)); err != nil {
			return err
		}
	}
	s := p.newScan(p.git, r.leftOut)
	var head string
	var group errgroup.Group
	group.Go(func() (err error) {
		head, err = r.Head(ctx)
		return err
	})
	group.Go(func() error { return s.run(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if c.tree != "" && !s.changed && head == c.head {
		return nil
	}
	tree, err := writeTree(ctx, p.git)
	if err != nil {
		return err
	}
	commit, err := r.snapshotOf(ctx, p, tree, head)
	if err != nil {
		return err
	}
	c.tree, c.head, c.commit, c.sparse = tree, head, commit, s.sparse
	return nil
}

// leftOut reports whether an untracked file is dsr's own, or one that the user
// can't read, such as what a container left behind.
func (r *Repo) leftOut(name string) bool {
	name = filepath.Join(r.Root, name)
	if fsutil.Within(name, r.GitDir) || fsutil.Within(name, r.pinDir) {
		return true
	}
	return errors.Is(unix.Access(name, unix.R_OK), fs.ErrPermission) && fsutil.IsRegular(name)
}

// copyIndex starts dsr's index from the user's, which knows what is tracked and
// which files need no reading.
func (r *Repo) copyIndex(p *pin) error {
	fsutil.Discard(filepath.Join(p.scratch, "index"))
	fsutil.Discard(filepath.Join(p.scratch, "index.lock"))
	entries, err := os.ReadDir(r.GitDir)
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type().IsRegular() && (name == "index" || strings.HasPrefix(name, "sharedindex.")) {
			fsutil.Discard(filepath.Join(p.scratch, name))
			err = errors.Join(err, copyFile(p.scratch, name, filepath.Join(r.GitDir, name)))
		}
	}
	return err
}
