package run

import (
	"context"
	"io"

	"dsr/internal/check"
	"dsr/internal/journal"
	"dsr/internal/llm"
	"dsr/internal/merge"
	"dsr/internal/profile"
	"dsr/internal/task"
	"dsr/internal/tree"
	"dsr/internal/worker"
	"dsr/internal/worker/loop"
	"dsr/internal/worker/outside"
	"dsr/internal/workspace"
	"dsr/internal/workspace/trees"
	"dsr/orchestrator"
)

// parts are the pieces of a run that do its steps, wired to one journal.
// All that they know of the run's past comes from the events that [parts.apply] is given.
type parts struct {
	services *services
	journal  *journal.Writer
	tasks    map[string]*orchestrator.Task
	history  *task.History
	base     *workspace.Base
	changes  workspace.Changes
	commands workspace.Commands
	checker  *check.Checker
	// siteDiffers, if set, reports whether sites have files that a copy of a commit lacks.
	siteDiffers func(context.Context) bool
	// settingsAt is as for [task.Runner].
	settingsAt func(context.Context, profile.Settings, string) (profile.Settings, error)
	// commitMessage returns the message for a task's next commit.
	commitMessage func(task string) string
}

func (s *services) newParts(journal *journal.Writer, tasks map[string]*orchestrator.Task) *parts {
	opts := s.runner.opts
	journal.Masker = s.masker
	p := &parts{services: s, journal: journal, tasks: tasks, history: new(task.History), settingsAt: asLoaded}
	p.base = workspace.NewBase(s.run.ID, s.repo, journal)
	p.changes = workspace.Changes{Run: s.run.ID, Repo: s.repo, Base: p.base, Keeper: s.repo}
	p.commands = workspace.Commands{Journal: journal, Sandbox: s.sandbox, Slots: s.runner.slots, ForeignSetup: s.imported}
	if s.router != nil {
		p.commands.Readable = s.router.SkillDirs()
	}
	p.checker = &check.Checker{
		Tasks: tasks, Repo: s.repo, Journal: journal, Memory: &s.checks,
		Concurrency: opts.Concurrency, Timeout: opts.Config.Limits.Timeout,
	}
	return p
}

func tasksByID(plan orchestrator.Plan) map[string]*orchestrator.Task {
	tasks := make(map[string]*orchestrator.Task, len(plan.Tasks))
	for i, task := range plan.Tasks {
		tasks[task.ID] = &plan.Tasks[i]
		for _, candidate := range task.Entrants() {
			tasks[candidate.ID] = &candidate
		}
	}
	return tasks
}

func (p *parts) apply(e orchestrator.Event) {
	p.base.Apply(e)
	p.history.Apply(e)
}

// newPool returns a pool that keeps its trees in dir. It makes nothing until one is asked for.
func (s *services) newPool(dir string) *tree.Pool {
	opts := tree.Options{Repo: s.repo, Dir: dir, Sandbox: s.sandbox}
	if s.router != nil {
		opts.Readable = s.router.SkillDirs()
	}
	return tree.NewPool(opts)
}

// useTrees returns a workspace of trees from a pool, and has checks of commits run there too.
func (p *parts) useTrees(pool *tree.Pool) *trees.Workspace {
	ws := trees.New(trees.Options{Pool: pool, Changes: p.changes, Commands: p.commands})
	p.checker.Scratch = ws
	return ws
}

// newRounds returns the runner of the tasks' rounds. Each model is asked through wrap.
func (p *parts) newRounds(ws workspace.Workspace, wrap func(llm.Model) llm.Model) *task.Runner {
	s := p.services
	return &task.Runner{
		Workspace: ws, Worker: p.newWorker(wrap), Gates: p.newGates(), Journal: p.journal,
		RunID: s.run.ID, Tasks: p.tasks, History: p.history,
		Settings: s.currentSettings, SettingsAt: p.settingsAt, WarnOnce: s.warnings.warnOnce,
		WritePatch: func(ctx context.Context, w io.Writer, from, to string) error {
			return p.changes.Repo.WritePatch(ctx, w, p.base.Resolve(from), p.base.Resolve(to))
		},
		TryChecks: s.runner.tryChecks,
		Mender:    merge.Mender{Repo: p.changes.Repo, Base: p.base},
	}
}

func (p *parts) newWorker(wrap func(llm.Model) llm.Model) worker.Worker {
	s := p.services
	own := &loop.Worker{
		Model: wrap(s.runner.model), Router: s.router, Masker: s.masker, WarnOnce: s.warnings.warnOnce,
		Slots: s.runner.slots, Concurrency: s.runner.opts.Concurrency,
		InTrees: s.plan.Workspace == orchestrator.Worktree,
	}
	return outside.Worker{Loop: own, Agents: s.runner.agents, Dir: s.run.Dir, Wrap: wrap}
}

func unwrapped(model llm.Model) llm.Model { return model }

func (p *parts) newMerger() *merge.Merger {
	return &merge.Merger{
		Run: p.changes.Run, Repo: p.changes.Repo, Base: p.base, Keeper: p.changes.Keeper,
		Checker: p.checker, Message: p.commitMessage,
	}
}
