package run

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/llm"
	"dsr/internal/secret"
	"dsr/internal/task"
	"dsr/internal/tree"
	"dsr/orchestrator"
)

// Job is what another machine must know to do the steps of a run. It
// holds no secret, and can only narrow what that machine allows.
type Job struct {
	Info orchestrator.RunInfo `json:"run"`
	Plan orchestrator.Plan    `json:"plan"`
	Base orchestrator.Event   `json:"base"`
	// Tools and ReadOnly are the submitter's ceilings.
	Tools    []string `json:"tools,omitzero"`
	ReadOnly bool     `json:"readOnly,omitempty"`
}

// NewJob snapshots the checkout for a plan of worktrees. It needs no key and no sandbox.
func (r *Runner) NewJob(
	ctx context.Context, run journal.Run, info orchestrator.RunInfo, plan orchestrator.Plan,
) (job Job, err error) {
	s, err := r.openServices(run, plan)
	if err != nil {
		return job, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.findSecrets()
	if err := errors.Join(checkPortable(plan, s.masker), deliver.CheckBranchName(ctx, s.repo)); err != nil {
		return job, err
	}
	job = Job{Info: info, Plan: secret.MaskAll(s.masker, plan), Tools: r.opts.Tools, ReadOnly: r.opts.ReadOnly}
	p := s.newParts(&journal.Writer{Show: func(base orchestrator.Event) { job.Base = base }}, nil)
	err = p.base.Take(ctx)
	return job, err
}

// checkPortable fails for a plan whose commands would not be the same once masked.
func checkPortable(plan orchestrator.Plan, masker *secret.Masker) error {
	for _, task := range plan.Tasks {
		if secret.MaskAll(masker, task.Check()) != task.Check() {
			return fault.Errorf("the setup or check of task %q holds a secret, "+
				"which can't be sent to other machines", task.ID).
				WithHint("have the command read it from a variable, and start each worker with --env NAME")
		}
	}
	return nil
}

// Policy is what a machine adds to its sandbox for the jobs of others.
type Policy struct {
	// OfflineSetup gives setup no more of the network than other commands have.
	OfflineSetup bool
	// Hide names more files that commands can't read.
	Hide []string
}

// Remote does single steps of a run that another machine drives. It is safe for concurrent use.
type Remote struct {
	services *services
	job      Job
	policy   Policy
	tasks    map[string]*orchestrator.Task
	pool     *tree.Pool
}

// Accept starts on a job, with its files in dir. The caller must close the result.
func (r *Runner) Accept(ctx context.Context, job Job, dir string, policy Policy, warn func(string)) (*Remote, error) {
	if job.Plan.Workspace != orchestrator.Worktree || job.Base.Dir != "" && !filepath.IsLocal(job.Base.Dir) {
		return nil, errors.New("its tasks would work outside their worktrees")
	}
	if err := errors.Join(git.CheckHashes(job.Base.Snapshot), r.CheckRoutes(job.Plan.Tasks, job.Info.Budget)); err != nil {
		return nil, err
	}
	run := journal.Run{ID: job.Info.ID, Dir: dir}
	s, err := r.openServices(run, job.Plan)
	if err != nil {
		return nil, err
	}
	s.warnings.sendTo(warn)
	s.repo.Prefix = job.Base.Dir
	s.settings.Ceiling = s.settings.Ceiling.Narrow(job.Tools, nil, job.ReadOnly)
	err = s.start(ctx, startOptions{hide: policy.Hide})
	if err == nil {
		err = s.checkVersions(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return &Remote{s, job, policy, tasksByID(job.Plan), s.newPool(run.TreesDir())}, nil
}

// Close stops every command and MCP server, and removes the trees.
func (r *Remote) Close() error { return errors.Join(r.pool.Close(), r.services.close()) }

// noRefs keeps nothing: a remote step's result is kept by whoever asked for it.
type noRefs struct{}

func (noRefs) Keep(context.Context, string, string) error { return nil }

// newParts returns the parts for one step, which know only the given past and give sink what happens.
func (r *Remote) newParts(past []orchestrator.Event, sink func(orchestrator.Event)) *parts {
	p := r.services.newParts(&journal.Writer{Show: sink}, r.tasks)
	p.journal.Fold = p.apply
	p.changes.Keeper, p.commands.OfflineSetup = noRefs{}, r.policy.OfflineSetup
	p.apply(r.job.Base)
	for _, e := range past {
		p.apply(e)
	}
	return p
}

// Allowance is what a task may use in one call of [Remote.Work].
type Allowance struct {
	// Elapsed is how much of the task's time is used up.
	Elapsed time.Duration
	// USD is the part of the run's budget that may be spent. Unless it is the Last
	// of it, no reply is shortened to fit: the work stops and asks for more.
	USD  float64
	Last bool
	// Sending is called before each request, after its event, with the most that it
	// can cost. An error holds it back.
	Sending func(ctx context.Context, maxUSD float64) error
}

// Work does a step whose past events are given, and gives sink its new ones.
// If the allowance ran short, want is what the next request may cost.
func (r *Remote) Work(
	ctx context.Context, step orchestrator.Step, past []orchestrator.Event, allowance Allowance,
	sink func(orchestrator.Event),
) (outcome orchestrator.Outcome, want float64) {
	limit := r.job.Info.Budget
	budget := orchestrator.NewBudget(limit, limit-allowance.USD)
	ration := &ration{allowance: allowance, budget: budget, pause: func(error) {}}
	if step.Action == orchestrator.Choose { // It would go on without a judge that has only to wait for money.
		ctx, ration.pause = context.WithCancelCause(ctx)
		defer ration.pause(nil)
	}
	rounds := r.newRounds(past, ration.wrap, sink)
	rounds.Budget = budget
	rounds.Charge(step.Task, allowance.Elapsed)
	defer rounds.Release(step.Task)
	outcome = r.describe(ctx, step, past, rounds.Work(ctx, step))
	if outcome.Failure != nil && outcome.Failure.Cause == orchestrator.CauseBudget {
		want = ration.want
	}
	return secret.MaskAll(r.services.masker, outcome), want
}

func (r *Remote) newRounds(
	past []orchestrator.Event, wrap func(llm.Model) llm.Model, sink func(orchestrator.Event),
) *task.Runner {
	p := r.newParts(past, sink)
	return p.newRounds(p.useTrees(r.pool), wrap)
}

// Merge does a merge, and gives sink its events.
func (r *Remote) Merge(
	ctx context.Context, merge orchestrator.Merge, sink func(orchestrator.Event),
) orchestrator.Merged {
	p := r.newParts(nil, sink)
	p.useTrees(r.pool)
	p.commitMessage = r.messagesOf(ctx, merge)
	return secret.MaskAll(r.services.masker, p.newMerger().Merge(ctx, merge))
}
