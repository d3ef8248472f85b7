// Package aftermath acts on runs that are over: it brings their changes into the
// checkout, takes them back, and frees their state.
package aftermath

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/journal"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// past is what a run's events say that it did to files.
type past struct {
	info   orchestrator.RunInfo
	shared bool
	base   string
	// tips holds the merged result at the end of each session, and the latest.
	tips     []string
	finished bool
	// branched says that the run's branch holds the tip.
	branched bool
	// unmerged holds the tasks whose changes are not in the tip.
	unmerged map[string]bool

	// The rest is for a shared workspace.
	before map[string]string // by task
	files  map[string]change
	// gaps are the stretches between sessions, when the user had the files.
	gaps []change
	last string
	// edited holds what the user changed after a kill, which leaves no snapshot to open a gap.
	edited []string
}

// change is a pair of snapshots.
type change struct{ from, to string }

// open locks a run and reads it.
func open(run journal.Run) (*past, *journal.Writer, error) {
	p := &past{before: map[string]string{}, files: map[string]change{}, unmerged: map[string]bool{}, tips: []string{""}}
	lock, err := run.Open(p.apply)
	return p, lock, err
}

func (p *past) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStarted:
		p.info, p.shared = *e.Run, e.Plan.Workspace == orchestrator.Shared
	case orchestrator.KindResumed:
		if !p.finished {
			p.last = ""
		}
		p.finished, p.tips, p.edited = false, append(p.tips, p.tip()), append(p.edited, e.Files...)
	case orchestrator.KindFinished:
		p.finished, p.branched = true, e.Branch != ""
	case orchestrator.KindBase:
		if p.last != "" {
			p.gaps = append(p.gaps, change{p.last, e.Snapshot})
		}
		p.base = e.Snapshot
	case orchestrator.KindMerged:
		if e.Merged.Failure == nil && e.Merged.Tip != p.base {
			p.tips[len(p.tips)-1], p.branched = e.Merged.Tip, false
		}
	case orchestrator.KindWorkspace:
		p.before[e.Task] = e.Snapshot
	case orchestrator.KindOutcome:
		p.worked(e.Task, *e.Outcome)
	case orchestrator.KindDone:
		if e.Status == orchestrator.Passed {
			delete(p.unmerged, e.Task)
		}
	}
}

func (p *past) tip() string { return p.tips[len(p.tips)-1] }

func (p *past) worked(task string, outcome orchestrator.Outcome) {
	if outcome.Work == "" {
		return
	}
	p.unmerged[task], p.last = true, outcome.Work
	for _, file := range outcome.Files {
		c, seen := p.files[file]
		if !seen {
			c.from = p.before[task]
		}
		p.files[file] = change{c.from, outcome.Work}
	}
}

// inCheckout calls do with a run's past and its checkout, while the run is locked.
func inCheckout(run journal.Run, do func(*past, *workspace.Repo) ([]string, error)) ([]string, error) {
	p, lock, err := open(run)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	repo, err := workspace.Find(p.info.Dir)
	if err != nil {
		return nil, fmt.Errorf("run %s worked in %s: %w, so there is no snapshot to go by", run.ID, p.info.Dir, err)
	}
	defer repo.Close()
	repo.Pin(run.GitDir())
	return do(p, repo)
}

// Apply brings what a run merged into its checkout, and returns the files that changed.
func Apply(ctx context.Context, run journal.Run) ([]string, error) {
	return inCheckout(run, func(p *past, repo *workspace.Repo) ([]string, error) {
		if p.shared {
			return nil, fmt.Errorf("run %s worked in place, so its changes are already in the checkout", run.ID)
		}
		return ApplyTip(ctx, repo, p.base, p.tips)
	})
}

// ApplyTip brings the last of a run's tips into the checkout, which may hold the
// run's base or, if that was applied, any earlier tip.
func ApplyTip(ctx context.Context, repo *workspace.Repo, base string, tips []string) ([]string, error) {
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
func move(ctx context.Context, repo *workspace.Repo, others []string, to string) ([]string, error) {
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
		return nil, &workspace.OverwriteError{Files: edited}
	}
	if len(files) == 0 {
		return nil, nil
	}
	return repo.Apply(ctx, now, to, files...)
}

// Undo takes back what a run changed in its checkout, all of it or none, and
// returns the files that it restored.
func Undo(ctx context.Context, run journal.Run) ([]string, error) {
	return inCheckout(run, func(p *past, repo *workspace.Repo) ([]string, error) {
		switch {
		case !p.shared && p.tip() == "":
			return nil, nil
		case !p.shared:
			return move(ctx, repo, statesOf(p.base, p.tips)[1:], p.base)
		case !p.finished && p.base != "":
			return nil, fmt.Errorf("run %s was killed, so its changes can't be told from later ones\nhint: resume it first, or see git diff %s", run.ID, p.base)
		}
		if err := p.checkGaps(ctx, repo); err != nil {
			return nil, err
		}
		return p.revert(ctx, repo)
	})
}

// checkGaps refuses when the user edited one of the run's files before resuming it.
func (p *past) checkGaps(ctx context.Context, repo *workspace.Repo) error {
	edited := slices.Clone(p.edited)
	for _, gap := range p.gaps {
		files, err := repo.Changed(ctx, gap.from, gap.to)
		if err != nil {
			return err
		}
		edited = append(edited, files...)
	}
	slices.Sort(edited)
	if edited = slices.DeleteFunc(slices.Compact(edited), func(file string) bool { return p.files[file] == change{} }); len(edited) > 0 {
		return &workspace.OverwriteError{Files: edited}
	}
	return nil
}

// revert takes each file from how the last task left it to how the first found it.
func (p *past) revert(ctx context.Context, repo *workspace.Repo) (restored []string, err error) {
	groups := map[change][]string{}
	for _, file := range slices.Sorted(maps.Keys(p.files)) {
		groups[p.files[file]] = append(groups[p.files[file]], file)
	}
	reverted := map[change][]string{}
	for c, files := range groups {
		files, err := repo.Apply(ctx, c.to, c.from, files...)
		if err != nil {
			return nil, errors.Join(err, reapply(context.WithoutCancel(ctx), repo, reverted))
		}
		if len(files) > 0 {
			reverted[c], restored = files, append(restored, files...)
		}
	}
	slices.Sort(restored)
	return restored, nil
}

func reapply(ctx context.Context, repo *workspace.Repo, reverted map[change][]string) (err error) {
	for c, files := range reverted {
		if _, failed := repo.Apply(ctx, c.from, c.to, files...); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s stay undone: %w", strings.Join(files, ", "), failed))
		}
	}
	return err
}
