package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"dsr/internal/backup"
	"dsr/internal/check"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/profile"
	"dsr/internal/sandbox"
	"dsr/internal/secret"
	"dsr/internal/toolrouter"
	"dsr/orchestrator"
)

// services are what one run holds open on this machine: git, the sandbox and MCP servers.
type services struct {
	runner   *Runner
	run      journal.Run
	plan     orchestrator.Plan
	repo     *git.Repo // nil outside git
	masker   *secret.Masker
	warnings *warnings
	checks   check.Memory
	// imported says that the plan came from a file, and so that its setups are a stranger's.
	imported bool

	// These are nil on a machine that only follows the run.
	sandbox *sandbox.Sandbox
	router  *toolrouter.Router

	settingsMu sync.Mutex
	settings   profile.Settings
	watcher    *config.Watcher
}

// openServices validates a plan, as every way into a run must, and readies git for it.
func (r *Runner) openServices(run journal.Run, plan orchestrator.Plan) (*services, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	repo, err := r.findRepo()
	if err != nil {
		return nil, err
	}
	hasCandidates := func(task orchestrator.Task) bool { return task.Candidates > 1 }
	if repo == nil && slices.ContainsFunc(plan.Tasks, hasCandidates) {
		return nil, fault.Errorf("candidates need a git repository, and %s is not in one", r.opts.Dir).
			WithHint("run git init there, or make one attempt at a time")
	}
	if repo == nil && plan.Workspace == orchestrator.Worktree {
		return nil, fault.Errorf("%s is not in a git repository, so tasks can't have worktrees", r.opts.Dir).
			WithHint("run them in place with --workspace shared")
	}
	if repo != nil {
		repo.Pin(run.GitDir())
	}
	if plan.Workspace == orchestrator.Worktree {
		repo.UseWorktrees()
	}
	s := &services{runner: r, run: run, plan: plan, repo: repo, settings: r.settings}
	s.warnings = &warnings{held: slices.Clone(r.warnings)}
	return s, nil
}

// startOptions say how a run differs from the usual.
type startOptions struct {
	// hide names more files that commands can't read.
	hide []string
	// checkoutWritable says that agents may write to the checkout, so that no settings are read from it again.
	checkoutWritable bool
	// noAgents says that only checks will run, so that no MCP server need start.
	noAgents bool
}

// start readies the sandbox, and the MCP servers that can't wait.
func (s *services) start(ctx context.Context, how startOptions) (err error) {
	opts := s.runner.opts
	s.watcher = config.Watch(opts.Config)
	if how.checkoutWritable {
		s.watcher = config.Watch(opts.Config, s.settings.Project.Root)
	}
	if s.repo == nil && s.needsSnapshots() {
		s.repo, err = git.Private(ctx, s.settings.Project.Root, s.run.GitDir())
		if err != nil {
			return err
		}
	}
	confinement := SandboxOptions(opts.Config, opts.StateDir)
	confinement.Hide = append(confinement.Hide, how.hide...)
	if s.plan.Evaluation != nil {
		if err := s.isolate(ctx, &confinement); err != nil {
			return err
		}
	}
	s.sandbox, err = sandbox.New(confinement)
	if err != nil {
		return err
	}
	for _, notice := range s.sandbox.Notices() {
		s.warnings.warn(notice)
	}
	s.router = toolrouter.New(toolrouter.Options{
		Config: opts.Config, Dir: opts.Dir, Home: s.runner.home, RunDir: s.run.Dir, Warn: s.warnings.warn,
	})
	s.findSecrets(s.router.Secrets()...)
	if how.noAgents {
		return nil
	}
	for _, task := range s.plan.Tasks {
		if err := s.router.CheckPrompt(task.Prompt); err != nil {
			return fmt.Errorf("task %q: %w", task.ID, err)
		}
	}
	return s.router.Start(ctx)
}

// needsSnapshots reports whether a run outside git is worth a repository of dsr's own. Only snapshots show that
// a protected path or a test has changed, or that a command changed anything. A home folder is too large to take
// them of unasked, and without a check so is any that holds more than a project would.
func (s *services) needsSnapshots() bool {
	var checked, changes bool
	for _, task := range s.plan.Tasks {
		if len(task.Protect) > 0 {
			return true
		}
		checked = checked || task.Setup+task.Verify != "" && !task.ReadOnly
		changes = changes || task.Expect == orchestrator.ExpectChange
	}
	root := s.settings.Project.Root
	return root != s.runner.home && (checked || changes && isSmall(root)) && git.Installed()
}

// isSmall reports whether a folder holds at most 10,000 files and 256 MiB.
func isSmall(dir string) bool {
	files, bytes := 10_000, int64(256<<20)
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil { // What can't be read gets no snapshot.
			return nil
		}
		if info, err := entry.Info(); err == nil {
			files, bytes = files-1, bytes-info.Size()
		}
		if files < 0 || bytes < 0 {
			return fs.SkipAll
		}
		return nil
	})
	return files >= 0 && bytes >= 0
}

// findSecrets has the run mask the secrets of the environment and the checkout, and some more.
func (s *services) findSecrets(more ...string) {
	opts := s.runner.opts
	s.masker = opts.Config.Masker(opts.Dir).With(more...)
}

// SandboxOptions returns the sandbox that a config asks for.
func SandboxOptions(c *config.Loaded, stateDir string) sandbox.Options {
	return sandbox.Options{
		Off: !c.Sandbox.Enabled, AllowNetwork: c.Sandbox.AllowNetwork, AllowLoopback: c.Sandbox.AllowLoopback,
		AllowRegistries: c.Sandbox.AllowRegistries, AllowHosts: c.Sandbox.AllowHosts,
		AllowWrite: c.Sandbox.AllowWrite, Env: c.Sandbox.Env,
		SecretEnv: c.KeyVars(), Hide: slices.Concat(c.Files(), c.LoginPaths(), []string{stateDir, backup.Home()}),
	}
}

// currentSettings returns the settings for a task that starts now.
func (s *services) currentSettings() profile.Settings {
	s.settingsMu.Lock()
	defer s.settingsMu.Unlock()
	if err := s.reloadSettings(); err != nil {
		s.warnings.warn("the last good settings stay in force: " + fault.Text(err))
	}
	return s.settings
}

func (s *services) reloadSettings() error {
	loaded, err := s.watcher.Current()
	if err != nil || loaded == s.settings.Config {
		return err
	}
	scorer, err := s.runner.opts.NewScorer(&loaded.Config)
	if err != nil {
		return err
	}
	s.settings.Config, s.settings.Scorer = loaded, scorer
	s.runner.model.Update(s.runner.modelOptions(loaded, s.warnings.warn))
	return nil
}

// close stops every command and MCP server. It may be called again.
func (s *services) close() error {
	var errs []error
	if s.router != nil {
		errs = append(errs, s.router.Close())
	}
	if s.sandbox != nil {
		errs = append(errs, s.sandbox.Close())
	}
	if s.repo != nil {
		errs = append(errs, s.repo.Close())
	}
	s.router, s.sandbox, s.repo = nil, nil, nil
	return errors.Join(errs...)
}
