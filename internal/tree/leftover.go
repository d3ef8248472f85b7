package tree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/git"
)

// ErrNoTree is what [Pool.Attach] returns for a tree that is gone, half made or already released.
var ErrNoTree = errors.New("no such tree is left")

// A view is in the slot of each tree that commands see at the checkout's path.
type view struct {
	Version int `json:"version"`
	// Layers lie under the tree's changes, topmost first. A plain folder has none.
	Layers []string `json:"layers"`
}

const viewVersion = 1

func (t *Tree) writeView(stack []string) error {
	v := view{Version: viewVersion}
	for _, dir := range stack {
		v.Layers = append(v.Layers, strings.TrimPrefix(dir, t.pool.opts.Dir+"/"))
	}
	return fsutil.WriteWhole(t.inSlot(viewFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(v) })
}

// readView returns the layers of the tree in a slot. The error is [fs.ErrNotExist] if it has no view.
func readView(slot string) (stack []string, err error) {
	file := filepath.Join(slot, viewFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var v view
	if json.Unmarshal(data, &v) != nil || v.Version != viewVersion {
		return nil, fmt.Errorf("%s: damaged, or written by a newer dsr", file)
	}
	for _, name := range v.Layers {
		stack = append(stack, filepath.Join(filepath.Dir(slot), name))
	}
	return stack, nil
}

// Attach takes back, as it is, the tree that a killed process left at dir. The
// spec's Work and settled are what the tree's Start and Settled were.
func (p *Pool) Attach(ctx context.Context, dir string, spec Spec, settled string) (*Tree, error) {
	slot := fsutil.Resolve(filepath.Dir(fsutil.Abs(dir)))
	if filepath.Dir(slot) != p.opts.Dir || !p.claim(slot) {
		return nil, fmt.Errorf("%s: %w", dir, ErrNoTree)
	}
	t, err := p.leftOver(ctx, slot)
	if err != nil {
		p.disown(slot)
		return nil, err
	}
	t.spec, t.Start, t.Settled = spec, spec.Work, settled
	return t, nil
}

func (p *Pool) leftOver(ctx context.Context, slot string) (*Tree, error) {
	link := filepath.Join(slot, baseLink)
	start, err := os.Readlink(link)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", slot, ErrNoTree)
	}
	if err != nil {
		return nil, err
	}
	if _, err := p.opts.Repo.TreeOf(ctx, start); err != nil {
		return nil, err
	}
	t, err := p.treeAt(ctx, slot)
	if err != nil {
		return nil, err
	}
	t.Start, t.Settled, t.storage = start, start, copies{}
	t.since, err = fsutil.ChangeTime(link)
	if err != nil {
		return nil, err
	}
	t.checkout, err = p.readCheckout(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(t.Dir); err != nil {
		return nil, err
	}
	stack, err := readView(slot)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	return t, t.restoreView(ctx, stack)
}

// restoreView mounts a left-over tree again or, where it can't be, makes a plain folder of it.
func (t *Tree) restoreView(ctx context.Context, stack []string) error {
	for _, dir := range stack {
		// Without a layer, its files would pass for deleted.
		if _, err := os.Stat(dir); err != nil {
			return err
		}
	}
	box := t.pool.opts.Sandbox
	usable := box == nil || t.pool.mounts() && (stack == nil || box.CanUseOverlays())
	if usable && (stack == nil || t.mount(stack) == nil) {
		t.mounted = true
		if stack != nil {
			t.storage = &overlays{}
		}
		return nil
	}
	if stack != nil {
		err := errors.Join(fsutil.RemoveAll(t.Dir), os.Mkdir(t.Dir, 0o777))
		if err != nil {
			return err
		}
		if err := flatten(ctx, append([]string{t.inSlot(upperFolder)}, stack...), t.Dir); err != nil {
			return err
		}
	}
	_ = t.files.SetObjects(t.objects()) // an agent may have removed its repository
	if err := t.furnish(); err != nil {
		return err
	}
	return os.Remove(t.inSlot(viewFile))
}

// Salvage removes the trees that other processes left in dir. It first saves
// each one's changes under refPrefix, and keeps a tree whose changes it can't
// save. It returns the refs that it made, even with an error.
func Salvage(ctx context.Context, repo *git.Repo, dir, refPrefix string) ([]string, error) {
	repo.UseWorktrees()
	p := NewPool(Options{Repo: repo, Dir: dir})
	refs, err := p.Salvage(ctx, refPrefix)
	return refs, errors.Join(err, p.Close())
}

// Salvage is [Salvage] for the folder of a pool that is in use.
func (p *Pool) Salvage(ctx context.Context, refPrefix string) (refs []string, err error) {
	slots, err := p.folders(slotPrefix)
	for _, slot := range slots {
		if !p.claim(slot) {
			continue
		}
		ref := strings.TrimSuffix(refPrefix, "/") + "/" + filepath.Base(slot)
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

func (p *Pool) salvage(ctx context.Context, slot, ref string) (saved bool, err error) {
	t, err := p.leftOver(ctx, slot)
	if errors.Is(err, ErrNoTree) {
		return false, fsutil.RemoveAll(slot)
	}
	if err != nil {
		return false, err
	}
	change, err := t.Collect(ctx, t.Start)
	t.Leave()
	if err != nil {
		return false, err
	}
	saved = change.All != t.Start
	if saved {
		if err := p.opts.Repo.Keep(ctx, ref, change.All); err != nil {
			return false, err
		}
	}
	// The link goes first, or a half-removed tree would pass for more work.
	if err := os.Remove(t.inSlot(baseLink)); err != nil {
		return saved, err
	}
	return saved, fsutil.RemoveAll(slot)
}

// folders returns those of the pool's own that have a prefix and a number.
func (p *Pool) folders(prefix string) ([]string, error) {
	entries, err := os.ReadDir(p.opts.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		number, ok := strings.CutPrefix(entry.Name(), prefix)
		if ok && number != "" && strings.Trim(number, "0123456789") == "" {
			dirs = append(dirs, filepath.Join(p.opts.Dir, entry.Name()))
		}
	}
	return dirs, err
}

// removeUnusedLayers keeps those that lie under a tree that stays.
func (p *Pool) removeUnusedLayers() error {
	layers, layersErr := p.folders(layerPrefix)
	slots, slotsErr := p.folders(slotPrefix)
	if err := errors.Join(layersErr, slotsErr); err != nil {
		return err
	}
	for _, slot := range slots {
		stack, err := readView(slot)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil // it may need any of them, and salvaging it reports the damage
		}
		layers = slices.DeleteFunc(layers, func(dir string) bool {
			return slices.ContainsFunc(stack, func(files string) bool { return fsutil.Within(files, dir) })
		})
	}
	return removeEach(layers)
}
