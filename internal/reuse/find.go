package reuse

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// depth is how many earlier runs are searched. Each carries on what it
// reused, so the latest is nearly always enough.
const depth = 10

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

// Find gathers what passed on the same files in the latest runs of a store. dir is the working folder.
func (c *Cache) Find(store journal.Store, dir string) error {
	runs, err := store.Runs()
	c.results = map[version]result{}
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
			c.gather(run)
		}
	}
	return err
}

func (c *Cache) gather(run journal.Run) {
	earlier := &earlierRun{
		id: run.ID, passed: map[version]orchestrator.Outcome{}, followedUp: map[string]bool{}, redone: map[string]bool{},
	}
	if _, err := run.Read(0, earlier.apply); err != nil {
		c.Rounds.Journal.Warn("", "nothing is reused from run %s: %v", run.ID, err)
		return
	}
	base := c.Changes.Base.Checkout()
	if earlier.plan.Workspace != c.Workspace || earlier.dir != base.Dir {
		return
	}
	for i, task := range earlier.plan.Tasks {
		key := resultKey(&earlier.plan.Tasks[i], earlier.origin)
		for _, redone := range []bool{false, true} {
			outcome, passed := earlier.passed[version{task.ID, redone}]
			_, newer := c.results[version{key, redone}]
			if passed && !newer && !earlier.followedUp[task.ID] && earlier.fits(outcome, base.Tree) {
				c.results[version{key, redone}] = result{outcome, exportPath(run.Dir, task.ID, redone)}
			}
		}
	}
}

// earlierRun is the fold of a run whose results may be reused.
type earlierRun struct {
	id, dir             string
	plan                orchestrator.Plan
	firstTree, lastTree string
	passed              map[version]orchestrator.Outcome
	followedUp, redone  map[string]bool
}

func (r *earlierRun) apply(e orchestrator.Event) {
	switch {
	case e.Kind == orchestrator.KindStarted:
		r.plan = *e.Plan
	case e.Kind == orchestrator.KindBase || e.Kind == orchestrator.KindFinished:
		r.firstTree, r.lastTree, r.dir = cmp.Or(r.firstTree, e.Tree), e.Tree, cmp.Or(r.dir, e.Dir)
	case e.Kind == orchestrator.KindFollowUp:
		r.followedUp[e.Task] = true
	case e.Kind == orchestrator.KindOutcome && e.Outcome.Failure == nil:
		e.Outcome.Reused = cmp.Or(e.Outcome.Reused, r.id)
		r.passed[version{e.Task, r.redone[e.Task]}] = *e.Outcome
	case e.Kind == orchestrator.KindStep && e.Step.Redoes(r.redone[e.Task]):
		r.redone[e.Task] = true
	case e.Kind == orchestrator.KindStep || e.Status == orchestrator.Failed || e.Status == orchestrator.Skipped:
		delete(r.passed, version{e.Task, false})
		delete(r.passed, version{e.Task, true})
		r.redone[e.Task] = r.redone[e.Task] && e.Step == nil
	}
}

// origin returns the run that made a task's last result.
func (r *earlierRun) origin(task string) string {
	return r.passed[version{task, r.redone[task]}].Reused
}

// fits reports whether one of the run's results holds for a checkout with the given files.
func (r *earlierRun) fits(outcome orchestrator.Outcome, tree string) bool {
	if r.plan.Workspace == orchestrator.Worktree {
		return r.firstTree == tree
	}
	// Changes made in place stand only if the files are as the run left them.
	return r.lastTree == tree || r.firstTree == tree && len(outcome.Files) == 0
}
