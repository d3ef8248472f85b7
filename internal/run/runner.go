// Package run carries out a plan: it wires a run's parts together, starts or resumes it, and concludes it.
//
// Start with [New] and [Runner.Run]. Whether tasks work in place or in trees, and on this machine
// or on others, is chosen here, once. The packages below see only the seams.
package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/semaphore"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/git"
	"dsr/internal/llm"
	"dsr/internal/profile"
	"dsr/internal/worker/outside"
	"dsr/scoring"
)

// Options say where and how a runner works.
type Options struct {
	Dir, StateDir string
	Config        *config.Loaded
	NewScorer     func(*config.Config) (*scoring.Scorer, error)
	Concurrency   int
	// Tools and ReadOnly are ceilings on every agent. Nil Tools allows all.
	Tools    []string
	ReadOnly bool
}

// Runner holds what a process has once, however many runs it carries out: the settings,
// the model client and the limit on concurrency. It is safe for concurrent use.
type Runner struct {
	opts     Options
	home     string
	settings profile.Settings
	model    *llm.Client
	agents   *outside.Agents
	slots    *semaphore.Weighted
	warnings []string
}

// New returns a runner. That takes no key and starts nothing.
func New(opts Options) (*Runner, error) {
	r := &Runner{opts: opts, slots: semaphore.NewWeighted(int64(opts.Concurrency))}
	r.home, _ = os.UserHomeDir() // without one there are no user files to find
	repo, err := r.findRepo()
	if err != nil {
		return nil, err
	}
	root := opts.Dir
	if repo != nil && repo.Root != r.home { // a home folder that is kept in git is no project
		root = repo.Root
	}
	if err := profile.CheckToolNames(opts.Tools); err != nil {
		return nil, fmt.Errorf("--tools: %w", err)
	}
	scorer, err := opts.NewScorer(&opts.Config.Config)
	if err != nil {
		return nil, err
	}
	project, err := profile.LoadProject(opts.Dir, root, r.home)
	if err != nil {
		return nil, err
	}
	ceiling := profile.Rights{}.Narrow(opts.Tools, nil, opts.ReadOnly)
	r.settings = profile.Settings{Config: opts.Config, Scorer: scorer, Project: project, Ceiling: ceiling}
	r.warnings = project.Warnings
	r.model = llm.New(r.modelOptions(opts.Config, func(warning string) { r.warnings = append(r.warnings, warning) }))
	r.agents = outside.New(outside.Options{Client: r.model, StateDir: opts.StateDir, Trust: opts.Config.Trusted()})
	return r, nil
}

// findRepo returns the checkout around the working folder, or nil outside git.
func (r *Runner) findRepo() (*git.Repo, error) {
	repo, err := git.Find(r.opts.Dir)
	if errors.Is(err, git.ErrNoRepo) {
		return nil, nil
	}
	return repo, err
}

func (r *Runner) modelOptions(c *config.Loaded, warn func(string)) llm.Options {
	models, err := catalog.Models(c.Models).WithRefreshed(r.opts.StateDir)
	if err != nil {
		warn(fmt.Sprintf("the built-in prices are used: %v", err))
	}
	return llm.Options{
		Providers: c.Providers, Models: models, Getenv: os.Getenv,
		IdleTimeout: c.Limits.IdleTimeout, OutputTimeout: c.Limits.OutputTimeout,
		Retries: cmp.Or(c.Limits.Retries, -1), MaxWait: c.Limits.MaxWait,
	}
}

// Options returns the options that the runner was made with.
func (r *Runner) Options() Options { return r.opts }

// Settings returns what tasks are settled and routed by.
func (r *Runner) Settings() profile.Settings { return r.settings }

// Warnings returns what was wrong with the files that [New] read. Each run repeats them.
func (r *Runner) Warnings() []string { return r.warnings }
