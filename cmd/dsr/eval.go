package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/eval"
	"dsr/internal/fault"
	"dsr/internal/ladder"
	"dsr/internal/run"
	"dsr/internal/toolchain"
	"dsr/internal/toolname"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	defaultEvalTasks = 30
	maxEvalTasks     = 1000
)

type evalOptions struct {
	runOptions
	models []string
	tasks  int
	dryRun bool
	shard  shardFlag
	from   string
	catch  float64
}

func newEvalCommand(app *cli.App) *cobra.Command {
	opts := evalOptions{tasks: defaultEvalTasks}
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Measure routes on tasks from the repository's history, and propose tiers",
		Long: `Make tasks from recent commits, run each on each route, and grade the work with the
commit's own tests. Then propose the cheapest tiers that keep up with the best route.
It changes no setting and no file of the checkout.`,
		Example: `  dsr eval --dry-run
  dsr eval -m deepseek/deepseek-flash:low -m deepseek/deepseek-flash:max --budget 10 -o outcomes.jsonl
  dsr eval --from outcomes.jsonl --catch 0.5`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return opts.eval(cmd, app) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&opts.models, "model", "m", nil,
		"measure the route `[PROVIDER/]MODEL[:EFFORT]`; repeat it for each (default: your tiers)")
	flags.Var(cli.CountValue(&opts.tasks), "tasks", "make `N` tasks")
	flags.BoolVar(&opts.dryRun, "dry-run", false, "only find and list the tasks, which needs no key")
	flags.Var(&opts.shard, "shard", "run only part `I/N` of the tasks, with that part of --budget")
	flags.StringVar(&opts.from, "from", "", "propose from the outcomes in `FILE` alone; - is stdin")
	flags.Float64Var(&opts.catch, "catch", ladder.DefaultCatch,
		"the `SHARE` of wrong work that your checks catch, unless a run measures it")
	opts.runner.AddCommandFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.task.AddGateFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.output.AddOutcomesFlag(cmd)
	opts.output.AddFlags(cmd)
	for _, other := range []string{"model", "tasks", "dry-run", "shard", "outcomes", "events", "junit", "html"} {
		cmd.MarkFlagsMutuallyExclusive("from", other)
	}
	return cmd
}

func (o *evalOptions) eval(cmd *cobra.Command, app *cli.App) error {
	ctx, given := cmd.Context(), cmd.Flags().Changed
	switch {
	case !(o.catch >= 0 && o.catch <= 1):
		return fault.Errorf("--catch is %g, but must be a share from 0 to 1", o.catch).WithHint("for 70%%, write --catch 0.7")
	case o.tasks > maxEvalTasks:
		return fmt.Errorf("--tasks may be at most %d", maxEvalTasks)
	case given("from"):
		return proposeFrom(ctx, app, o)
	}
	runner, err := app.Runner(&o.runner)
	if err != nil {
		return err
	}
	design, err := o.design(runner, given("setup"))
	if err != nil {
		return err
	}
	if o.dryRun {
		return o.listTasks(ctx, app, runner, design.Task)
	}
	plan, err := o.planTrials(ctx, app, runner, design)
	if err != nil {
		return err
	}
	if given("catch") {
		plan.Evaluation.Catch = &o.catch
	}
	request := o.request("eval")
	if o.shard.count > 0 {
		o.shard.narrow(&plan, &request.Info, app.Stderr)
	}
	return o.run(ctx, app, runner, plan, request)
}

// design returns trials that run as a task on the proposed ladder would.
func (o *evalOptions) design(runner *run.Runner, setupGiven bool) (design eval.Design, err error) {
	settings := runner.Settings()
	design.Task, err = o.task.Task(runner, "make the change")
	if err != nil {
		return design, err
	}
	task := &design.Task
	if task.Verify == "" {
		return design, fault.Errorf("there is no check to run the project's tests with").
			WithHint("name one with --verify, or under defaults in dsr.yaml")
	}
	// The checkout's installed packages are from the future, so each tree needs its own.
	if task.Setup == "" && !setupGiven {
		task.Setup = toolchain.Detect(runner.Options().Dir).Setup
	}
	// A setup that builds the project, if shared by the inputs that a user declares, would show one commit to another.
	task.SetupInputs = nil
	task.Start, task.Expect, task.ExpectGuessed = orchestrator.Cheapest, orchestrator.ExpectChange, true
	// MCP servers and skills would show the checkout.
	task.Tools = []string{
		toolname.Read, toolname.Write, toolname.Edit, toolname.Bash, toolname.Grep, toolname.Glob,
		toolname.Subagent, toolname.GiveUp,
	}
	table := settings.Config.Table()
	design.Score = func(prompt string) tiers.Tier { return table.Tier(settings.Scorer.Score(prompt).Score) }
	design.Routes, err = o.routes(settings.Config)
	return design, err
}

// routes returns those that -m names, or else the config's tiers.
func (o *evalOptions) routes(cfg *config.Loaded) (routes []eval.Route, err error) {
	table := cfg.Table()
	if len(o.models) == 0 {
		for _, rung := range table.Ladder(tiers.Easy, tiers.Route{}) {
			routes = append(routes, eval.Route{Name: eval.NameOf(rung.Routes[0]), Pin: rung.Routes[0]})
		}
		return slices.CompactFunc(routes, func(a, b eval.Route) bool { return a == b }), nil
	}
	if len(o.models) > ladder.MaxRoutes {
		return nil, fmt.Errorf("-m may be given at most %d times", ladder.MaxRoutes)
	}
	for _, name := range o.models {
		name = strings.TrimSpace(name)
		if name == "" {
			return nil, errors.New("-m names no model")
		}
		if strings.Contains(name, ",") {
			return nil, fault.Errorf("-m %s names more than one route", name).WithHint("repeat -m for each")
		}
		pin, err := cfg.Pin(eval.ParseRoute(name))
		if err != nil {
			return nil, fmt.Errorf("-m %s: %w", name, err)
		}
		route := eval.Route{Name: name, Pin: table.Rung(tiers.Medium, pin).Routes[0]}
		if i := slices.IndexFunc(routes, func(r eval.Route) bool { return r.Pin == route.Pin }); i >= 0 {
			return nil, fault.Errorf("-m %s and -m %s are the same route", routes[i].Name, name).WithHint("give it once")
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// planTrials finds what would stop the run, and only then takes the time to mine its tasks.
func (o *evalOptions) planTrials(
	ctx context.Context, app *cli.App, runner *run.Runner, design eval.Design,
) (plan orchestrator.Plan, err error) {
	var pinned []orchestrator.Task
	for _, route := range design.Routes {
		pinned = append(pinned, orchestrator.Task{Pin: route.Pin})
	}
	if err := errors.Join(o.output.Check(), runner.CheckRoutes(pinned, o.plan.Budget)); err != nil {
		return plan, err
	}
	err = runner.WithMiner(ctx, design.Task, func(miner *eval.Miner) error {
		benchmark, err := o.mine(ctx, app, miner)
		if err != nil {
			return err
		}
		plan, err = benchmark.Plan(ctx, miner.Repo, design)
		return err
	})
	if err == nil && o.output.Outcomes != "" {
		plan.Evaluation.Outcomes, err = filepath.Abs(o.output.Outcomes)
	}
	return plan, err
}
