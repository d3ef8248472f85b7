package tree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
)

// overlays keep each tree as the changes to a stack of layers. At the bottom of
// all is one checkout of the run's first commit.
type overlays struct {
	base lazy[*layer]

	mu        sync.Mutex
	shortcuts map[shortcutKey]*shortcut
}

// A shortcut is a layer with a commit's files on top of another layer. Without it, each
// of a thousand checks of one commit would write all that differs from the first commit.
type shortcut struct {
	opened int
	layer  lazy[*layer]
}

type shortcutKey struct {
	commit string
	over   *layer
}

// shortcutAfter is how often a commit is opened before it is worth the disk of a layer.
const shortcutAfter = 8

func canMountOverlayIn(dir string) bool {
	lower, upper, at := filepath.Join(dir, "lower"), filepath.Join(dir, "upper"), filepath.Join(dir, "at")
	if err := errors.Join(os.Mkdir(lower, 0o700), os.Mkdir(upper, 0o700), os.Mkdir(at, 0o700)); err != nil {
		return false
	}
	layers := sandbox.Layers{Lower: []string{lower}, Upper: upper, Work: filepath.Join(dir, "work")}
	overlay, err := sandbox.MountOverlay(at, layers)
	if err != nil {
		return false
	}
	defer overlay.Close()
	// On some disks the kernel mounts it read-only.
	return os.Mkdir(filepath.Join(overlay.Path(), "new"), 0o700) == nil
}

func (*overlays) isCheap() bool { return true }

func (*overlays) writable(t *Tree) string { return t.inSlot(upperFolder) }

func (o *overlays) prepare(ctx context.Context, p *Pool, l *layer, commit string) error {
	base, err := o.base.get(func() (*layer, error) {
		base, err := p.newLayer()
		if err != nil {
			return nil, err
		}
		template, err := p.loadTemplate(ctx)
		if err != nil {
			return nil, err
		}
		base.commit, base.index = commit, filepath.Join(base.dir, "index")
		return base, template.At(base.files(), base.index).Create(ctx, commit)
	})
	if err != nil {
		return err
	}
	l.commit, l.index, l.stack = base.commit, base.index, []string{base.files(), l.files()}
	return nil
}

func (o *overlays) fill(ctx context.Context, t *Tree, commit string, l *layer) error {
	nearest, err := o.nearestLayer(ctx, t, commit, l)
	if err != nil {
		return err
	}
	return o.fillFrom(ctx, t, commit, nearest)
}

// nearestLayer returns l or, for a commit that is opened often, its shortcut, which it makes in t.
func (o *overlays) nearestLayer(ctx context.Context, t *Tree, commit string, l *layer) (*layer, error) {
	s := o.countOpening(shortcutKey{commit, l})
	if s == nil || commit == l.commit {
		return l, nil
	}
	return s.layer.get(func() (*layer, error) {
		frozen, err := t.pool.newLayer()
		if err != nil {
			return nil, err
		}
		if err := o.fillFrom(ctx, t, commit, l); err != nil {
			return nil, err
		}
		frozen.commit = commit
		return frozen, o.freeze(ctx, t, frozen)
	})
}

// countOpening returns the shortcut for a key once that has been opened often enough, and until then nil.
func (o *overlays) countOpening(key shortcutKey) *shortcut {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shortcuts == nil {
		o.shortcuts = map[shortcutKey]*shortcut{}
	}
	if o.shortcuts[key] == nil {
		o.shortcuts[key] = new(shortcut)
	}
	s := o.shortcuts[key]
	s.opened++
	if s.opened <= shortcutAfter {
		return nil
	}
	return s
}

func (o *overlays) fillFrom(ctx context.Context, t *Tree, commit string, l *layer) error {
	t.unmount()
	upper, index := o.writable(t), t.inSlot(indexFile)
	err := errors.Join(fsutil.RemoveAll(upper), os.Mkdir(upper, 0o777), os.RemoveAll(index))
	if err != nil {
		return err
	}
	if err := errors.Join(git.ShareIndex(l.index, index), t.writeView(l.stack)); err != nil {
		return err
	}
	if err := t.mount(l.stack); err != nil {
		return err
	}
	return t.files.Switch(ctx, l.commit, commit)
}

func (t *Tree) mount(stack []string) (err error) {
	layers := sandbox.Layers{Lower: stack, Upper: t.inSlot(upperFolder), Work: t.inSlot(workFolder)}
	t.overlay, err = sandbox.MountOverlay(t.Dir, layers)
	if err == nil {
		t.files, t.stack = t.files.Through(t.overlay), stack
	}
	return err
}

func (o *overlays) freeze(_ context.Context, t *Tree, l *layer) error {
	t.unmount()
	upper := o.writable(t)
	l.index, l.stack = filepath.Join(l.dir, "index"), append([]string{l.files()}, t.stack...)
	return errors.Join(
		fsutil.RemoveAll(filepath.Join(upper, ".git")),
		os.Remove(l.files()),
		os.Rename(upper, l.files()),
		os.Rename(t.inSlot(indexFile), l.index))
}

func (o *overlays) inventory(ctx context.Context, t *Tree) (manifest, error) {
	found := manifest{}
	return found, found.addAll(ctx, o.writable(t), ".", isOwnRepository)
}

func isOwnRepository(name string) bool { return name == ".git" }

// mostPaths bounds those that a snapshot is limited to, since git compares every file with each.
const mostPaths = 100

// scope spares git a look at every file: only those in the upper layer, now or
// at first, can differ from the index.
func (*overlays) scope(t *Tree, found survey) []string {
	if t.manifest == nil || t.ranSetup || t.Settled != t.spec.Work {
		return nil
	}
	names := slices.Concat(found.changed, found.missing, found.folders)
	// These decide what git makes of files that stayed the same.
	if slices.ContainsFunc(names, steersGit) {
		return nil
	}
	if len(names) > mostPaths {
		tops := map[string]bool{}
		for _, name := range names {
			top, _, _ := strings.Cut(name, "/")
			tops[top] = true
		}
		names = slices.Collect(maps.Keys(tops))
	}
	if len(names) > mostPaths {
		return nil
	}
	return append([]string{}, names...)
}

func steersGit(name string) bool {
	return strings.HasPrefix(path.Base(name), ".git") || strings.Contains(name, "/.git/")
}
