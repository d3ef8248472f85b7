package reuse

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"dsr/internal/deliver"
	"dsr/internal/journal"
	"dsr/internal/reuse/inputs"
	"dsr/orchestrator"
)

// depth is how many earlier runs are searched. Each carries on what it
// reused, so the latest is nearly always enough.
const depth = 10

// resultKey is equal for tasks of equal definition whose needs have the very
// same results. origin gives the run that made a task's result.
func resultKey(task orchestrator.Task, origin func(id string) string) string {
	// These say how a result is named or judged, and no result is reused that they would refuse.
	task.Title, task.Expect, task.ExpectGuessed, task.ItemUnread = "", "", false, false
	if task.Review == orchestrator.ReviewAuto {
		task.Review = ""
	}
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(task) // a valid task encodes
	for _, need := range task.Needs {
		fmt.Fprintln(digest, origin(need))
	}
	return string(digest.Sum(nil))
}

// A work names what one run made for one task, in whichever run it is found.
type work struct{ task, origin string }

// Find gathers what passed in the latest runs of a store. dir is the working folder, and
// taskFile the absolute path of the file that the tasks came from, if any.
func (c *Cache) Find(ctx context.Context, store journal.Store, dir, taskFile string) error {
	runs, err := store.Runs()
	c.results, c.taskFile = map[version]result{}, taskFile
	dropped := map[work]bool{}
	searched := 0
	for _, run := range runs {
		if searched == depth {
			break
		}
		info, err := run.Info()
		if err != nil || !info.Reusable || run.ID == c.Run.ID {
			continue
		}
		searched++
		if c.Changes.Repo != nil || info.Dir == dir {
			c.gather(ctx, run, dropped)
		}
	}
	maps.DeleteFunc(c.results, func(_ version, r result) bool { return dropped[work{r.task, r.outcome.Reused}] })
	return err
}

// gather adds a run's results to those of later runs, and notes the work that the user dropped from it.
func (c *Cache) gather(ctx context.Context, run journal.Run, dropped map[work]bool) {
	earlier := newEarlierRun(run, c.Changes.Base.Checkout().Dir, deliver.New(run, c.Changes.Repo, nil))
	if _, err := run.Read(0, earlier.apply); err != nil {
		c.Rounds.Journal.Warn("", "nothing is reused from run %s: %v", run.ID, err)
		return
	}
	if earlier.plan.Workspace != c.Workspace || earlier.base.Dir != earlier.dir {
		return
	}
	for _, id := range earlier.delivery.Rejected(ctx) {
		for _, redone := range []bool{false, true} {
			dropped[work{id, earlier.passed[version{id, redone}].outcome.Reused}] = true
		}
	}
	for _, task := range earlier.plan.Tasks {
		key := resultKey(task, earlier.origin)
		for _, redone := range []bool{false, true} {
			found, passed := earlier.passed[version{task.ID, redone}]
			_, newer := c.results[version{key, redone}]
			if passed && !newer && !earlier.followedUp[task.ID] && !found.outcome.Unchanged {
				c.results[version{key, redone}] = found
			}
		}
	}
}

// earlierRun is the fold of a run whose results may be reused.
type earlierRun struct {
	journal.Run
	delivery *deliver.Work
	dir      string // the folder, within the repository, that it must have worked in
	plan     orchestrator.Plan
	// base is its first base event, and end its last finished event.
	base, end orchestrator.Event
	// rebuilt says that its later work was made on other files than its base.
	rebuilt bool

	steps              map[string]orchestrator.Step
	recorders          map[string]*inputs.Recorder
	passed             map[version]result
	followedUp, redone map[string]bool
}

func newEarlierRun(run journal.Run, dir string, delivery *deliver.Work) *earlierRun {
	return &earlierRun{
		Run: run, dir: dir, delivery: delivery,
		steps: map[string]orchestrator.Step{}, recorders: map[string]*inputs.Recorder{},
		passed: map[version]result{}, followedUp: map[string]bool{}, redone: map[string]bool{},
	}
}

func (r *earlierRun) apply(e orchestrator.Event) {
	r.delivery.Observe(e)
	if recorder := r.recorders[orchestrator.RootOf(e.Task)]; recorder != nil {
		recorder.Apply(e)
	}
	switch e.Kind {
	case orchestrator.KindStarted:
		r.plan = *e.Plan
		root := filepath.Clean(strings.TrimSuffix(e.Run.Dir, r.dir))
		for _, task := range r.plan.Tasks {
			r.recorders[task.ID] = inputs.NewRecorder(root, r.dir, task)
		}
	case orchestrator.KindBase:
		if r.base.Kind == "" {
			r.base = e
		}
	case orchestrator.KindFinished:
		r.end = e
	case orchestrator.KindRebuilt:
		r.rebuilt = true
	case orchestrator.KindFollowUp:
		r.followedUp[e.Task] = true
	case orchestrator.KindStep:
		r.step(*e.Step)
	case orchestrator.KindOutcome:
		r.worked(e.Task, *e.Outcome)
	case orchestrator.KindDone:
		if e.Status == orchestrator.Failed {
			r.forget(e.Task)
		}
	}
}

func (r *earlierRun) step(step orchestrator.Step) {
	r.steps[step.Task] = step
	r.redone[step.Task] = step.Redoes(r.redone[step.Task])
	if !r.redone[step.Task] {
		r.forget(step.Task)
	}
}

func (r *earlierRun) forget(task string) {
	delete(r.passed, version{task, false})
	delete(r.passed, version{task, true})
}

func (r *earlierRun) worked(task string, outcome orchestrator.Outcome) {
	if outcome.Failure != nil || r.recorders[task] == nil {
		return
	}
	found := result{run: r, task: task, outcome: outcome, from: cmp.Or(r.steps[task].From, r.base.Snapshot)}
	found.redone, found.onOtherBase = r.redone[task], r.rebuilt
	found.outcome.Reused = cmp.Or(outcome.Reused, r.ID)
	r.passed[version{task, found.redone}] = found
}

// origin returns the run that made a task's last result.
func (r *earlierRun) origin(task string) string {
	return r.passed[version{task, r.redone[task]}].outcome.Reused
}
