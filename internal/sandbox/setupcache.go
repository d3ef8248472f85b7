package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dsr/internal/fsutil"
)

// A host without mounts can't give a cell a ~/.cache of its own. There a setup
// with the whole network, whose files are the user's, writes the real one. Any
// other setup may write only the folders that such a one made, and since an agent
// may have steered it, those last only as long as the run.
type setupCache struct {
	mu   sync.Mutex
	made []string
}

// sharesCache reports whether the cell's commands are setups on such a host.
func (c *Cell) sharesCache() bool { return c.area.KeepCache != "" && !c.sandbox.host.canMount() }

// writableCache returns the parts of the user's cache that a command in the cell may write.
func (c *Cell) writableCache(network bool) []string {
	s := c.sandbox
	switch {
	case !c.sharesCache():
		return nil
	case network:
		return s.shared().caches.shared
	}
	s.setupCache.mu.Lock()
	defer s.setupCache.mu.Unlock()
	return slices.Clone(s.setupCache.made)
}

// watchCache returns a function to call after a command, which notes what that made in the user's cache.
func (c *Cell) watchCache(cmd Command) func() {
	if !c.sharesCache() || !cmd.Network {
		return func() {}
	}
	caches := c.sandbox.shared().caches
	caches.create(true)
	before := entriesOf(caches.shared)
	return func() {
		sc := &c.sandbox.setupCache
		sc.mu.Lock()
		defer sc.mu.Unlock()
		for _, path := range entriesOf(caches.shared) {
			holdsStore := slices.ContainsFunc(caches.downloads, func(store string) bool { return within(store, path) })
			if !slices.Contains(before, path) && !holdsStore {
				sc.made = append(sc.made, path)
			}
		}
	}
}

func entriesOf(dirs []string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // one that is missing has none
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (sc *setupCache) remove() (err error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, path := range sc.made {
		err = errors.Join(err, fsutil.RemoveAll(path))
	}
	sc.made = nil
	return err
}
