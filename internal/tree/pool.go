// Package tree gives each task a copy of the project, at any commit and with its
// dependencies installed.
//
// Start with [NewPool] and [Pool.Open]. Where the sandbox has mounts of its own, a
// tree is a copy-on-write view of frozen layers, and commands see it at the
// checkout's path. Elsewhere it is a folder of its own, which the pool reuses.
// Either way a tree's changes are on disk, so a kill loses none of them.
package tree

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
)

// Options say where a pool keeps its trees, and how commands see them.
type Options struct {
	Repo *git.Repo
	// Dir holds the trees. One process at a time may use it.
	Dir     string
	Sandbox *sandbox.Sandbox
	// Readable names folders that commands must be able to read, such as those of skills.
	Readable []string
	// Isolated trees show nothing of the checkout: no other commit, no installed
	// package, and no $DSR_CHECKOUT.
	Isolated bool
	// Seed, if set, is a folder of build caches. Each tree builds in a copy of its own, so none sees what another built.
	Seed string
}

// A Pool hands out trees. It is safe for concurrent use.
type Pool struct {
	opts     Options
	template lazy[*git.Template]
	storage  lazy[storage]
	checkout lazy[*checkout]
	// bare is what a setup starts from, and installed what a tree without one has.
	bare, installed lazy[*layer]
	setups          setups
	// copying holds a place for each tree that is being filled with copies.
	copying chan struct{}

	mu     sync.Mutex
	owned  map[string]bool // the slots of this process's trees; any others are left over
	free   []*Tree
	closed bool
}

