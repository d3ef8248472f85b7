package tree

import (
	"context"
	"os"

	"dsr/internal/fsutil"
)

// ownCache returns the folder of an isolated tree's build caches, or "" if it shares the sandbox's.
func (t *Tree) ownCache() string {
	switch seed := t.pool.opts.Seed; {
	case seed == "":
		return ""
	case t.spec.Sows:
		return seed
	}
	return t.inSlot(buildsFolder)
}

// copySeed gives a tree caches of its own that start as warm as the pool's seed,
// or as the setup that it shares left them.
func (t *Tree) copySeed(ctx context.Context) error {
	seed, own := t.pool.opts.Seed, t.ownCache()
	if own == "" {
		return nil
	}
	if own == seed {
		return os.MkdirAll(seed, 0o700)
	}
	if t.layer != nil && fsutil.IsDir(t.layer.builds()) {
		seed = t.layer.builds()
	}
	if err := fsutil.RemoveAll(own); err != nil {
		return err
	}
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	files := manifest{}
	if err := files.addAll(ctx, seed, ".", func(string) bool { return false }); err != nil {
		return err
	}
	return copier{from: seed, to: own}.copy(ctx, files.sorted())
}

// freezeOwnCache moves a tree's own caches to a layer, since a setup puts packages there too.
func (t *Tree) freezeOwnCache(l *layer) error {
	if own := t.ownCache(); own != "" && !t.spec.Sows {
		return os.Rename(own, l.builds())
	}
	return nil
}
