package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// reuseDepth is how many earlier batches are searched. Each carries on what it
// reused, so the latest is nearly always enough.
const reuseDepth = 10

// result is a task that passed in an earlier run.
type result struct {
	outcome orchestrator.Outcome
	export  string
}

// resultKey is equal for tasks of equal definition whose needs have the very
// same results. origin gives the run that made a task's result.
func resultKey(task *orchestrator.Task, origin func(id string) string) string {
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(task) // a valid task encodes
	for _, need := range task.Needs {
		fmt.Fprintln(digest, origin(need))
	}
	return string(digest.Sum(nil))
}

// version names a result of a task. One that was redone has two: its first, and
// one that fits only on top of what had merged by then.
type version struct {
	of     string // the task's id, or its resultKey
	redone bool
}

func exportPath(runDir, task string, redone bool) string {
	if redone {
		task += "/redone"
	}
	return filepath.Join(runDir, "changes", url.PathEscape(task))
}

// export saves passed work beside the journal, where a run in another clone can find it.
func (j *job) export(ctx context.Context, step orchestrator.Step, work string) error {
	if j.shared || j.contracted || work == "" {
		return nil
	}
	return j.repo.Export(ctx, j.orBase(step.From), work, exportPath(j.dir, j.task.ID, j.past.redone))
}

// findReusable gathers what passed in earlier batches on the same files.
func (x *Executor) findReusable(store journal.Store) error {
	runs, err := store.Runs()
	x.reusable = map[version]result{}
	searched := 0
	for _, run := range runs {
		if info, err := run.Info(); err == nil && info.Command == "batch" && run.ID != x.run && searched < reuseDepth {
			searched++
			x.gather(run, info)
		}
	}
	return err
}

func (x *Executor) gather(run journal.Run, info orchestrator.RunInfo) {
	var plan orchestrator.Plan
	var first, last string // trees
	var folder string
	passed := map[version]orchestrator.Outcome{}
	followedUp, redone := map[string]bool{}, map[string]bool{}
	_, err := run.Read(0, func(e orchestrator.Event) {
		switch {
		case e.Kind == orchestrator.KindStarted:
			plan = *e.Plan
		case e.Kind == orchestrator.KindBase || e.Kind == orchestrator.KindFinished:
			first, last, folder = cmp.Or(first, e.Tree), e.Tree, cmp.Or(folder, e.Dir)
		case e.Kind == orchestrator.KindFollowUp:
			followedUp[e.Task] = true
		case e.Kind == orchestrator.KindOutcome && e.Outcome.Failure == nil:
			e.Outcome.Reused = cmp.Or(e.Outcome.Reused, run.ID)
			passed[version{e.Task, redone[e.Task]}] = *e.Outcome
		case e.Kind == orchestrator.KindStep && redoes(*e.Step, redone[e.Task]):
			redone[e.Task] = true
		case e.Kind == orchestrator.KindStep || e.Status == orchestrator.Failed:
			delete(passed, version{e.Task, false})
			delete(passed, version{e.Task, true})
			redone[e.Task] = redone[e.Task] && e.Step == nil
		}
	})
	if err != nil {
		x.warn(fmt.Sprintf("nothing is reused from run %s: %v", run.ID, err))
		return
	}
	if shared := plan.Workspace == orchestrator.Shared; shared != x.shared || folder != x.base.Dir || x.repo == nil && info.Dir != x.opts.Dir {
		return
	}
	for i, task := range plan.Tasks {
		key := resultKey(&plan.Tasks[i], func(id string) string { return passed[version{id, redone[id]}].Reused })
		for _, again := range []bool{false, true} {
			outcome, ok := passed[version{task.ID, again}]
			// Changes made in place stand only if the files are as that run left them.
			same := first == x.base.Tree && (!x.shared || len(outcome.Files) == 0) || x.shared && last == x.base.Tree
			if _, newer := x.reusable[version{key, again}]; ok && same && !newer && !followedUp[task.ID] {
				x.reusable[version{key, again}] = result{outcome, exportPath(run.Dir, task.ID, again)}
			}
		}
	}
}

// reuse puts an earlier result of the task in the outcome, if one still holds.
func (j *job) reuse(ctx context.Context, step orchestrator.Step, outcome *orchestrator.Outcome) bool {
	if step.Round > 1 && step.Action != orchestrator.Redo || j.past.conversation != nil || len(j.reusable) == 0 {
		return false
	}
	key := resultKey(j.tasks[j.task.ID], func(id string) string { return j.memory(id).outcome.Reused })
	found, ok := j.reusable[version{key, j.past.redone}]
	if !ok {
		return false
	}
	reused := found.outcome
	reused.Work, reused.Ref = "", j.past.ref
	var err error
	switch {
	case j.past.redone && j.novel.Load():
		return false // it was made for another tip, and a task is redone only once
	case j.shared:
		if err = j.enter(ctx, step); err == nil {
			err = j.verify(ctx, j.task, j.site.cell)
		}
	case j.task.ReadOnly && j.task.Verify != "" && found.outcome.Work == "": // no merge will check it
		err = j.checkCommit(ctx, []string{j.task.ID}, j.orBase(step.From))
	case found.outcome.Work != "":
		var work string
		if work, err = j.repo.Import(ctx, found.export, j.orBase(step.From)); err == nil {
			err = cmp.Or(j.keep(ctx, step, work, &reused), j.export(ctx, step, reused.Work))
		}
	}
	if err != nil {
		j.emit(orchestrator.Event{Kind: orchestrator.KindNotice, Text: fmt.Sprintf("its result from run %s no longer holds: %v", reused.Reused, err)})
		return false
	}
	*outcome = reused
	return true
}
