package task

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dsr/internal/merge"
	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Mender serves the rounds in which an agent fits its passed work to what has merged meanwhile.
// [merge.Mender] is one, and describes the methods.
type Mender interface {
	Start(context.Context, orchestrator.Step) (merge.Start, error)
	Meanwhile(context.Context, orchestrator.Step, merge.Start) (commits []merge.Commit, patch string, err error)
	Judge(context.Context, orchestrator.Step, workspace.Change) error
}

// How much a mend is told of the other work.
const (
	mendPatchLimit  = 12 << 10
	mendCommits     = 10
	mendPromptLimit = 500
)

// startMend has a mend begin with all of the task's passed work that merges.
func (r *round) startMend(ctx context.Context) (err error) {
	if r.step.Action != orchestrator.Mend {
		return nil
	}
	r.mend, err = r.runner.Mender.Start(ctx, r.step)
	r.step.Work = cmp.Or(r.step.Work, r.mend.Work)
	return err
}

// mendNote tells the agent of a mend what to do.
func (r *round) mendNote(ctx context.Context) (string, error) {
	commits, patch, err := r.runner.Mender.Meanwhile(ctx, r.step, r.mend)
	if err != nil {
		return "", err
	}
	masker := r.runner.Journal.Masker
	others := masker.Mask(cmp.Or(r.describe(commits[max(len(commits)-mendCommits, 0):]), "- nothing since you began"))
	patch = text.Clip(masker.Mask(patch), mendPatchLimit)
	if len(r.mend.Conflicts) > 0 {
		return r.prompt("conflict", "others", others, "files", text.List(r.mend.Conflicts), "diff", patch), nil
	}
	return r.prompt("broken", "others", others, "failure", r.explain(r.past().Clash), "diff", patch), nil
}

// describe lists commits, each with what its task was asked to do.
func (r *round) describe(commits []merge.Commit) string {
	var lines []string
	for _, commit := range commits {
		line := "- " + commit.Subject
		for _, id := range commit.Tasks {
			if task := r.runner.Tasks[id]; task != nil {
				prompt := text.Line(r.runner.Journal.Masker.Mask(task.Prompt), mendPromptLimit)
				line += fmt.Sprintf(" (task %q: %s)", id, prompt)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// judgeMend refuses mended work that still holds a conflict, or that holds nothing of the task's any more.
func (r *round) judgeMend(ctx context.Context, change workspace.Change) error {
	switch {
	case r.step.Mends == nil:
		return nil
	case len(change.Files) == 0 && r.step.Mends.Work != "" && r.past().NoChange == "":
		return orchestrator.Failf(orchestrator.CauseConflict, "none of its changes is left")
	}
	return r.runner.Mender.Judge(ctx, r.step, change)
}

// explainMend ties the failure of a mend to what called for it.
func (r *round) explainMend() {
	past, outcome := r.past(), &r.outcome
	if !past.Redone || past.Clash == nil || outcome.Failure == nil || outcome.Suspended() {
		return
	}
	failure := *outcome.Failure // others may hold the same one
	failure.Message += "\nit had passed alone, and was being mended because " + past.Clash.Message
	outcome.Failure = &failure
}
