package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dsr/internal/checkout"
)

// settle is how long a file must have been empty or gone before that is
// believed: editors leave it so for a moment as they save.
const settle = 500 * time.Millisecond

// Watcher follows the config files during a run. It is safe for concurrent
// use, and needs no closing.
type Watcher struct {
	mu      sync.Mutex
	good    *Loaded
	seen    []source // the latest reading, good or not
	frozen  []bool
	blanked []time.Time // when each file was first seen empty or gone
}

// Watch follows the files behind l. A file inside one of the frozen folders, or
// one that the sandbox lets commands write, keeps its first reading, so that
// nothing an agent writes can change a running batch.
func Watch(l *Loaded, frozen ...string) *Watcher {
	w := &Watcher{good: l, seen: l.sources, blanked: make([]time.Time, len(l.sources))}
	frozen = slices.Concat(frozen, l.Sandbox.AllowWrite)
	for _, s := range l.sources {
		info, err := os.Stat(s.path)
		isPipe := err == nil && !info.Mode().IsRegular()
		writable := slices.ContainsFunc(frozen, func(dir string) bool { return writableFrom(dir, s.path) })
		w.frozen = append(w.frozen, isPipe || writable)
	}
	return w
}

// writableFrom reports whether a file, or any folder or link on the way to it, lies in dir.
func writableFrom(dir, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if checkout.Holds(dir, path) {
			return true
		}
	}
	return false
}

// Current returns the settings as the files now have them: the same pointer for
// as long as nothing changes. After a broken edit it returns the last good
// settings and, once, the error.
func (w *Watcher) Current() (*Loaded, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sources, changed := slices.Clone(w.seen), false
	for i, old := range w.seen {
		if w.frozen[i] {
			continue
		}
		now := old.read()
		if w.midSave(i, now) {
			continue
		}
		sources[i] = now
		changed = changed || now.data != old.data || now.missing != old.missing || fmt.Sprint(now.err) != fmt.Sprint(old.err)
	}
	if !changed {
		return w.good, nil
	}
	w.seen = sources
	l, err := build(w.good.opts, sources, envLayers(w.good.opts.Dir))
	if err == nil && w.good.Ready() == nil {
		err = l.Ready()
	}
	if err != nil {
		return w.good, err
	}
	w.good = l
	return l, nil
}

// midSave reports whether a file that had settings has only just lost them.
func (w *Watcher) midSave(i int, now source) bool {
	if w.seen[i].data == "" || strings.TrimSpace(now.data) != "" || now.err != nil && !now.missing {
		w.blanked[i] = time.Time{}
		return false
	}
	if w.blanked[i].IsZero() {
		w.blanked[i] = time.Now()
	}
	touched := now.path
	if now.missing {
		touched = filepath.Dir(now.path)
	}
	// The file's own time covers a first look that comes long after the change.
	info, err := os.Stat(touched)
	return time.Since(w.blanked[i]) < settle && err == nil && time.Since(info.ModTime()) < settle
}
