package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dsr/internal/fsutil"
)

// A host without mounts can't give a cell a ~/.cache of its own. There a setup
// with the whole network, whose files are the user's, writes the real one. Any
// other setup may write only the folders that appeared while such a one ran.
// Since an agent may have steered it, those that it changes must not stay in use.
// They are renamed rather than removed, since nothing tells who else has written
// there, and last until a later run sets aside another of the same name.
type setupCache struct {
	mu      sync.Mutex
	made    []string
	changed []string // those of made that changed while a command could write them
	// open holds the last change of each that a background process can still write.
	open []map[string]time.Time
}

// sharesCache reports whether the cell's commands are confined setups on such a host.
func (c *Cell) sharesCache() bool {
	return c.area.KeepCache != "" && c.sandbox.Confines() && !c.sandbox.host.canMount()
}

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

// watchCache returns a function to call after a command, which notes what that did to the user's cache.
func (c *Cell) watchCache(cmd Command) func() {
	switch {
	case !c.sharesCache():
		return func() {}
	case cmd.Network:
		return c.sandbox.setupCache.watchForNew(c.sandbox.shared().caches)
	}
	before := map[string]time.Time{}
	for _, path := range c.writableCache(false) {
		before[path] = lastChangeIn(path)
	}
	return func() {
		sc := &c.sandbox.setupCache
		sc.mu.Lock()
		defer sc.mu.Unlock()
		if c.Lingers() {
			sc.open = append(sc.open, before)
		} else {
			sc.noteChanges(before)
		}
	}
}

func (sc *setupCache) watchForNew(caches caches) func() {
	caches.create(true)
	before := entriesOf(caches.shared)
	return func() {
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

func (sc *setupCache) noteChanges(before map[string]time.Time) {
	for path, last := range before {
		if !slices.Contains(sc.changed, path) && !lastChangeIn(path).Equal(last) {
			sc.changed = append(sc.changed, path)
		}
	}
}

// lastChangeIn returns when anything at or under a path last changed.
func lastChangeIn(top string) (last time.Time) {
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error { // shutting a folder changes it
		at := changedAt(path)
		if at.After(last) {
			last = at
		}
		return nil
	})
	return last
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

// setAside takes the changed folders out of use, once every process has ended. Its error says where each went.
func (sc *setupCache) setAside() error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, before := range sc.open {
		sc.noteChanges(before)
	}
	var errs []error
	for _, path := range sc.changed {
		if !fsutil.Exists(path) {
			continue
		}
		aside := path + ".dsr-aside"
		err := errors.Join(fsutil.RemoveAll(aside), os.Rename(path, aside))
		if err == nil {
			err = fmt.Errorf("%s changed while setup ran on an agent's files, so it is now %s; "+
				"move it back if you trust it, or a later run may replace it", path, aside)
		}
		errs = append(errs, err)
	}
	sc.made, sc.changed, sc.open = nil, nil, nil
	return errors.Join(errs...)
}
