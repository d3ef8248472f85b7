package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// A Tree is a copy of the project for one task.
type Tree struct {
	Dir string // its top folder, which has the name of the checkout's

	pool    *Pool
	seed    *seed
	slot    string // the folder above Dir, where an agent can't write
	release sync.Once
}

// What a slot holds beside the tree.
const (
	baseIndex = ".dsr-index" // the files as they were handed out
	baseLink  = ".dsr-base"  // a symlink that names their commit, while the tree is in use
)

func (p *Pool) tree(slot string, s *seed) *Tree {
	return &Tree{Dir: filepath.Join(slot, filepath.Base(p.repo.Root)), pool: p, seed: s, slot: slot}
}

func (t *Tree) git() git {
	return t.seed.in(t.Dir).withIndex(filepath.Join(t.slot, baseIndex))
}

// Snapshot returns a child of parent that holds the tree's files, without
// ignored ones, or parent itself when nothing differs. It goes by the files
// alone, whatever an agent did with git.
func (t *Tree) Snapshot(ctx context.Context, parent string) (string, error) {
	temp, err := os.MkdirTemp(t.slot, ".dsr-step")
	if err != nil {
		return "", err
	}
	defer fsutil.Discard(temp)
	// Git replaces an index and never edits one, so a link is as good as a copy.
	index := filepath.Join(temp, "index")
	if os.Link(filepath.Join(t.slot, baseIndex), index) != nil {
		if err := copyFile(temp, "index", filepath.Join(t.slot, baseIndex)); err != nil {
			return "", err
		}
	}
	g := t.git().withIndex(index)
	// Included files are often secrets, and stay out even if no longer ignored.
	if err := t.seed.newScan(g, func(name string) bool { return t.seed.included[name] }).run(ctx); err != nil {
		return "", err
	}
	tree, err := writeTree(ctx, g)
	if err != nil {
		return "", err
	}
	return t.pool.repo.snapshotOf(ctx, t.seed.pin, tree, parent)
}

// Force returns a child of work that also holds the named files of the tree, even
// if git ignores them, or work itself if that adds nothing.
func (t *Tree) Force(ctx context.Context, work string, names []string) (string, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return t.seed.included[name] || newProber(t.Dir).kind(name) != file
	})
	if len(names) == 0 {
		return work, nil
	}
	return t.pool.repo.amend(ctx, work, func(_ *pin, g git) error {
		return g.in(t.Dir).feed(ctx, names, "update-index", "-z", "--add", "--replace", "--stdin")
	})
}

// IsProgram reports whether a file of the tree is an ELF or Mach-O executable.
func (t *Tree) IsProgram(name string) bool {
	name = filepath.Join(t.Dir, name)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
		return false
	}
	f, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0) // it may be a pipe by now
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [4]byte
	_, _ = f.Read(magic[:]) // a shorter file matches neither
	return string(magic[:]) == "\x7fELF" || string(magic[:]) == "\xcf\xfa\xed\xfe"
}

// Release gives the tree back to its pool. What no snapshot holds is lost.
func (t *Tree) Release() {
	t.release.Do(func() {
		if os.Remove(filepath.Join(t.slot, baseLink)) != nil {
			return // it stays, for Salvage
		}
		t.pool.mu.Lock()
		defer t.pool.mu.Unlock()
		t.pool.free = append(t.pool.free, t.slot)
	})
}
