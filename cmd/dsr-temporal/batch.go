package main

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/fleet"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

const (
	defaultConcurrency = 64
	defaultLostAfter   = 30 * time.Second
)

func newBatchCommand(app *cli.App) *cobra.Command {
	var opts followOptions
	var task cli.TaskFlags
	sub := fleet.Submission{LostAfter: defaultLostAfter}
	cmd := &cobra.Command{
		Use:   "batch FILE",
		Short: "Run a task file on the workers, with the output and exit codes of dsr batch",
		Long: `Push the checkout as it stands to the git remote, run the tasks of a file (- for standard
input) on the workers, and bring what passed back on the branch dsr/RUN. SIGINT or SIGTERM
cancels the run. If this process dies the run goes on, and attach takes it up again.`,
		Example: `  dsr-temporal batch tasks.yaml --budget 50 -j 200 --junit results.xml
  dsr-temporal batch tasks.yaml --queue web --remote git@example.com:acme/fleet.git --apply`,
		Args: cli.OneArg("a task file", "dsr init writes one to start from"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(checkBatchFlags(cmd, opts.plan, sub), opts.output.Check()); err != nil {
				return err
			}
			return inClone(app, &opts.runner, opts.remote, func(c clone) error {
				tasks, err := task.Tasks(app, c.runner, args[0])
				if err != nil {
					return err
				}
				sub.Info = orchestrator.RunInfo{ID: journal.NewID(), Command: "batch", Flags: opts.runner.Given(),
					Budget: opts.plan.Budget}
				sub.Plan, sub.Concurrency = opts.plan.Plan(tasks...), cmp.Or(opts.runner.Concurrency, defaultConcurrency)
				sub.Pin = fleet.Pin{Model: opts.runner.Config.Model, Effort: opts.runner.Config.Effort}
				return opts.follow(cmd.Context(), app, c, sub.Info.ID, func(s *fleet.Submitter) error {
					return s.Submit(cmd.Context(), sub)
				})
			})
		},
	}
	opts.runner.AddFlags(cmd)
	task.AddFlags(cmd)
	opts.plan.AddFlags(cmd, orchestrator.Worktree)
	opts.output.AddFlags(cmd)
	addQueueFlag(cmd, &sub.Queue)
	addRemoteFlag(cmd, &opts.remote)
	flags := cmd.Flags()
	flags.Var(cli.DurationValue(&sub.LostAfter), "lost-after",
		"give a silent worker's work to another after this `TIME` (default "+defaultLostAfter.String()+")")
	flags.Lookup("concurrency").Usage = "keep at most `N` tasks busy at once, on all workers together (default " +
		strconv.Itoa(defaultConcurrency) + ")"
	flags.Bool("dry-run", false, "")
	flags.Bool("resume", false, "")
	flags.String("shard", "", "")
	flags.Lookup("workspace").Hidden = true
	for _, flag := range refusedFlags() {
		flags.Lookup(flag.name).Hidden = true
	}
	return cmd
}

type refusedFlag struct{ name, why, hint string }

// refusedFlags lists the flags of dsr batch that can't apply to a fleet.
func refusedFlags() []refusedFlag {
	const why, hint = "the sandbox belongs to each worker", "give the flag to dsr-temporal worker"
	return []refusedFlag{
		{"sandbox", why, hint}, {"allow-network", why, hint}, {"allow-loopback", why, hint},
		{"allow-write", why, hint}, {"env", why, hint},
		{"dry-run", "routes are each worker's own", "run dsr batch --dry-run with a worker's config"},
		{"resume", "it reuses no earlier results",
			"dsr-temporal attach follows a run that is still going, and dsr resume goes on here with one that stopped"},
		{"shard", "it divides the tasks by itself", "start more workers"},
	}
}

func checkBatchFlags(cmd *cobra.Command, plan cli.PlanFlags, sub fleet.Submission) error {
	for _, flag := range refusedFlags() {
		if cmd.Flags().Changed(flag.name) {
			return fault.Errorf("--%s does not apply to a fleet: %s", flag.name, flag.why).WithHint("%s", flag.hint)
		}
	}
	if plan.Workspace == orchestrator.Shared {
		return fault.Errorf("--workspace shared does not apply to a fleet: workers share no files").
			WithHint("use --apply to bring the result into the checkout")
	}
	if sub.LostAfter < time.Second {
		return errors.New("--lost-after must be at least 1s")
	}
	return nil
}
