package run

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/secret"
	"dsr/internal/task"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Checked is how one setup and check did on the untouched checkout.
type Checked struct {
	// Tasks holds the ids of the tasks that have them.
	Tasks  []string `json:"tasks"`
	Setup  string   `json:"setup,omitempty"`
	Verify string   `json:"verify,omitempty"`
	Item   string   `json:"item,omitempty"`
	Passed bool     `json:"passed"`
	// Flaky says that the check failed once, and then passed twice.
	Flaky   bool                  `json:"flaky,omitempty"`
	Seconds float64               `json:"seconds"`
	Failure *orchestrator.Failure `json:"failure,omitempty"`
	// NotFound says that the check failed for want of a program.
	NotFound bool `json:"-"`

	// ranToItsEnd says that the check had its programs and its time, whatever it found.
	ranToItsEnd bool
}

// CheckUntouched runs each distinct setup and check of some tasks on a copy of the checkout, in the sandbox.
// It needs no key, and leaves nothing behind.
func (r *Runner) CheckUntouched(ctx context.Context, tasks []orchestrator.Task) ([]Checked, error) {
	var results []Checked
	plan := orchestrator.Plan{Tasks: slices.Clone(tasks), Workspace: orchestrator.Shared}
	err := r.withScratch(ctx, plan, func(p *parts) (err error) {
		s := p.services
		if s.repo == nil {
			return fault.Errorf("%s can't be copied, as it is not in a git repository", r.opts.Dir).
				WithHint("run this in the project's folder")
		}
		trees := p.useTrees(s.newPool(s.run.TreesDir()))
		defer func() { err = errors.Join(err, trees.Close(context.WithoutCancel(ctx))) }()
		snapshot, err := s.repo.Snapshot(ctx)
		if err != nil {
			return err
		}
		p.base.Apply(orchestrator.Event{Kind: orchestrator.KindBase, Snapshot: snapshot, Dir: s.repo.Prefix})
		s.markUnreadItems(ctx, plan)
		results = distinctChecks(plan.Tasks)
		var running errgroup.Group
		running.SetLimit(r.opts.Concurrency)
		for i := range results {
			running.Go(func() error {
				p.checkOn(ctx, snapshot, &results[i])
				return ctx.Err()
			})
		}
		err = running.Wait()
		results = secret.MaskAll(s.masker, results)
		return err
	})
	return results, err
}

// withScratch calls use with the parts of a run that has no agents and no journal, and is removed afterwards.
func (r *Runner) withScratch(ctx context.Context, plan orchestrator.Plan, use func(*parts) error) (err error) {
	scratch, err := fsutil.NewScratch(filepath.Join(r.opts.StateDir, "checks"))
	if err != nil {
		return err
	}
	defer scratch.Close()
	s, err := r.openServices(journal.Run{ID: "check", Dir: scratch.Dir}, plan)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.start(ctx, startOptions{noAgents: true}); err != nil {
		return err
	}
	return use(s.newParts(&journal.Writer{}, tasksByID(plan)))
}

// tryChecks is [Runner.CheckUntouched] for the tasks of a plan that an agent wrote.
func (r *Runner) tryChecks(ctx context.Context, tasks []orchestrator.Task) (failed []task.FailedCheck, err error) {
	if len(distinctChecks(tasks)) == 0 {
		return nil, nil
	}
	results, err := r.CheckUntouched(ctx, tasks)
	for _, result := range results {
		if result.Failure != nil {
			cannotRun := !result.ranToItsEnd || result.Failure.Cause != orchestrator.CauseCheck
			failed = append(failed, task.FailedCheck{Tasks: result.Tasks, Failure: result.Failure, CannotRun: cannotRun})
		}
	}
	return failed, err
}

// distinctChecks returns one entry for each setup and check that some tasks have, in their order.
func distinctChecks(tasks []orchestrator.Task) (distinct []Checked) {
	places := map[orchestrator.Check]int{}
	for _, task := range tasks {
		if task.Setup == "" && task.Verify == "" {
			continue
		}
		i, seen := places[task.Check()]
		if !seen {
			i, places[task.Check()] = len(distinct), len(distinct)
			distinct = append(distinct, Checked{Setup: task.Setup, Verify: task.Verify, Item: task.Check().Item})
		}
		distinct[i].Tasks = append(distinct[i].Tasks, task.ID)
	}
	return distinct
}

func (p *parts) checkOn(ctx context.Context, commit string, checked *Checked) {
	task := *p.tasks[checked.Tasks[0]]
	limit := cmp.Or(task.Timeout, p.checker.Timeout)
	late := orchestrator.Failf(orchestrator.CauseTimeout, "not done within the limit of %v", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	err := p.checker.Scratch.Visit(ctx, task, commit, func(shell workspace.Shell) error {
		if task.Verify == "" {
			return nil
		}
		result, err := p.checker.Run(ctx, task, shell, nil)
		checked.Flaky, checked.Seconds = result.Flaked, result.Took.Round(time.Millisecond).Seconds()
		checked.NotFound = result.NotFound
		checked.ranToItsEnd = err == nil && !result.NotFound && !result.TimedOut
		if err != nil || result.Passed() {
			return err
		}
		return result.Failure
	})
	checked.Passed, checked.Failure = err == nil, orchestrator.FailureIn(ctx, err)
}
