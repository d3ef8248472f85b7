package merge

import (
	"cmp"
	"context"
	"slices"

	"dsr/internal/deliver"
	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Mender serves the rounds in which an agent fits its passed work to what has merged meanwhile.
// Each method takes a step that has Mends set.
type Mender struct {
	Repo *git.Repo
	Base *workspace.Base
}

// Start is what a mend begins with.
type Start struct {
	// Work holds all of the passed work that merges, on top of the step's From.
	Work string
	// Conflicts names the files in which the rest is marked.
	Conflicts []string
}

// Start merges a step's passed work as far as it will go.
func (m Mender) Start(ctx context.Context, step orchestrator.Step) (start Start, err error) {
	from, work := m.passed(step)
	start.Work, start.Conflicts, err = m.Repo.MergeMarked(ctx, m.Base.Resolve(step.From), from, work)
	return start, err
}

func (m Mender) passed(step orchestrator.Step) (from, work string) {
	from = m.Base.Resolve(step.Mends.From)
	return from, cmp.Or(step.Mends.Work, from)
}

// A Commit is one that merged while a task was at work.
type Commit struct {
	Subject string
	// Tasks is empty for a commit of the user's own.
	Tasks []string
}

// Meanwhile returns the commits that the work must fit, and a patch: of the conflicts or,
// if there are none, of all that those commits changed.
func (m Mender) Meanwhile(
	ctx context.Context, step orchestrator.Step, start Start,
) (commits []Commit, patch string, err error) {
	from, _ := m.passed(step)
	tip := m.Base.Resolve(step.From)
	log, err := m.Repo.Commits(ctx, from, tip)
	if err != nil {
		return nil, "", err
	}
	conflicts := func(file string) bool { return slices.Contains(start.Conflicts, file) }
	for _, entry := range log {
		if len(start.Conflicts) == 0 || slices.ContainsFunc(entry.Files, conflicts) {
			commits = append(commits, Commit{entry.Subject(), entry.Trailers(deliver.TaskTrailer)})
		}
	}
	if len(start.Conflicts) == 0 {
		patch, err = m.Repo.Diff(ctx, from, tip)
	} else {
		patch, err = m.Repo.Diff(ctx, tip, start.Work, start.Conflicts...)
	}
	return commits, patch, err
}

// Judge refuses mended work in which a conflict is still marked.
func (m Mender) Judge(ctx context.Context, step orchestrator.Step, change workspace.Change) error {
	if len(change.Files) == 0 {
		return nil
	}
	_, own := m.passed(step)
	files, err := m.Repo.Unsettled(ctx, change.From, own, change.Work)
	if err != nil || len(files) == 0 {
		return err
	}
	failure := orchestrator.Failf(orchestrator.CauseConflict, "conflicts are still marked in %s", text.List(files))
	failure.Files = files
	return failure
}
