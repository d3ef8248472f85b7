package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
)

// A Tree is a copy of the project for one task, or for one check.
type Tree struct {
	// Dir is the tree's top folder, and the name to attach it by. It may look empty
	// from outside, so reach the files through a cell.
	Dir string
	// Start is the commit that the work so far is counted from, and Settled a
	// snapshot of the tree at that time. What differs between them is no one's work.
	Start, Settled string

	pool    *Pool
	slot    string // the folder above Dir, where an agent can't write
	storage storage
	files   git.Worktree
	overlay *sandbox.Overlay // nil for a plain folder
	stack   []string         // the overlay's lower layers
	mounted bool             // commands see it at the checkout's path

	spec     Spec
	layer    *layer    // what it holds besides a commit; nil if it was attached
	checkout *checkout // what came from the checkout
	manifest manifest  // the entries that storage found in it when it was handed out
	since    time.Time // when that was, by the clock that stamps files
	// excused are the ignored files that were there when it last settled.
	excused map[string]bool

	setupKey  string        // what the installed dependencies are good for
	ranSetup  bool          // in this very tree, and not for a layer
	setupCell *sandbox.Cell // stays open if setup left something running in it
	share     *share
	released  bool
}

// What a slot holds beside the tree.
const (
	indexFile    = ".dsr-index" // the files as they were handed out
	baseLink     = ".dsr-base"  // a symlink that names their commit, while the tree is in use
	viewFile     = ".dsr-view"  // see [view]
	upperFolder  = ".dsr-upper"
	workFolder   = ".dsr-work"
	cacheFolder  = ".dsr-cache"  // what a setup in this very tree put in ~/.cache
	buildsFolder = ".dsr-builds" // its copy of the pool's seed
	hookFolder   = ".dsr-python"
)

// A storage is a way to keep trees on disk.
type storage interface {
	// prepare makes a layer of the checkout's files ready for trees that descend from base.
	prepare(ctx context.Context, p *Pool, l *layer, base string) error
	// fill makes a tree hold a commit and a layer, and nothing else.
	fill(ctx context.Context, t *Tree, commit string, l *layer) error
	// freeze puts in a layer what setup made of a tree, which must then be filled anew.
	freeze(ctx context.Context, t *Tree, l *layer) error
	// isCheap reports whether a new tree, or freezing one, costs next to nothing.
	isCheap() bool
	// writable returns the folder in which every change to a tree shows.
	writable(t *Tree) string
	// scope returns the paths that may differ from the tree's index, or nil for any.
	scope(t *Tree, found survey) []string
	// inventory lists what the writable folder holds as the tree is handed out, besides a commit.
	inventory(ctx context.Context, t *Tree) (manifest, error)
}

func (t *Tree) inSlot(name string) string { return filepath.Join(t.slot, name) }

// root returns the name by which this process reaches the tree's files.
func (t *Tree) root() string {
	if t.overlay != nil {
		return t.overlay.Path()
	}
	return t.Dir
}

func (t *Tree) fill(ctx context.Context, spec Spec, l *layer) (err error) {
	t.closeSetupCell()
	t.checkout, err = t.pool.readCheckout(ctx)
	if err != nil {
		return err
	}
	if err := fsutil.RemoveAll(t.inSlot(cacheFolder)); err != nil {
		return err
	}
	if err := t.storage.fill(ctx, t, spec.Work, l); err != nil {
		return err
	}
	t.spec, t.layer, t.Start, t.Settled = spec, l, spec.Work, spec.Work
	t.manifest, t.excused, t.ranSetup = nil, nil, false
	if err := t.copySeed(ctx); err != nil {
		return err
	}
	err = t.files.AddRepository(ctx, git.History{Head: spec.From, Files: spec.Work, Objects: t.objects()})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.root())
	if err != nil {
		return err
	}
	defer root.Close()
	// Git holds no empty folder, and a commit may hold a link in its place.
	return root.MkdirAll(filepath.Clean(t.pool.opts.Repo.Prefix), 0o777)
}

// handOut marks a filled tree whole. It gives the tree up on failure.
func (t *Tree) handOut(ctx context.Context) (_ *Tree, err error) {
	t.manifest, err = t.storage.inventory(ctx, t)
	if err == nil {
		t.since, err = createAfterAll(t.inSlot(baseLink), t.Start)
	}
	if err != nil {
		t.discard()
		return nil, err
	}
	return t, nil
}

// createAfterAll makes a symlink, and returns a time that is later than that of
// every change before it and no later than that of any after it.
func createAfterAll(link, target string) (time.Time, error) {
	if err := os.Symlink(target, link); err != nil {
		return time.Time{}, err
	}
	first, err := fsutil.ChangeTime(link)
	if err != nil {
		return first, err
	}
	for ; ; time.Sleep(time.Millisecond) {
		if err := unix.Lutimes(link, nil); err != nil {
			return first, err
		}
		now, err := fsutil.ChangeTime(link)
		if !now.Equal(first) {
			return now, err
		}
	}
}

// Release gives the tree back to its pool. What no commit holds is lost.
func (t *Tree) Release() {
	if t.released {
		return
	}
	t.Leave()
	t.released = true
	if err := os.Remove(t.inSlot(baseLink)); err != nil {
		return // it stays, to be salvaged
	}
	p := t.pool
	p.setups.leave(t.share)
	p.mu.Lock()
	keep := !t.storage.isCheap() && t.layer != nil && !p.closed
	if keep {
		// A copy, so that releasing this one again does nothing to its next user.
		next := *t
		next.share, next.setupKey, next.released = nil, "", false
		p.free = append(p.free, &next)
	}
	p.mu.Unlock()
	if !keep {
		fsutil.Discard(t.slot)
	}
}

// Leave ends the use of a tree, which stays on disk to be attached or salvaged.
func (t *Tree) Leave() {
	t.closeSetupCell()
	t.unmount()
}

func (t *Tree) unmount() {
	if t.overlay != nil {
		t.overlay.Close()
		t.overlay = nil
	}
}

// discard removes a tree that holds no work.
func (t *Tree) discard() {
	t.Leave()
	t.pool.setups.leave(t.share)
	t.share = nil
	err := os.Remove(t.inSlot(baseLink))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		fsutil.Discard(t.slot)
	}
}
