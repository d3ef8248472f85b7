// Package engine wires dsr's parts together and does the steps of a run.
//
// An [Engine] holds what a process has once: settings, the model client, the
// sandbox, MCP servers and the checkout. An [Executor] does one run's steps with
// it; [Executor.Work] is the way of a task from its text to its checked commit.
// [Engine.Run] and [Engine.Resume] drive a whole run on this machine.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"dsr/internal/agentfile"
	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/llm"
	"dsr/internal/sandbox"
	"dsr/internal/secret"
	"dsr/internal/toolrouter"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

// Options say where and how an engine works.
type Options struct {
	Dir, StateDir string
	Config        *config.Loaded
	NewScorer     func(*config.Config) (*scoring.Scorer, error)
	Concurrency   int
	// Tools and ReadOnly are ceilings on every agent. Nil Tools allows all.
	Tools    []string
	ReadOnly bool
}

// Engine is safe for concurrent use.
type Engine struct {
	opts    Options
	home    string
	repo    *git.Repo // nil outside git
	root    string    // what agents may write in a shared workspace
	prompts prompts.Set
	project prompts.Agent // only the project's instructions are set
	agents  *agentfile.Set
	model   *llm.Client
	slots   *semaphore.Weighted

	forked              bool
	subagentDescription func() string

	// Accept sets these, for a run that another machine drives.
	contracted bool
	imposed    rights
	house      HouseRules

	// Start sets these.
	watcher *config.Watcher
	sandbox *sandbox.Sandbox
	router  *toolrouter.Router
	masker  *secret.Masker

	settingsMu sync.Mutex
	settings   settings

	warnMu   sync.Mutex
	warnings []string // held until there is a run to tell
	warnRun  func(string)
	warned   sync.Map
}

// settings is what an edit of the config changes for the tasks that start after it.
type settings struct {
	*config.Loaded
	scorer *scoring.Scorer
}

// New returns an engine that can check and route tasks. That takes no key and
// starts nothing; to run them, call [Engine.Start].
func New(opts Options) (*Engine, error) {
	e := &Engine{opts: opts, root: opts.Dir, slots: semaphore.NewWeighted(int64(opts.Concurrency))}
	e.home, _ = os.UserHomeDir() // without one there are no user files to find
	var err error
	if e.repo, err = git.Find(opts.Dir); err != nil && !errors.Is(err, git.ErrNoRepo) {
		return nil, err
	}
	// A home folder that is kept in git is no project: not all of it is the workspace.
	if e.repo != nil && e.repo.Root != e.home {
		e.root = e.repo.Root
	}
	if err := checkToolNames(opts.Tools); err != nil {
		return nil, fmt.Errorf("--tools: %w", err)
	}
	scorer, err := opts.NewScorer(&opts.Config.Config)
	if err != nil {
		return nil, err
	}
	e.settings = settings{opts.Config, scorer}
	e.agents, e.warnings = agentfile.Load(opts.Dir, e.home)
	e.model = llm.New(e.modelOptions(opts.Config))
	e.subagentDescription = sync.OnceValue(e.SubagentDescription)
	e.loadInstructions()
	return e, e.loadPrompts()
}

// Fork returns an engine for one of many runs in a process. They share the model
// client and the limit on concurrency. Since one run's agents may write the
// checkout before the next starts, none reads settings from it again.
func (e *Engine) Fork() (fork *Engine, err error) {
	fork = &Engine{
		opts: e.opts, home: e.home, root: e.root, prompts: e.prompts, project: e.project, agents: e.agents,
		model: e.model, slots: e.slots, subagentDescription: e.subagentDescription, settings: e.settings, forked: true,
	}
	if e.repo != nil {
		fork.repo, err = git.Find(e.opts.Dir)
	}
	return fork, err
}

// Options returns the options that the engine was made with.
func (e *Engine) Options() Options { return e.opts }

// Allows reports whether the user's ceilings let agents use a tool.
func (e *Engine) Allows(tool string) bool { return e.ceiling().allows(tool) }

func (e *Engine) ceiling() rights { return e.imposed.narrow(e.opts.Tools, nil, e.opts.ReadOnly) }

func (e *Engine) modelOptions(c *config.Loaded) llm.Options {
	models, err := catalog.Models(c.Models).WithRefreshed(e.opts.StateDir)
	if err != nil {
		e.warn(fmt.Sprintf("the built-in prices are used: %v", err))
	}
	return llm.Options{
		Providers: c.Providers, Models: models, Getenv: os.Getenv,
		IdleTimeout: c.Limits.IdleTimeout, OutputTimeout: c.Limits.OutputTimeout,
		Retries: cmp.Or(c.Limits.Retries, -1), MaxWait: c.Limits.MaxWait,
	}
}

