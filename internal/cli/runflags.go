package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/run"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

const defaultConcurrency = 8

// RunnerFlags are the flags that hold for a whole run, and that a resumed run keeps.
type RunnerFlags struct {
	Config            config.Flags
	Concurrency       int
	tools             []string
	noTools, readOnly bool

	set *pflag.FlagSet
}

// AddCommandFlags adds the flags that bear on running commands.
func (f *RunnerFlags) AddCommandFlags(cmd *cobra.Command) {
	f.set = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.set.VarP(
		CountValue(&f.Concurrency),
		"concurrency",
		"j",
		"keep at most `N` agents or checks busy at once (default 8)",
	)
	f.set.Var(
		ChoiceValue(&f.Config.Sandbox, "on", "off"),
		"sandbox",
		"`on|off`: whether commands are confined (default on)",
	)
	f.set.BoolVar(&f.Config.AllowNetwork, "allow-network", false, "let commands use the network")
	f.set.BoolVar(&f.Config.AllowRegistries, "allow-registries", false, "let commands reach the package registries")
	f.set.StringArrayVar(&f.Config.AllowHosts, "allow-host", nil, "let commands reach `HOST`, HOST:PORT or *.DOMAIN")
	f.set.BoolVar(&f.Config.AllowLoopback, "allow-loopback", false, "let commands reach this machine's own loopback")
	f.set.StringArrayVar(&f.Config.AllowWrite, "allow-write", nil, "let agents also write in `DIR`")
	f.set.StringArrayVar(&f.Config.Env, "env", nil, "pass the secret variable `NAME` to commands")
	cmd.Flags().AddFlagSet(f.set)
}

// AddFlags adds all of the flags.
func (f *RunnerFlags) AddFlags(cmd *cobra.Command) {
	f.AddCommandFlags(cmd)
	f.set.StringVarP(&f.Config.Model, "model", "m", "", "use `[PROVIDER/]MODEL` on every tier; effort is still routed")
	f.set.Var(
		textValue(&f.Config.Effort),
		"effort",
		"use this reasoning `EFFORT` on every tier: off, minimal, low, medium, high, xhigh or max",
	)
	f.set.StringArrayVar(&f.tools, "tools", nil, "allow only these `TOOLS`: names or globs, with commas between")
	f.set.BoolVar(&f.noTools, "no-tools", false, "allow no tools")
	f.set.BoolVar(&f.readOnly, "read-only", false, "let agents change no file")
	cmd.Flags().AddFlagSet(f.set)
}

// Given returns those of the flags that were set, as arguments.
func (f *RunnerFlags) Given() (args []string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, v := range values {
			if flag.Changed {
				args = append(args, "--"+flag.Name+"="+v)
			}
		}
	})
	return args
}

// Inherit sets each flag of args, as Given returned them, that is not set already.
func (f *RunnerFlags) Inherit(args []string) error {
	var inherited []string
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		if flag := f.set.Lookup(name); flag != nil && !flag.Changed {
			inherited = append(inherited, arg)
		}
	}
	return f.set.Parse(inherited)
}

// Runner returns a runner for the working folder.
func (a *App) Runner(f *RunnerFlags) (*run.Runner, error) {
	opts := run.Options{
		StateDir: a.StateDir(), NewScorer: a.Scorer, ReadOnly: f.readOnly,
		Concurrency: cmp.Or(f.Concurrency, defaultConcurrency),
	}
	switch {
	case f.noTools && f.tools != nil:
		return nil, errors.New("give --tools or --no-tools, not both")
	case f.noTools || f.tools != nil:
		opts.Tools = yamlfile.SplitList(f.tools...)
	}
	if slices.ContainsFunc(f.Config.Env, func(name string) bool { return strings.Contains(name, "=") }) {
		return nil, fault.Errorf("--env takes a variable's name, without its value").
			WithHint("write NAME=VALUE dsr ... --env NAME")
	}
	var err error
	opts.Dir, err = WorkDir()
	if err != nil {
		return nil, err
	}
	opts.Config, err = a.ConfigWith(f.Config)
	if err != nil {
		return nil, err
	}
	return run.New(opts)
}

// WorkDir returns the working folder, as runs record it.
func WorkDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// PlanFlags are the flags that say how a plan is run.
type PlanFlags struct {
	Workspace       orchestrator.Workspace
	Budget          float64
	Apply, FailFast bool
}

// AddBudgetFlag adds --budget alone.
func (f *PlanFlags) AddBudgetFlag(cmd *cobra.Command) {
	cmd.Flags().Var(DollarsValue(&f.Budget), "budget", "never spend more than `USD` in all")
}

// AddApplyFlag adds --apply alone.
func (f *PlanFlags) AddApplyFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Apply, "apply", false, "bring the merged result into the checkout")
}

// AddFlags adds all of the flags, with a default workspace.
func (f *PlanFlags) AddFlags(cmd *cobra.Command, workspace orchestrator.Workspace) {
	f.AddBudgetFlag(cmd)
	f.AddApplyFlag(cmd)
	f.Workspace = workspace
	cmd.Flags().Var(ChoiceValue(&f.Workspace, orchestrator.Shared, orchestrator.Worktree), "workspace",
		"`shared|worktree`: work in place, or apart and then merge (default "+string(workspace)+")")
	cmd.Flags().BoolVar(&f.FailFast, "fail-fast", false, "stop all tasks once one fails")
}

// Plan returns the plan of some tasks.
func (f *PlanFlags) Plan(tasks ...orchestrator.Task) orchestrator.Plan {
	return orchestrator.Plan{Tasks: tasks, Workspace: f.Workspace, FailFast: f.FailFast}
}
