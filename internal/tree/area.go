package tree

import (
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
)

// Area returns what a cell needs in order to work in the tree. Any number of cells
// may be open on it, and each sees the others' writes. Close them before the tree.
func (t *Tree) Area() sandbox.Area {
	opts := t.pool.opts
	area := sandbox.Area{
		Root:     t.Root(),
		Dir:      filepath.Join(t.Root(), opts.Repo.Prefix),
		Readable: slices.Clone(opts.Readable),
		Env:      []string{"DSR_WORKTREE=" + t.Root()},
		Tree:     &sandbox.Tree{Dir: t.Dir, Overlay: t.overlay, Checkout: opts.Repo.Root, Isolated: opts.Isolated},
		Caches:   t.caches(),
		OwnCache: t.ownCache(),
	}
	if !opts.Isolated {
		area.Env = append(area.Env, sandbox.CheckoutVariable+"="+t.realCheckout())
		area.Readable = append(area.Readable, opts.Repo.CommonDir)
	}
	if !t.mounted {
		area.Env = append(area.Env, t.redirections()...)
		area.Readable = append(area.Readable, t.readable()...)
	}
	return area
}

// Root returns the path at which commands see the tree.
func (t *Tree) Root() string {
	if t.mounted {
		return t.pool.opts.Repo.Root
	}
	return t.Dir
}

// SetupCell returns the cell in which the setup left a server or temporary files
// for the check, or nil. It closes with the tree.
func (t *Tree) SetupCell() *sandbox.Cell { return t.setupCell }

// realCheckout returns the path at which commands see the user's checkout.
func (t *Tree) realCheckout() string {
	opts := t.pool.opts
	if opts.Sandbox == nil {
		return opts.Repo.Root
	}
	return opts.Sandbox.ViewOf(opts.Repo.Root)
}

// objects returns the path at which commands see the user's git objects, or "" if they don't.
func (t *Tree) objects() string {
	repo := t.pool.opts.Repo
	objects := filepath.Join(repo.CommonDir, "objects")
	switch {
	case t.pool.opts.Isolated:
		return ""
	case t.mounted && fsutil.Within(objects, repo.Root):
		return t.realCheckout() + strings.TrimPrefix(objects, repo.Root)
	}
	return objects
}

// caches returns the folders that hold what setup put in ~/.cache, the latest first.
func (t *Tree) caches() []string {
	dirs := []string{t.inSlot(cacheFolder)}
	if t.layer != nil {
		dirs = append(dirs, t.layer.cache())
	} else {
		for _, files := range t.stack {
			dirs = append(dirs, (&layer{dir: filepath.Dir(files)}).cache())
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !fsutil.IsDir(dir) })
}
