package task

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/worker"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/prompts"
)

// How much of each earlier text a brief repeats, in bytes.
const (
	answerLimit  = 16 << 10
	answersLimit = 256 << 10 // for all of a task's needs
)

// prompt returns the text of a prompt, with its placeholders filled in from pairs of name and value.
func (r *round) prompt(name string, pairs ...string) string {
	return r.settings.Project.Prompts.Text(name, pairs...)
}

// brief returns the message that opens the round.
func (r *round) brief(ctx context.Context) (message worker.Message, err error) {
	past := r.past()
	if r.step.Action == orchestrator.FollowUp {
		message.Mode = r.runner.FollowUpMode
	}
	continues := past.OpenedIn != r.step.Round
	switch {
	case continues && r.step.Action == orchestrator.Repair:
		return worker.Note(r.prompt("repair", "failure", r.explain(past.Prior.Failure))), nil
	case continues && r.step.Action == orchestrator.Mend:
		note, err := r.mendNote(ctx)
		return worker.Note(note), err
	case continues && r.step.Action == orchestrator.FollowUp:
		message.Words = past.lastFollowUp()
		return message, nil
	}
	// A fresh conversation must hear all that the user has said.
	earlier, err := r.earlierAttempt(ctx, past)
	message.Words = r.task.Prompt
	message.Notes = append([]string{r.goal(), r.needs(), r.terms()}, past.FollowUps...)
	message.Notes = append(message.Notes, earlier)
	return message, err
}

func (r *round) goal() string {
	if r.task.Goal == "" {
		return ""
	}
	return r.prompt("goal", "goal", r.task.Goal)
}

func (r *round) needs() string {
	parts := make([]string, len(r.task.Needs))
	for i, need := range r.task.Needs {
		outcome, limit := r.runner.History.Of(need).Outcome, min(answerLimit, answersLimit/len(parts))
		files := cmp.Or(text.Clip(strings.Join(outcome.Files, ", "), limit/4), "nothing")
		parts[i] = r.prompt("need", "task", need, "files", files, "answer", text.Clip(outcome.Answer, limit))
	}
	return prompts.Join(parts...)
}

// terms tells the agent how its work will be judged.
func (r *round) terms() string {
	var parts []string
	if command := r.task.Verify; command != "" {
		if strings.Contains(command, "DSR_ITEM") {
			command += "\n($DSR_ITEM is " + r.task.Item + ")"
		}
		name := "verify"
		if r.task.VerifyFrom == orchestrator.FromProject {
			name = "verify-found"
		}
		parts = append(parts, r.prompt(name, "command", command))
	}
	if len(r.task.Protect) > 0 {
		parts = append(parts, r.prompt("protect", "paths", strings.Join(r.task.Protect, ", ")))
	}
	if r.task.Splits {
		parts = append(parts, r.planTerms())
	}
	if r.task.Schema != nil {
		parts = append(parts, r.prompt("schema", "schema", string(r.task.Schema)))
	}
	return prompts.Join(parts...)
}

// earlierAttempt tells a fresh conversation what went wrong with the one before, if anything.
func (r *round) earlierAttempt(ctx context.Context, past Past) (string, error) {
	prior := past.Prior
	if r.step.Action == orchestrator.Mend {
		return r.mendNote(ctx)
	}
	if prior.Failure == nil {
		return "", nil
	}
	state := "Its changes were discarded, so you start clean."
	if r.site.EarlierWork() == workspace.Present {
		state = "Its changes are still in your files."
	} else if r.leavePatch(ctx) {
		state += " Its whole diff is in " + earlierPatch + ": read it, or git apply it to go on from there."
	}
	return r.prompt("escalate", "state", state, "failure", r.explain(prior.Failure),
		"files", cmp.Or(text.List(prior.Files), "nothing"),
		"answer", cmp.Or(text.Clip(prior.Answer, answerLimit), "nothing")), nil
}

// earlierPatch is where an agent finds the work of the attempt that failed before its own.
const earlierPatch = "$TMPDIR/earlier-attempt.patch"

// leavePatch writes earlierPatch for the round's agents, and reports whether it is there.
func (r *round) leavePatch(ctx context.Context) bool {
	past := r.past()
	if past.Prior.Work == "" || len(past.Prior.Files) == 0 {
		return false
	}
	var patch bytes.Buffer
	err := r.runner.WritePatch(ctx, &patch, past.PriorFrom, past.Prior.Work)
	if err == nil {
		err = r.cell.WriteFile(earlierPatch, patch.Bytes())
	}
	if err != nil {
		r.runner.Journal.Warn(r.task.ID, "the next attempt does not get the last one's diff: %v", err)
	}
	return err == nil
}

// explain puts a failure to a model, with what its command printed.
func (r *round) explain(failure *orchestrator.Failure) string {
	return r.runner.Journal.Masker.Mask(prompts.Join(fault.Text(failure), failure.Output))
}
