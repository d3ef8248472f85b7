package deliver

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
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
	p, lock, err := open(run)
	if err != nil && how.Force && how.Remove && !run.Live() {
		return nil, os.RemoveAll(run.Dir)
	}
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	switch repo, err := git.Find(p.info.Dir); {
	case p.base == "":
	case err == nil && has(ctx, repo, p.base):
		defer repo.Close()
		repo.Pin(run.GitDir())
		if kept, err = p.cleanCheckout(ctx, run, repo, how); err != nil {
			return kept, err
		}
	case !how.Force && (len(left) > 0 || !p.shared && (p.tip() != "" || len(p.unmerged) > 0)):
		return nil, fault.Errorf("its checkout %s is gone, so %s may hold the only copy of its work", p.info.Dir, run.Dir).
			WithHint("--force removes it all the same")
	}
	if !how.Remove {
		return kept, os.RemoveAll(run.TreesDir())
	}
	return kept, os.RemoveAll(run.Dir)
}

func has(ctx context.Context, repo *git.Repo, commit string) bool {
	_, err := repo.TreeOf(ctx, commit)
	return err == nil
}

func (p *past) cleanCheckout(ctx context.Context, run journal.Run, repo *git.Repo, how Cleaning) ([]string, error) {
	salvaged, err := repo.Pool(run.TreesDir()).Salvage(ctx, git.Ref(run.ID, "left"))
	if err != nil || !how.Remove {
		return salvaged, err
	}
	refs, err := repo.Refs(ctx, git.Ref(run.ID))
	branch, branchErr := repo.Refs(ctx, "refs/heads/dsr/"+run.ID)
	if err := errors.Join(err, branchErr); err != nil {
		return nil, err
	}
	precious := map[string]bool{git.Ref(run.ID, "left"): true, git.Ref(run.ID, "tip"): len(branch) == 0 || !p.branched}
	precious[git.Ref(run.ID, "undone")], precious[git.Ref(run.ID, "ignored")] = true, true
	for task := range p.unmerged {
		precious[git.Ref(run.ID, "tasks", task)] = true
	}
	var kept []string
	drop := map[string]string{}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if parent := path.Dir(ref); !how.Force && (precious[ref] || precious[parent] || precious[path.Dir(parent)]) {
			kept = append(kept, ref)
		} else {
			drop[ref] = ""
		}
	}
	return kept, repo.KeepAll(ctx, drop)
}