// Start readies git and the sandbox for a plan, and the MCP servers that can't
// wait.
func (e *Engine) Start(ctx context.Context, plan orchestrator.Plan, run journal.Run) (err error) {
	c := e.opts.Config
	e.watcher = config.Watch(c)
	if plan.Workspace == orchestrator.Shared || e.forked {
		e.watcher = config.Watch(c, e.root)
	}
	if e.repo != nil {
		e.repo.Pin(run.GitDir())
	} else if slices.ContainsFunc(plan.Tasks, func(task orchestrator.Task) bool { return len(task.Protect) > 0 }) {
		// Only snapshots can show that a protected path changed.
		if e.repo, err = git.Private(ctx, e.root, run.GitDir()); err != nil {
			return err
		}
	}
	confinement := SandboxOptions(c, e.opts.StateDir)
	confinement.Hide = append(confinement.Hide, e.house.Hide...)
	if e.sandbox, err = sandbox.New(confinement); err != nil {
		return err
	}
	for _, notice := range e.sandbox.Notices() {
		e.warn(notice)
	}
	e.router = toolrouter.New(toolrouter.Options{Config: c, Dir: e.opts.Dir, Home: e.home, RunDir: run.Dir, Warn: e.warn})
	e.maskSecrets(e.router.Secrets()...)
	for _, task := range plan.Tasks {
		if err := e.router.CheckPrompt(task.Prompt); err != nil {
			return fmt.Errorf("task %q: %w", task.ID, err)
		}
	}
	return e.router.Start(ctx)
}

func (e *Engine) maskSecrets(more ...string) {
	e.masker = secret.NewMasker(slices.Concat(secret.FromEnv(e.opts.Config.KeyVars()...), secret.FromCheckout(e.opts.Dir), more)...)
}

// SandboxOptions returns the sandbox that a config asks for.
func SandboxOptions(c *config.Loaded, stateDir string) sandbox.Options {
	return sandbox.Options{
		Off: !c.Sandbox.Enabled, AllowNetwork: c.Sandbox.AllowNetwork, AllowLoopback: c.Sandbox.AllowLoopback,
		AllowRegistries: c.Sandbox.AllowRegistries, AllowHosts: c.Sandbox.AllowHosts,
		AllowWrite: c.Sandbox.AllowWrite, Env: c.Sandbox.Env,
		SecretEnv: c.KeyVars(), Hide: append(c.Files(), stateDir),
	}
}

// Close stops every command and MCP server.
func (e *Engine) Close() error {
	var errs []error
	if e.router != nil {
		errs = append(errs, e.router.Close())
	}
	if e.sandbox != nil {
		errs = append(errs, e.sandbox.Close())
	}
	if e.repo != nil {
		errs = append(errs, e.repo.Close())
	}
	return errors.Join(errs...)
}

// current returns the settings for a task that starts now.
func (e *Engine) current() settings {
	e.settingsMu.Lock()
	defer e.settingsMu.Unlock()
	loaded, err := e.watcher.Current()
	if err == nil && loaded != e.settings.Loaded {
		var scorer *scoring.Scorer
		if scorer, err = e.opts.NewScorer(&loaded.Config); err == nil {
			e.settings = settings{loaded, scorer}
			e.model.Update(e.modelOptions(loaded))
		}
	}
	if err != nil {
		e.warn(fmt.Sprintf("the last good settings stay in force: %s", fault.Text(err)))
	}
	return e.settings
}

func (e *Engine) warn(text string) {
	e.warnMu.Lock()
	tell := e.warnRun
	if tell == nil {
		e.warnings = append(e.warnings, text)
	}
	e.warnMu.Unlock()
	if tell != nil {
		tell(text)
	}
}

// warnOnce is for what every task would otherwise repeat.
func (e *Engine) warnOnce(text string) {
	if _, repeated := e.warned.LoadOrStore(text, true); !repeated {
		e.warn(text)
	}
}

// OnWarning gives tell each warning so far and from now on. With nil they are held again.
func (e *Engine) OnWarning(tell func(string)) {
	e.warnMu.Lock()
	held := e.warnings
	e.warnRun, e.warnings = tell, nil
	e.warnMu.Unlock()
	for _, text := range held {
		tell(text)
	}
}
