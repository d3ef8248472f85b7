package render

import (
	"cmp"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"dsr/internal/fault"
	"dsr/internal/report"
	"dsr/orchestrator"
)

// Failures says why each task that did not pass did not and what to do next, and what
// broke the run if anything did. Tasks that ended in the same way share an entry.
func (s Screen) Failures(r *report.Result) string {
	type ending struct {
		status               orchestrator.Status
		message, output, ref string
	}
	var firsts []*report.Task
	ids := map[ending][]string{}
	endingOf := func(t *report.Task) ending {
		if t.Cause == orchestrator.CauseBudget { // One cause, though each task was told other figures.
			return ending{status: t.Status, message: string(t.Cause)}
		}
		return ending{t.Status, t.Message(), t.ErrorOutput, t.Ref}
	}
	for _, task := range r.Tasks {
		if task.Status == orchestrator.Passed || task.Open() || task.Cause == orchestrator.CauseDropped || task.Measured() {
			continue
		}
		key := endingOf(task)
		if ids[key] == nil {
			firsts = append(firsts, task)
		}
		ids[key] = append(ids[key], task.ID)
	}
	// What the budget stopped comes last, since its one hint serves all of those tasks.
	var others, stopped []*report.Task
	for _, task := range firsts {
		if task.Cause == orchestrator.CauseBudget {
			stopped = append(stopped, task)
		} else {
			others = append(others, task)
		}
	}
	var out strings.Builder
	var budgetHint string
	for _, task := range append(others, stopped...) {
		message, hint := fault.CutHintLines(task.Message())
		fmt.Fprintf(&out, "dsr: %s %s: %s\n", someTasks(ids[endingOf(task)]), s.Status(task.Status), Block(message, ""))
		if strings.TrimSpace(task.ErrorOutput) != "" {
			out.WriteString(Block(task.ErrorOutput, "  | ") + "\n")
		}
		if task.Cause == orchestrator.CauseBudget {
			budgetHint = cmp.Or(budgetHint, hint, nextStep(r, task))
			continue
		}
		if task.Ref != "" {
			fmt.Fprintf(&out, "its work is kept at %s\n", Line(task.Ref, 2*nameWidth))
		}
		if hint = cmp.Or(hint, nextStep(r, task)); hint != "" {
			out.WriteString(Block(hint, "hint: ") + "\n")
		}
	}
	if budgetHint != "" {
		out.WriteString(Block(budgetHint, "hint: ") + "\n")
	}
	if r.Error != nil {
		fmt.Fprintf(&out, "dsr: %s\n", Block(*r.Error, ""))
	}
	if r.Status == orchestrator.Cancelled && r.Shards == nil {
		fmt.Fprintf(&out, "hint: dsr resume %s goes on from here\n", Line(r.Run, nameWidth))
	}
	return out.String()
}

// nextStep says what to do about a failure that came with no hint of its own.
// It is made here since it names the run, and since an agent is shown a failure's own hint.
func nextStep(r *report.Result, t *report.Task) string {
	if t.Status != orchestrator.Failed || r.Shards != nil { // Combined shards are no run to resume.
		return ""
	}
	resume := "dsr resume " + Line(r.Run, nameWidth)
	if t.AsOnBase {
		return "if the check itself is at fault, correct it and run again; dsr check tries one with no model"
	}
	switch t.Cause {
	case orchestrator.CauseSetup:
		return "correct the setup and run again; dsr check tries one with no model"
	case orchestrator.CauseSandbox:
		return "if that should be allowed, add the flag to: " + resume
	case orchestrator.CauseRoute:
		return "once dsr doctor finds that the route answers, go on with: " + resume
	case orchestrator.CauseInternal:
		return "once that is put right, go on with: " + resume
	case orchestrator.CauseBudget:
		return "raise the budget, and go on: " + resume + " --budget USD"
	case orchestrator.CauseTaskBudget:
		return "raise its budget, and go on: " + resume + " --task-budget USD"
	case orchestrator.CauseTimeout:
		return "give it longer, and go on: " + resume + " --timeout TIME"
	case orchestrator.CauseTurns:
		return "give it more turns: " + resume + " --max-turns N"
	case orchestrator.CauseConflict, orchestrator.CauseMerged, orchestrator.CauseWaiting:
		return "have it begin afresh on the merged work: " + resume
	case orchestrator.CauseContext, orchestrator.CauseFiltered:
		return "try it on another model: " + resume + " --model NAME"
	}
	if len(r.Tasks) > 1 {
		id, _ := syntax.Quote(Line(t.ID, nameWidth), syntax.LangBash) // a line holds no NUL
		resume += " --task " + id
	}
	return "tell its agent how to go on: " + resume + ` --message "..."`
}

func someTasks(ids []string) string {
	const most = 8
	if len(ids) == 1 {
		return "task " + Line(ids[0], nameWidth)
	}
	names := "tasks " + Line(strings.Join(ids[:min(len(ids), most)], ", "), most*nameWidth)
	if len(ids) > most {
		names += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return names
}
