package engine

import (
	"cmp"
	"context"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/prompts"
)

// How much of each earlier text a brief repeats, in bytes.
const (
	answerLimit  = 16 << 10
	answersLimit = 256 << 10 // for all of a task's needs
	diffLimit    = 24 << 10
)

// brief returns the message that opens a round.
func (j *job) brief(ctx context.Context, step orchestrator.Step, m *member) (string, error) {
	past := j.past
	switch fresh := past.begunIn == step.Round; {
	case step.Action == orchestrator.Repair && !fresh:
		return j.prompts.Text("repair", "failure", j.explain(past.prior.Failure)), nil
	case step.Action == orchestrator.FollowUp && !fresh:
		return m.fromUser(past.followUp())
	}
	// A fresh conversation must hear all that the user has said.
	parts := append([]string{j.needs(), j.terms()}, past.followUps...)
	switch {
	case step.Action == orchestrator.Redo:
		from := j.orBase(past.priorFrom)
		diff, err := j.repo.Diff(ctx, from, cmp.Or(past.prior.Work, from))
		if err != nil {
			return "", err
		}
		parts = append(parts, j.prompts.Text("redo", "failure", j.explain(past.clash), "diff", j.masker.Mask(text.Clip(diff, diffLimit))))
	case past.prior.Failure != nil:
		parts = append(parts, j.earlierAttempt())
	}
	return m.fromUser(j.task.Prompt, parts...)
}

func (j *job) needs() string {
	parts := make([]string, len(j.task.Needs))
	for i, need := range j.task.Needs {
		answer := text.Clip(j.memory(need).outcome.Answer, min(answerLimit, answersLimit/len(parts)))
		parts[i] = j.prompts.Text("need", "task", need, "answer", answer)
	}
	return prompts.Join(parts...)
}

// terms tells the agent how its work will be judged.
func (j *job) terms() string {
	var parts []string
	if command := j.task.Verify; command != "" {
		if j.task.Item != "" {
			command += "\n($DSR_ITEM is " + j.task.Item + ")"
		}
		parts = append(parts, j.prompts.Text("verify", "command", command))
	}
	if len(j.task.Protect) > 0 {
		parts = append(parts, j.prompts.Text("protect", "paths", strings.Join(j.task.Protect, ", ")))
	}
	if j.task.Splits {
		parts = append(parts, j.prompts.Text("plan"))
	}
	if j.task.Schema != nil {
		parts = append(parts, j.prompts.Text("schema", "schema", string(j.task.Schema)))
	}
	return prompts.Join(parts...)
}

func (j *job) earlierAttempt() string {
	prior, state := j.past.prior, "Its changes were discarded, so you start clean."
	if j.shared {
		state = "Its changes are still in your files."
	}
	return j.prompts.Text("escalate", "state", state, "failure", j.explain(prior.Failure),
		"files", cmp.Or(list(prior.Files), "nothing"), "answer", cmp.Or(text.Clip(prior.Answer, answerLimit), "nothing"))
}

// explain puts a failure to a model, with what its command printed.
func (j *job) explain(failure *orchestrator.Failure) string {
	return j.masker.Mask(prompts.Join(fault.Text(failure), failure.Output))
}

// list names some paths, and not too many.
func list(paths []string) string {
	const most = 20
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and more"
	}
	return strings.Join(paths, ", ")
}
