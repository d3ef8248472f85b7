package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"dsr/internal/fsutil"
)

// ErrNoTree is what [Pool.Attach] returns for a tree that is gone, half made or
// already released.
var ErrNoTree = errors.New("no such tree is left")

// A Pool hands out trees for tasks to work in, and reuses them, as resetting a
// tree is far cheaper than making one.
//
// A tree is not a linked worktree but a small repository that borrows the user's
// objects. So it takes no lock and leaves no entry in theirs, and an agent's
// commits and stashes are its own.
type Pool struct {
	repo *Repo
	dir  string

	mu    sync.Mutex
	owned map[string]bool // the slots of this process's trees; any others are left over
	free  []string

	seedMu sync.Mutex
	seed   *seed
}

// Pool returns a pool that keeps its trees in dir. One process at a time may use dir.
//
// Make it before the run's first snapshot. It tells the Repo that no agent works
// in the checkout, so that filters whose programs live there are safe to run.
func (r *Repo) Pool(dir string) *Pool {
	r.pinMu.Lock()
	defer r.pinMu.Unlock()
	r.pooled = true
	return &Pool{repo: r, dir: fsutil.Abs(dir), owned: map[string]bool{}}
}

// Get returns a tree with exactly a commit's files, and the ignored files of the
// checkout that its .worktreeinclude names.
func (p *Pool) Get(ctx context.Context, commit string) (*Tree, error) {
	return p.Continue(ctx, commit, commit)
}

// Continue is [Pool.Get] for work, with HEAD at from: in the tree, `git diff`
// shows the changes so far.
func (p *Pool) Continue(ctx context.Context, from, work string) (*Tree, error) {
	s, err := p.seeded(ctx)
	if err != nil {
		return nil, err
	}
	for {
		slot, used, err := p.take()
		if err != nil {
			return nil, err
		}
		t := p.tree(slot, s)
		if err = t.reset(ctx, from, work, used); err == nil {
			return t, nil
		}
		fsutil.Discard(slot)
		// Its last user may have spoilt a tree in a way that a new one won't be.
		if !used || ctx.Err() != nil {
			return nil, err
		}
	}
}

// take returns a free slot, or makes one.
func (p *Pool) take() (slot string, used bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.free); n > 0 {
		slot, p.free = p.free[n-1], p.free[:n-1]
		return slot, true, nil
	}
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return "", false, err
	}
	// No name comes twice, so a path on record never leads to another task's tree.
	if slot, err = os.MkdirTemp(p.dir, slotPrefix); err == nil {
		p.owned[slot] = true
	}
	return slot, false, err
}

const slotPrefix = "tree"

// claim makes a left-over slot this process's own, unless it is already.
func (p *Pool) claim(slot string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.owned[slot]
	p.owned[slot] = true
	return !taken
}

func (p *Pool) disown(slot string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.owned, slot)
}

// Attach takes back, as it is, the tree that a killed process left at dir.
func (p *Pool) Attach(ctx context.Context, dir string) (*Tree, error) {
	slot := filepath.Dir(fsutil.Abs(dir))
	if filepath.Dir(slot) != p.dir || !p.claim(slot) {
		return nil, fmt.Errorf("%s: %w", dir, ErrNoTree)
	}
	t, _, err := p.leftOver(ctx, slot)
	if err != nil {
		p.disown(slot)
	}
	return t, err
}

// leftOver returns the tree in a slot, and the commit that it started from.
func (p *Pool) leftOver(ctx context.Context, slot string) (*Tree, string, error) {
	base, err := os.Readlink(filepath.Join(slot, baseLink))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: %w", slot, ErrNoTree)
	}
	if err != nil {
		return nil, "", err
	}
	s, err := p.seeded(ctx)
	if err != nil {
		return nil, "", err
	}
	t := p.tree(slot, s)
	if _, err := os.Stat(t.Dir); err != nil {
		return nil, "", err
	}
	_, err = p.repo.TreeOf(ctx, base)
	if err != nil {
		return nil, "", err
	}
	return t, base, nil
}

// Close removes the trees that were released. The rest stay, to be attached or
// salvaged by another pool.
func (p *Pool) Close() error {
	p.mu.Lock()
	free := p.free
	p.free = nil
	p.mu.Unlock()
	errs := make([]error, len(free))
	var group sync.WaitGroup
	for i, slot := range free {
		group.Go(func() { errs[i] = fsutil.RemoveAll(slot) })
	}
	group.Wait()
	_ = os.Remove(p.dir) // only if empty
	return errors.Join(errs...)
}

// Salvage removes the trees that other processes left. It first saves each
// one's changes under refPrefix, and keeps a tree whose changes it can't save.
// It returns the refs that it made, even with an error.
func (p *Pool) Salvage(ctx context.Context, refPrefix string) (refs []string, err error) {
	entries, err := os.ReadDir(p.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		slot := filepath.Join(p.dir, entry.Name())
		if !isSlot(entry.Name()) || !p.claim(slot) {
			continue
		}
		ref := strings.TrimSuffix(refPrefix, "/") + "/" + entry.Name()
		saved, failure := p.salvage(ctx, slot, ref)
		if saved {
			refs = append(refs, ref)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("kept %s: %w", slot, failure))
		}
		p.disown(slot)
	}
	return refs, err
}

func isSlot(name string) bool {
	number, ok := strings.CutPrefix(name, slotPrefix)
	_, err := strconv.ParseUint(number, 10, 64)
	return ok && err == nil
}

func (p *Pool) salvage(ctx context.Context, slot, ref string) (saved bool, err error) {
	t, base, err := p.leftOver(ctx, slot)
	if errors.Is(err, ErrNoTree) {
		return false, fsutil.RemoveAll(slot)
	}
	if err != nil {
		return false, err
	}
	work, err := t.Snapshot(ctx, base)
	if err != nil {
		return false, err
	}
	if saved = work != base; saved {
		if err := p.repo.Keep(ctx, ref, work); err != nil {
			return false, err
		}
	}
	// The link goes first, or a half-removed tree would pass for more work.
	if err := os.Remove(filepath.Join(slot, baseLink)); err != nil {
		return saved, err
	}
	return saved, fsutil.RemoveAll(slot)
}
