package workspace

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Written holds which agents wrote which files with the file tools. It is safe for concurrent use.
type Written struct {
	mu     sync.Mutex
	agents map[string][]string // by path
}

// Add notes a write.
func (w *Written) Add(agent, path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.agents == nil {
		w.agents = map[string][]string{}
	}
	if !slices.Contains(w.agents[path], agent) {
		w.agents[path] = append(w.agents[path], agent)
	}
}

// Has reports whether any agent wrote a file.
func (w *Written) Has(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.agents[path] != nil
}

// By lists what an agent and its descendants wrote.
func (w *Written) By(agent string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	isOrDescends := func(id string) bool { return strings.HasPrefix(id+"/", agent+"/") }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.agents)), func(path string) bool {
		return !slices.ContainsFunc(w.agents[path], isOrDescends)
	})
}
