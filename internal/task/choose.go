package task

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

// judgeLimit is how much of all the finalists' work a judge is shown, in bytes.
const judgeLimit = 192 << 10

// finalist is a candidate that may be chosen.
type finalist struct {
	id string
	// work is its diff or, if it changed nothing, its answer.
	work string
}

// choose does a step of [orchestrator.Choose]: the outcome of one candidate becomes the task's.
func (r *round) choose(ctx context.Context) orchestrator.Outcome {
	r.rung = r.route()
	choice, err := r.decide(ctx)
	if err != nil {
		return orchestrator.Outcome{Failure: orchestrator.FailureIn(ctx, err)}
	}
	outcome := r.runner.History.Of(choice.Candidate).Outcome
	outcome.Choice = &choice
	return outcome
}

func (r *round) decide(ctx context.Context) (orchestrator.Choice, error) {
	if len(r.step.Finalists) == 1 {
		return orchestrator.Choice{Candidate: r.step.Finalists[0], By: r.chooserOf(r.step.Finalists[0])}, nil
	}
	finalists, err := r.finalists(ctx)
	if err != nil {
		return orchestrator.Choice{}, err
	}
	smallest := slices.MinFunc(finalists, func(a, b finalist) int { return cmp.Compare(len(a.work), len(b.work)) })
	fallback := orchestrator.Choice{Candidate: smallest.id, By: orchestrator.BySize}
	if len(finalists) == 1 {
		return fallback, nil
	}
	choice, err := r.askJudge(ctx, finalists)
	if err == nil || ctx.Err() != nil {
		return choice, err
	}
	// All of this work has passed, so no fault of the judge's may cost the task its result.
	r.runner.Journal.Warn(r.task.ID, "the judge chose no candidate, so the smallest change is taken: %s", fault.Text(err))
	return fallback, nil
}

// finalists returns each different piece of work once. The order tells nothing of which began or
// ended first, and is the same after a resume.
func (r *round) finalists(ctx context.Context) ([]finalist, error) {
	var finalists []finalist
	for _, id := range r.step.Finalists {
		outcome := r.runner.History.Of(id).Outcome
		f := finalist{id, "It changed no file, and answered:\n\n" + outcome.Answer}
		if outcome.Work != "" {
			var patch strings.Builder
			if err := r.runner.WritePatch(ctx, &patch, r.step.From, outcome.Work); err != nil {
				return nil, err
			}
			f.work = patch.String()
		}
		if !slices.ContainsFunc(finalists, func(other finalist) bool { return other.work == f.work }) {
			finalists = append(finalists, f)
		}
	}
	rank := func(f finalist) []byte {
		sum := sha256.Sum256([]byte(r.runner.RunID + f.work))
		return sum[:]
	}
	slices.SortFunc(finalists, func(a, b finalist) int { return bytes.Compare(rank(a), rank(b)) })
	return finalists, nil
}

// chooserOf says why a candidate is the only finalist.
func (r *round) chooserOf(id string) orchestrator.Chooser {
	if r.runner.History.Of(id).Outcome.Failure != nil {
		return orchestrator.ByNone
	}
	for _, rival := range r.task.Entrants() {
		last := r.runner.History.Of(rival.ID).Outcome
		if rival.ID != id && hasEnded(last) && last.Failure == nil {
			return orchestrator.ByEvidence
		}
	}
	return orchestrator.ByGates
}

// askJudge has a read-only child of the task pick one of the finalists. Its files are those that they began with.
func (r *round) askJudge(ctx context.Context, finalists []finalist) (_ orchestrator.Choice, err error) {
	task := orchestrator.Task{
		ID:       fmt.Sprintf("%s/judge-%d", r.task.ID, r.step.Round),
		Prompt:   "Choose among candidates for: " + text.Line(r.task.Prompt, 200),
		Tools:    []string{toolname.Read, toolname.Grep, toolname.Glob, toolname.Choose},
		ReadOnly: true,
		Mode:     scoring.None,
	}
	judge := r.secondOpinion(task, r.settings, "judge")
	judge.tools = []tools.Tool{r.chooseTool(task.ID, finalists)}
	judge.brief = func() (worker.Message, error) { return worker.Note(r.judgeBrief(finalists)), nil }

	var outcome orchestrator.Outcome
	decide := func() {
		outcome = r.runChild(ctx, judge, func(session worker.Session) (string, error) {
			return r.getChoice(ctx, task.ID, session)
		})
	}
	if hasEnded(r.runner.History.Of(task.ID).Outcome) {
		decide() // It needs no tree, and no outcome would say that it is done with one.
	} else {
		err = r.inOwnSite(ctx, task, decide)
	}
	if choice := r.runner.History.Of(task.ID).Choice; choice != nil {
		return *choice, nil
	}
	if err != nil {
		return orchestrator.Choice{}, err
	}
	return orchestrator.Choice{}, outcome.Failure
}

// inOwnSite calls work with a site for a child, which has the files that the round starts from.
func (r *round) inOwnSite(ctx context.Context, child orchestrator.Task, work func()) (err error) {
	r.site, err = r.runner.Workspace.Enter(ctx, child, orchestrator.Step{Task: child.ID, From: r.step.From})
	if err != nil {
		return err
	}
	defer r.runner.Workspace.Leave(child.ID)
	return r.withCell(func() error {
		work()
		_, err := r.site.Collect(context.WithoutCancel(ctx)) // Only then is a tree given back.
		return err
	})
}

// getChoice has the judge decide.
func (r *round) getChoice(ctx context.Context, id string, session worker.Session) (string, error) {
	decided := func() bool { return r.runner.History.Of(id).Choice != nil }
	return insist(ctx, session, decided, r.prompt("no-choice"))
}

func (r *round) judgeBrief(finalists []finalist) string {
	parts := make([]string, len(finalists))
	for i, f := range finalists {
		work := text.Clip(r.runner.Journal.Masker.Mask(f.work), judgeLimit/len(finalists))
		parts[i] = fmt.Sprintf("# Candidate %d\n\n%s", i+1, work)
	}
	asked := prompts.Join(append([]string{r.task.Prompt}, r.past().FollowUps...)...)
	return r.prompt("choose", "task", asked, "candidates", prompts.Join(parts...))
}

func (r *round) chooseTool(judge string, finalists []finalist) tools.Tool {
	type input struct {
		Candidate int    `json:"candidate"`
		Reasons   string `json:"reasons"`
	}
	choose := func(_ context.Context, in input) tools.Result {
		if in.Candidate < 1 || in.Candidate > len(finalists) {
			return tools.Failf("choose: candidate must be a number from 1 to %d", len(finalists))
		}
		choice := &orchestrator.Choice{
			Candidate: finalists[in.Candidate-1].id,
			By:        orchestrator.ByJudge,
			Reasons:   text.Clip(in.Reasons, answerLimit),
		}
		r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindVerdict, Task: judge, Choice: choice})
		return tools.Result{Text: "Recorded.", Final: true, Answer: choice.Reasons}
	}
	tool := tools.New(toolname.Choose, "End your work by naming the best candidate, and the reasons for it.", choose)
	tool.ReadOnly = true
	return tool
}
