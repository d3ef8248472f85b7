package deliver

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dsr/internal/backup"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/tree"
)

// The kinds of ref under refs/dsr/RUN that this package makes or must know of.
const (
	tipRef      = "tip"
	taskRefs    = "tasks"
	ignoredRefs = "ignored"
	leftRefs    = "left"
	undoneRefs  = "undone"
	savedRefs   = "saved"
	seenRefs    = "seen"
	appliedRefs = "applied"
	// keptRefs hold what a rebuild made or replaced.
	keptRefs = "kept"
)

// Cleaning says how far to clean a run.
type Cleaning struct {
	// Remove drops the run's record too, not only the worktrees that it left.
	Remove bool
	// Force also drops work that exists nowhere else.
	Force bool
}

// Clean frees a run's state. It returns the refs that it kept, or made, because
// they hold the only copy of some work. It never deletes a branch.
func Clean(ctx context.Context, run journal.Run, how Cleaning) (kept []string, err error) {
	left, _ := os.ReadDir(run.TreesDir()) // most runs have none
	if !how.Remove && len(left) == 0 {
		return nil, nil
	}
	w, err := openJournal(run)
	if err != nil && how.Force && how.Remove && !run.Live() {
		return nil, os.RemoveAll(run.Dir)
	}
	if err != nil {
		return nil, err
	}
	defer w.Close()
	base := w.past.origin.Snapshot
	switch {
	case base == "":
	case w.findCheckout() == nil && w.Repo.Has(ctx, base):
		kept, err = w.cleanCheckout(ctx, how)
		if err != nil {
			return kept, err
		}
	case !how.Force && (len(left) > 0 || w.past.hasWorkApart()):
		return nil, fault.Errorf("its checkout %s is gone, so %s may hold the only copy of its work",
			w.past.info.Dir, run.Dir).WithHint("--force removes it all the same")
	}
	if !how.Remove {
		return kept, os.RemoveAll(run.TreesDir())
	}
	copies, err := w.cleanIgnored(how)
	if err != nil {
		return kept, err
	}
	return append(kept, copies...), os.RemoveAll(run.Dir)
}

// cleanIgnored removes the run's copies of ignored files, or returns their folder if it must stay.
func (w *Work) cleanIgnored(how Cleaning) (kept []string, err error) {
	if !how.Force && w.Repo != nil {
		copies, err := backup.Open(w.Run.ID, w.Repo.Root)
		if err != nil || copies.HoldsOnlyCopy() {
			return []string{filepath.Join(backup.Home(), w.Run.ID)}, nil
		}
	}
	return nil, backup.Remove(w.Run.ID)
}

// hasWorkApart reports whether the run made changes anywhere but in the checkout's own files.
func (p *past) hasWorkApart() bool {
	return !p.shared() && (p.tip() != p.origin.Snapshot || len(p.unmergedTasks()) > 0)
}

// unmergedTasks returns the tasks with work that is not in the tip, and was not dropped.
func (p *past) unmergedTasks() []string {
	var ids []string
	for id, task := range p.tasks {
		if task.unmerged.Work != "" && !p.state.Dropped(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *Work) cleanCheckout(ctx context.Context, how Cleaning) ([]string, error) {
	salvaged, err := tree.Salvage(ctx, w.Repo, w.Run.TreesDir(), git.Ref(w.Run.ID, leftRefs))
	if err != nil || !how.Remove {
		return salvaged, err
	}
	refs, err := w.Repo.Refs(ctx, git.Ref(w.Run.ID))
	if err != nil {
		return nil, err
	}
	onlyCopies, err := w.onlyCopies(ctx)
	if err != nil {
		return nil, err
	}
	var kept []string
	drop := map[string]string{}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		parent := path.Dir(ref)
		if !how.Force && (onlyCopies[ref] || onlyCopies[parent] || onlyCopies[path.Dir(parent)]) {
			kept = append(kept, ref)
		} else {
			drop[ref] = ""
		}
	}
	return kept, w.Repo.KeepAll(ctx, drop)
}

// onlyCopies returns the refs, and the folders of refs, whose work exists nowhere else.
func (w *Work) onlyCopies(ctx context.Context) (map[string]bool, error) {
	p, run := w.past, w.Run.ID
	branch, err := w.Repo.BranchTip(ctx, w.Branch())
	refs := setOf([]string{git.Ref(run, leftRefs), git.Ref(run, undoneRefs), git.Ref(run, ignoredRefs),
		git.Ref(run, savedRefs)})
	refs[git.Ref(run, tipRef)] = branch == "" || p.tip() != cmp.Or(p.branchedAt, p.head.Snapshot)
	for _, id := range p.unmergedTasks() {
		refs[git.Ref(run, taskRefs, id)] = true
		refs[git.Ref(run, keptRefs, p.tasks[id].unmerged.Work)] = true
	}
	return refs, err
}