// NewPool returns a pool, and touches nothing.
func NewPool(opts Options) *Pool {
	opts.Dir = fsutil.Resolve(fsutil.Abs(opts.Dir))
	return &Pool{opts: opts, owned: map[string]bool{}, copying: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// A Spec says what a tree holds.
type Spec struct {
	// Work is the commit whose files the tree has. From is its HEAD, so `git diff`
	// in the tree shows the change between the two.
	From, Work string
	// Base is the commit that they descend from, which no agent has touched.
	Base  string
	Setup Setup
	// SetupOn is the commit that the setup is for, if not Work, which may hold conflict markers.
	SetupOn string
	// Sows has the tree build in the pool's seed itself, for all later trees to see.
	Sows bool
}

// Open returns a tree with a commit's files, the ignored files that the
// checkout's .worktreeinclude names, and what the setup makes. With no setup it
// has the packages that the checkout has installed.
func (p *Pool) Open(ctx context.Context, spec Spec) (*Tree, error) {
	if spec.Setup.Script != "" {
		return p.openWithSetup(ctx, spec)
	}
	installed, err := p.installedLayer(ctx, spec.Base)
	if err != nil {
		return nil, err
	}
	t, err := p.fill(ctx, nil, spec, installed)
	if err != nil {
		return nil, err
	}
	return t.handOut(ctx)
}

// fill returns a tree that holds a spec's files and a layer. It uses t if that
// is not nil, and gives it up on failure.
func (p *Pool) fill(ctx context.Context, t *Tree, spec Spec, l *layer) (*Tree, error) {
	if t == nil {
		done, err := p.awaitTurn(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
		t = p.takeFree(l)
	}
	if t != nil {
		err := t.fill(ctx, spec, l)
		if err == nil {
			return t, nil
		}
		// Its last user may have spoilt a tree in a way that a new one won't be.
		t.discard()
	}
	t, err := p.newTree(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.fill(ctx, spec, l); err != nil {
		t.discard()
		return nil, err
	}
	return t, nil
}

// awaitTurn lets no more trees be copied at once than there are cores. More would
// make every task wait for all of them, and one that waits here may get a released tree.
func (p *Pool) awaitTurn(ctx context.Context) (done func(), err error) {
	store, err := p.chooseStorage()
	if err != nil || store.isCheap() {
		return func() {}, err
	}
	select {
	case p.copying <- struct{}{}:
		return func() { <-p.copying }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// takeFree returns a released tree, if it can one that holds the layer already, or nil.
func (p *Pool) takeFree(l *layer) *Tree {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return nil
	}
	i := max(0, slices.IndexFunc(p.free, func(t *Tree) bool { return t.layer == l }))
	t := p.free[i]
	p.free = slices.Delete(p.free, i, i+1)
	return t
}

func (p *Pool) newTree(ctx context.Context) (*Tree, error) {
	store, err := p.chooseStorage()
	if err != nil {
		return nil, err
	}
	slot, err := p.newFolder(slotPrefix)
	if err != nil {
		return nil, err
	}
	t, err := p.treeAt(ctx, slot)
	if err != nil {
		return nil, err
	}
	t.storage, t.mounted = store, p.mounts()
	if err := os.Mkdir(t.Dir, 0o777); err != nil {
		return nil, err
	}
	if t.mounted {
		return t, t.writeView(nil)
	}
	return t, t.furnish()
}

func (p *Pool) treeAt(ctx context.Context, slot string) (*Tree, error) {
	template, err := p.loadTemplate(ctx)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(slot, filepath.Base(p.opts.Repo.Root))
	return &Tree{Dir: dir, pool: p, slot: slot, files: template.At(dir, filepath.Join(slot, indexFile))}, nil
}

// The folders in a pool's own.
const (
	slotPrefix  = "tree"
	layerPrefix = "layer"
)

// newFolder makes a folder that this process owns. No name comes twice, so a path
// on record never leads to another task's tree. All are equally long, so one can
// take another's place even in a compiled file.
func (p *Pool) newFolder(prefix string) (string, error) {
	dir := filepath.Join(p.opts.Dir, fmt.Sprintf("%s%012d", prefix, rand.Uint64N(1e12)))
	p.claim(dir)
	if err := os.MkdirAll(p.opts.Dir, 0o700); err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o700)
}

// claim makes a folder this process's own, and reports whether it was nobody's.
func (p *Pool) claim(dir string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.owned[dir]
	p.owned[dir] = true
	return !taken
}

func (p *Pool) disown(dir string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.owned, dir)
}

// mounts reports whether commands see this pool's trees at the checkout's path.
func (p *Pool) mounts() bool {
	return p.opts.Sandbox != nil && p.opts.Sandbox.CanMountAt(p.opts.Repo.Root)
}

// chooseStorage takes overlays if one can be mounted on the pool's disk.
func (p *Pool) chooseStorage() (storage, error) {
	return p.storage.get(func() (storage, error) {
		if !p.mounts() || !p.opts.Sandbox.CanUseOverlays() {
			return copies{}, nil
		}
		dir, err := p.newFolder(layerPrefix)
		if err != nil {
			return nil, err
		}
		defer fsutil.Discard(dir)
		if !canMountOverlayIn(dir) {
			return copies{}, nil
		}
		return &overlays{}, nil
	})
}

// Close removes the trees that were released, and the layers that no other needs.
// The rest stay, to be attached or salvaged by another pool.
func (p *Pool) Close() error {
	p.mu.Lock()
	free := p.free
	p.free, p.closed = nil, true
	p.mu.Unlock()

	var slots []string
	for _, t := range free {
		slots = append(slots, t.slot)
	}
	err := errors.Join(removeEach(slots), p.removeUnusedLayers())
	_ = os.Remove(p.opts.Dir) // only if empty
	return err
}

// A lazy value is made when it is first needed. Unlike with [sync.OnceValues], a
// failure is not kept, since it may only be that the first caller was cancelled.
type lazy[T any] struct {
	mu    sync.Mutex
	made  bool
	value T
}

func (l *lazy[T]) get(create func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.made {
		return l.value, nil
	}
	value, err := create()
	l.value, l.made = value, err == nil
	return value, err
}
