// Package deliver acts on runs that are over: it brings their changes into the
// checkout, takes them back, and frees their state.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
)

// inCheckout calls do with a run's past and its checkout, while the run is locked.
func inCheckout(run journal.Run, do func(*past, *git.Repo) ([]string, error)) ([]string, error) {
	p, lock, err := open(run)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	repo, err := git.Find(p.info.Dir)
	if err != nil {
		return nil, fmt.Errorf("run %s worked in %s: %w, so there is no snapshot to go by", run.ID, p.info.Dir, err)
	}
	defer repo.Close()
	repo.Pin(run.GitDir())
	return do(p, repo)
}

// Apply brings what a run merged into its checkout, or what [Undo] took out of it,
// and returns the files that changed.
func Apply(ctx context.Context, run journal.Run) ([]string, error) {
	return inCheckout(run, func(p *past, repo *git.Repo) ([]string, error) {
		if !p.shared {
			return ApplyTip(ctx, repo, p.base, p.tips)
		}
		files, err := applyAll(ctx, repo, p.changes(func(t touch) change { return change{t.snapshot, t.to} }))
		if err == nil && len(files) == 0 {
			err = fault.Errorf("run %s worked in place, so its changes are already in the checkout", run.ID).
				WithHint("to apply an earlier batch, name it; dsr runs lists them")
		}
		return files, err
	})
}

// ApplyTip brings the last of a run's tips into the checkout, which may hold the
// run's base or, if that was applied, any earlier tip.
func ApplyTip(ctx context.Context, repo *git.Repo, base string, tips []string) ([]string, error) {
	if tips[len(tips)-1] == "" {
		return nil, nil
	}
	states := statesOf(base, tips)
	return move(ctx, repo, states[:len(states)-1], states[len(states)-1])
}

func statesOf(base string, tips []string) []string {
	return slices.Compact(slices.DeleteFunc(append([]string{base}, tips...), func(tip string) bool { return tip == "" }))
}

// move takes the checkout to a commit from the others of its run. Each file in
// which they differ must be as one of them has it, or nothing changes.
func move(ctx context.Context, repo *git.Repo, others []string, to string) ([]string, error) {
	switch len(others) {
	case 0:
		return nil, nil
	case 1:
		return repo.Apply(ctx, others[0], to)
	}
	now, err := repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{} // by file in which they differ
	for _, other := range append(slices.Clip(others), to) {
		differ, err := repo.Changed(ctx, other, to)
		edited, editedErr := repo.Changed(ctx, other, now)
		if err := errors.Join(err, editedErr); err != nil {
			return nil, err
		}
		if other == to {
			differ = slices.Collect(maps.Keys(known))
		}
		for _, file := range differ {
			_, isEdited := slices.BinarySearch(edited, file)
			known[file] = known[file] || !isEdited
		}
	}
	files := slices.Sorted(maps.Keys(known))
	if edited := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return known[file] }); len(edited) > 0 {
		return nil, &git.OverwriteError{Files: edited}
	}
	if len(files) == 0 {
		return nil, nil
	}
	return repo.Apply(ctx, now, to, files...)
}

// Undo takes back what a run changed in its checkout, all of it or none, and
// returns the files that it restored.
func Undo(ctx context.Context, run journal.Run) ([]string, error) {
	return inCheckout(run, func(p *past, repo *git.Repo) ([]string, error) {
		switch {
		case !p.shared && p.tip() == "":
			return nil, nil
		case !p.shared:
			return move(ctx, repo, statesOf(p.base, p.tips)[1:], p.base)
		case !p.finished && p.base != "":
			return nil, fault.Errorf("run %s was killed, so its changes can't be told from later ones", run.ID).
				WithHint("resume it first, or see git diff %s", p.base)
		}
		if err := p.checkGaps(ctx, repo); err != nil {
			return nil, err
		}
		return p.revert(ctx, repo, run)
	})
}

// checkGaps refuses when the user edited one of the run's files before resuming it.
func (p *past) checkGaps(ctx context.Context, repo *git.Repo) error {
	edited := slices.Clone(p.edited)
	for _, gap := range p.gaps {
		files, err := repo.Changed(ctx, gap.from, gap.to)
		if err != nil {
			return err
		}
		edited = append(edited, files...)
	}
	slices.Sort(edited)
	if edited = slices.DeleteFunc(slices.Compact(edited), func(file string) bool { return p.files[file] == touch{} }); len(edited) > 0 {
		return &git.OverwriteError{Files: edited}
	}
	return nil
}

// revert takes each file from how the last task left it to how the first found it.
// It keeps what it replaces, which may hold an edit that the user saved during a command.
func (p *past) revert(ctx context.Context, repo *git.Repo, run journal.Run) ([]string, error) {
	changes := p.changes(func(t touch) change { return change{t.to, t.snapshot} })
	restored, err := applyAll(ctx, repo, changes)
	if len(restored) == 0 {
		return nil, err
	}
	undone := map[string]string{}
	for c := range changes {
		undone[git.Ref(run.ID, "undone", c.from)] = c.from
	}
	return restored, repo.KeepAll(context.WithoutCancel(ctx), undone)
}

// changes groups the files that a shared run touched by the change that each is to get.
func (p *past) changes(of func(touch) change) map[change][]string {
	groups := map[change][]string{}
	for file, t := range p.files {
		groups[of(t)] = append(groups[of(t)], file)
	}
	return groups
}

// applyAll makes all of the changes or none, and returns the files that it wrote.
func applyAll(ctx context.Context, repo *git.Repo, changes map[change][]string) (written []string, err error) {
	made := map[change][]string{}
	for c, files := range changes {
		files, err := repo.Apply(ctx, c.from, c.to, files...)
		if err != nil {
			return nil, errors.Join(err, takeBack(context.WithoutCancel(ctx), repo, made))
		}
		if len(files) > 0 {
			made[c], written = files, append(written, files...)
		}
	}
	slices.Sort(written)
	return written, nil
}

func takeBack(ctx context.Context, repo *git.Repo, made map[change][]string) (err error) {
	for c, files := range made {
		if _, failed := repo.Apply(ctx, c.to, c.from, files...); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s stay changed: %w", strings.Join(files, ", "), failed))
		}
	}
	return err
}
