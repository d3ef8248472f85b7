package reuse

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/reuse/inputs"
	"dsr/orchestrator"
)

// A run keeps these files beside its journal, so that a run in another clone, which lacks its commits, can reuse it.

// changePath names the patch of a task's result.
func changePath(run journal.Run, task string, redone bool) string {
	if redone {
		task += "/redone"
	}
	return filepath.Join(run.Dir, "changes", url.PathEscape(task))
}

// inputsPath names the inputs of a task that was reused, and so has no tool calls in this run.
func inputsPath(run journal.Run, task string) string {
	return filepath.Join(run.Dir, "inputs", url.PathEscape(task)+".json.gz")
}

// listingPath names the hash of each file in the run's base.
func listingPath(run journal.Run) string { return filepath.Join(run.Dir, "base.json.gz") }

const storeVersion = 1

// stored is the form of the inputs and of the listing.
type stored[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

func store[T any](path string, value T) error {
	return fsutil.WriteWhole(path, func(w io.Writer) error {
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		return errors.Join(json.NewEncoder(packer).Encode(stored[T]{storeVersion, value}), packer.Close())
	})
}

func load[T any](path string) (value T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer f.Close()
	unpacker, err := gzip.NewReader(f)
	if err != nil {
		return value, err
	}
	var file stored[T]
	if err := json.NewDecoder(unpacker).Decode(&file); err != nil {
		return value, err
	}
	if file.Version != storeVersion {
		return value, fmt.Errorf("%s has format %d, not %d", path, file.Version, storeVersion)
	}
	return file.Value, nil
}

// save stores the result of a step that passed.
func (c *Cache) save(ctx context.Context, step orchestrator.Step, work string) error {
	repo, base := c.Changes.Repo, c.Changes.Base
	c.listing.Do(func() {
		files, err := repo.Files(ctx, base.Checkout().Snapshot)
		if err == nil {
			// Without it, a clone that lacks the base reuses the run only on the very same files.
			_ = store(listingPath(c.Run), files)
		}
	})
	if work == "" {
		return nil
	}
	path := changePath(c.Run, step.Task, c.Rounds.History.Of(step.Task).Redone)
	return repo.Export(ctx, base.Resolve(step.From), work, path)
}

func saveInputs(run journal.Run, task string, seen inputs.Set) error {
	return store(inputsPath(run, task), seen)
}

// inputs returns what the agents that made a result looked at.
func (r result) inputs() inputs.Set {
	if r.outcome.Reused == r.run.ID {
		return r.run.recorders[r.task].Set(len(r.outcome.Files) > 0)
	}
	seen, err := load[inputs.Set](inputsPath(r.run.Run, r.task))
	if err != nil {
		return inputs.Everything()
	}
	return seen
}

// driftSince returns how this run's base differs from the files that an event of an earlier run records.
func (c *Cache) driftSince(ctx context.Context, run *earlierRun, then orchestrator.Event) ([]inputs.Change, error) {
	now := c.Changes.Base.Checkout()
	c.driftMu.Lock()
	defer c.driftMu.Unlock()
	if drift, known := c.drifts[then.Tree]; known || then.Tree == now.Tree {
		return drift, nil
	}
	before, err := c.Changes.Repo.Files(ctx, then.Snapshot)
	if err != nil && then.Kind == orchestrator.KindBase {
		before, err = load[map[string]string](listingPath(run.Run))
	}
	if err != nil {
		return nil, errors.New("the files have changed, and this clone lacks those that it worked on")
	}
	after, err := c.Changes.Repo.Files(ctx, now.Snapshot)
	if err != nil {
		return nil, err
	}
	drift, err := c.compare(ctx, before, after)
	if err != nil {
		return nil, err
	}
	if c.drifts == nil {
		c.drifts = map[string][]inputs.Change{}
	}
	c.drifts[then.Tree] = drift
	return drift, nil
}

// compare returns the files that differ between two listings, with their content.
func (c *Cache) compare(ctx context.Context, before, after map[string]string) ([]inputs.Change, error) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	maps.DeleteFunc(all, func(path, _ string) bool { return before[path] == after[path] })
	paths := slices.Sorted(maps.Keys(all))
	var hashes []string
	for _, path := range paths {
		hashes = append(hashes, before[path], after[path])
	}
	contents := map[string]string{"": ""}
	hashes = slices.DeleteFunc(hashes, func(hash string) bool { return hash == "" })
	err := c.Changes.Repo.ReadBlobs(ctx, hashes, func(hash, content string) {
		if strings.ContainsRune(content, 0) {
			content = "" // searches pass over binary files
		}
		contents[hash] = content
	})
	changes := make([]inputs.Change, len(paths))
	for i, path := range paths {
		old, known := contents[before[path]]
		changes[i] = inputs.Change{
			Path: path, AddedOrRemoved: before[path] == "" || after[path] == "",
			Old: old, New: contents[after[path]], OldUnknown: !known,
		}
	}
	return changes, err
}
