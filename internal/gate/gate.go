// Package gate holds what a task's work must pass before it counts.
//
// Each [Gate] judges the same [Work], in order, and the first to refuse it ends the round. The usual
// order is [Protect], [Stray], [Change], [Verify], [Originals] and [Review].
package gate

import (
	"context"
	"slices"

	"dsr/internal/git"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Gate is one thing that work must pass.
type Gate interface {
	// Judge returns nil to let the work through, and an [*orchestrator.Failure] to refuse it.
	// Any other error means that dsr could not judge it.
	Judge(context.Context, *Work) error
}

// Preparer is a gate that can do part of its job while the agent works.
type Preparer interface {
	// Prepare is given work that has no change yet. Its context ends with the round.
	Prepare(context.Context, Work)
}

// Files is what gates need to know of commits. [*git.Repo] is one.
type Files interface {
	Edits(ctx context.Context, from, to string) ([]git.Edit, error)
	ReadBlobs(ctx context.Context, hashes []string, visit func(hash, content string)) error
	ReadFile(ctx context.Context, commit, path string) (string, error)
	HasText(ctx context.Context, commit, line string) (bool, error)
	Diff(ctx context.Context, from, to string, only ...string) (string, error)
	Overlay(ctx context.Context, onto, from, work string, only ...string) (string, error)
}

// Work is what one round of a task has done, and what the gates have found so far.
type Work struct {
	Task   orchestrator.Task
	Site   workspace.Site
	Change workspace.Change
	Round  Round

	// ExpectsChange says that the round is there to change files.
	ExpectsChange bool
	// Before is the task's work when it last passed, if this is a follow-up.
	Before string
	// NoChange is the agent's reason, if it said that nothing needs changing.
	NoChange string
	// Unfinished is why the agent stopped, if it never finished its answer.
	Unfinished *orchestrator.Failure
	// Lowered says that the agent is of a lower tier than the task's score calls for.
	Lowered bool
	// Vetoed says that a reviewer has refused the task's work, and none has approved it since.
	Vetoed bool
	// Meant lists files that are known from the task's past to be no by-products.
	Meant []string

	Findings orchestrator.Findings

	byProducts []string // those of Change.Files that stay only because nothing may be deleted
	output     string   // of the check
	flaked     bool
	baseFails  []string // the tests that fail without the change
	altered    string   // how a check passes only as the task altered it
	// originalOutput is what the check printed with the originals.
	originalOutput string

	edits   []git.Edit
	editsOf string // the commit that edits are of
}

// Round is what gates may ask of the round that made the work.
type Round interface {
	// Invented reports whether the agent wrote a text without having been shown it.
	Invented(text string) bool
	// Review has a reviewer judge the work.
	Review(context.Context, Submission) (orchestrator.Review, error)
}

// Submission is all that a reviewer is shown besides the task. It holds none of the author's claims.
type Submission struct {
	// From is the commit from before the change, or "" outside git.
	From  string
	Files []string
	Diff  string
	// Check says how the check ended, and Output is what it printed.
	Check, Output string
	// Concern says why the check alone is not enough.
	Concern string
}

// Verified reports whether work that has passed the gates may be called verified.
func (w *Work) Verified() bool {
	return w.Findings.Evidence != orchestrator.EvidenceNone && w.Findings.Unverified == ""
}

// Idle reports whether the work changes nothing, by-products apart, since the user last spoke.
func (w *Work) Idle() bool {
	if w.outsideCommits() {
		return false
	}
	return len(w.files()) == 0 || w.Before != "" && w.Before == w.Change.Work
}

// outsideCommits reports whether the task may have changed files that no commit shows.
func (w *Work) outsideCommits() bool { return w.Change.Unseen || len(w.Change.Ignored) > 0 }

// files returns the changed files that are not by-products.
func (w *Work) files() []string {
	return slices.DeleteFunc(slices.Clone(w.Change.Files), func(file string) bool {
		_, found := slices.BinarySearch(w.byProducts, file)
		return found
	})
}

// editsIn returns how each of the changed files differs. It is empty where no commits hold the change.
func (w *Work) editsIn(ctx context.Context, files Files) ([]git.Edit, error) {
	if len(w.Change.Files) == 0 || w.Change.Work == "" {
		return nil, nil
	}
	if w.editsOf == w.Change.Work {
		return w.edits, nil
	}
	edits, err := files.Edits(ctx, w.Change.From, w.Change.Work)
	if err != nil {
		return nil, err
	}
	// In place, the commits also differ by what others did.
	w.editsOf = w.Change.Work
	w.edits = slices.DeleteFunc(edits, func(edit git.Edit) bool {
		_, own := slices.BinarySearch(w.Change.Files, edit.Path)
		return !own
	})
	return w.edits, nil
}

func pathsWhere(edits []git.Edit, holds func(git.Edit) bool) (paths []string) {
	for _, edit := range edits {
		if holds(edit) {
			paths = append(paths, edit.Path)
		}
	}
	slices.Sort(paths)
	return paths
}
