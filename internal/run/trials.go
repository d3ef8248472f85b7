package run

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"dsr/internal/check"
	"dsr/internal/eval"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/sandbox"
	"dsr/internal/secret"
	"dsr/internal/tree"
	"dsr/internal/workspace"
	"dsr/internal/workspace/trees"
	"dsr/orchestrator"
)

// inTrials is the layout of an evaluation: trees that show nothing of the future, and no result to deliver.
type inTrials struct {
	parts *parts
	trees *trees.Workspace
}

func newInTrials(p *parts) *inTrials {
	run := p.services.run
	p.settingsAt = p.loadSettings
	return &inTrials{parts: p, trees: p.useTrees(p.services.newIsolatedPool(run.TreesDir(), seedOf(run)))}
}

func (s *services) newIsolatedPool(dir, seed string) *tree.Pool {
	return tree.NewPool(tree.Options{Repo: s.repo, Dir: dir, Sandbox: s.sandbox, Isolated: true, Seed: seed})
}

func seedOf(run journal.Run) string { return filepath.Join(run.Dir, "seed") }

func (l *inTrials) workspace() workspace.Workspace { return l.trees }

func (l *inTrials) apply(e orchestrator.Event) { l.trees.Apply(e) }

func (l *inTrials) rebuild(_ context.Context, how Resumption, _ func(orchestrator.Event)) error {
	if !how.rebuilds() && len(how.FollowUps) == 0 {
		return nil
	}
	return fault.Errorf("run %s is an evaluation, whose work is measured as it stands", l.parts.services.run.ID).
		WithHint("dsr resume with no message finishes it")
}

func (l *inTrials) reopen(context.Context) ([]string, error) { return nil, nil }

// begin warms the build caches on a commit from before every trial, so that no tree starts cold.
func (l *inTrials) begin(ctx context.Context) error {
	p, plan := l.parts, l.parts.services.plan
	if err := p.base.Take(ctx); err != nil {
		return err
	}
	if plan.Evaluation.Origin == "" || len(plan.Tasks) == 0 {
		return nil
	}
	task := plan.Tasks[0]
	task.ID = ""
	p.journal.Notify("", "running the setup and the check once on an older commit, to warm the caches")
	_ = p.sow(ctx, l.trees, task, plan.Evaluation.Origin) // A failure there costs only time.
	return nil
}

func (l *inTrials) conclude(context.Context, *orchestrator.State, *orchestrator.Event) error {
	fsutil.Discard(seedOf(l.parts.services.run))
	return nil
}

// sow runs a task's check once on a commit from the history, and keeps what that builds.
func (p *parts) sow(ctx context.Context, ws *trees.Workspace, task orchestrator.Task, commit string) error {
	return ws.Sow(ctx, task, commit, func(shell workspace.Shell) error {
		result, err := p.checker.Run(ctx, task, shell, func(check.Result) bool { return true })
		if err != nil || result.Passed() {
			return err
		}
		return result.Failure
	})
}

// grade adds the hidden tests' verdict to the outcome of a trial's round. They run in
// a tree of their own, and no agent is told of them.
func (p *parts) grade(ctx context.Context, task orchestrator.Task, outcome *orchestrator.Outcome) {
	if task.Trial == nil || outcome.Failure != nil && !outcome.Failure.Cause.OnTheMerits() {
		return
	}
	if outcome.Work == "" { // Mining saw them fail on these files.
		outcome.Resolved = new(false)
		return
	}
	graded, err := eval.WithTests(ctx, p.changes.Repo, task, outcome.Work, task.Trial.Commit)
	if err == nil {
		task.Verify = task.Trial.Grader
		err = p.checker.Scratch.Visit(ctx, task, graded, func(shell workspace.Shell) error {
			return p.checker.Verify(ctx, task, shell)
		})
	}
	failure := orchestrator.FailureIn(ctx, err)
	if failure != nil && (ctx.Err() != nil || failure.Cause == orchestrator.CauseInternal) {
		outcome.Failure, outcome.Verified = failure, false
		return
	}
	outcome.Resolved = new(failure == nil)
}

// isolate has a sandbox hide whatever on this machine is later than a trial's commit.
func (s *services) isolate(ctx context.Context, confinement *sandbox.Options) error {
	relatives, err := s.repo.Relatives(ctx)
	if err != nil {
		return err
	}
	files, err := s.trackedFiles(ctx)
	if err != nil {
		return err
	}
	holdsHome := func(dir string) bool { return fsutil.Within(s.runner.home, dir) }
	copies := eval.InstalledCopies(s.repo.Root, files, sandbox.Stores())
	confinement.Hide = slices.Concat(confinement.Hide, slices.DeleteFunc(relatives, holdsHome), copies)
	confinement.Isolated = true
	switch {
	case confinement.Off:
		s.warnings.warn("with the sandbox off, an agent can read the answers in your checkout")
	case holdsHome(s.repo.Root):
		s.warnings.warn("the checkout holds your home folder and can't be hidden, so an agent can read the answers there")
	case confinement.AllowNetwork || confinement.AllowRegistries || len(confinement.AllowHosts) > 0:
		s.warnings.warn("with the network open, an agent may fetch a later version of the project")
	}
	if !confinement.Off && len(confinement.AllowWrite) > 0 {
		s.warnings.warn("all trials share the folders of --allow-write, so an agent may find there what another has built")
	}
	return nil
}

func (s *services) trackedFiles(ctx context.Context) ([]string, error) {
	head, err := s.repo.Head(ctx)
	if err != nil || head == "" {
		return nil, err
	}
	listing, err := s.repo.List(ctx, head)
	return slices.Collect(maps.Keys(listing)), err
}

// WithMiner calls use with a miner of the repository's history, which runs a task's setup and
// check as a trial would. It needs no key, and leaves only its caches behind.
func (r *Runner) WithMiner(ctx context.Context, task orchestrator.Task, use func(*eval.Miner) error) (err error) {
	repo, err := r.findRepo()
	if err != nil {
		return err
	}
	if repo == nil {
		return fault.Errorf("%s is not in a git repository, so there is no history to make tasks from", r.opts.Dir).
			WithHint("run this in the project's folder, or give outcomes with --from")
	}
	task.Trial = &orchestrator.Trial{}
	plan := orchestrator.Plan{
		Tasks: []orchestrator.Task{task}, Workspace: orchestrator.Worktree, Evaluation: &orchestrator.Evaluation{},
	}
	return r.withScratch(ctx, plan, func(p *parts) error {
		s, caches := p.services, filepath.Join(r.opts.StateDir, "eval")
		ws := p.useTrees(s.newIsolatedPool(s.run.TreesDir(), filepath.Join(caches, "builds")))
		test := func(ctx context.Context, task orchestrator.Task, commit string) error {
			if failure := orchestrator.AsFailure(p.sow(ctx, ws, task, commit)); failure != nil {
				return secret.MaskAll(s.masker, failure)
			}
			return nil
		}
		err := use(&eval.Miner{
			Repo: s.repo, Task: task, Test: test, CacheDir: filepath.Join(caches, "commits"), Concurrency: r.opts.Concurrency,
		})
		return errors.Join(err, ws.Close(context.WithoutCancel(ctx)))
	})
}
