package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/render"
	"dsr/internal/run"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

type checkOptions struct {
	runner cli.RunnerFlags
	task   cli.TaskFlags
	json   bool
}

func newCheckCommand(app *cli.App) *cobra.Command {
	var opts checkOptions
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Run the setups and checks of a task file, or the project's, before spending anything",
		Long: `Run each setup and check of a task file, or else the project's own, on a copy of the
untouched checkout, in the sandbox. It needs no key. The exit code is 1 unless all pass.`,
		Example: `  dsr check
  dsr check tasks.yaml
  dsr check --setup "npm ci" --verify "npm test"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return opts.check(cmd.Context(), app, args) },
	}
	opts.runner.AddCommandFlags(cmd)
	opts.task.AddCheckFlags(cmd)
	cmd.Flags().BoolVar(&opts.json, "json", false, "print the results as one JSON document")
	return cmd
}

func (o *checkOptions) check(ctx context.Context, app *cli.App, args []string) error {
	runner, err := app.Runner(&o.runner)
	if err != nil {
		return err
	}
	tasks, err := o.tasks(app, runner, args)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(tasks, func(task orchestrator.Task) bool { return task.Setup+task.Verify != "" }) {
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: fault.Errorf("there is no check to run").
			WithHint("name one with --verify, or under defaults in dsr.yaml")}
	}
	results, err := runner.CheckUntouched(ctx, tasks)
	if err != nil {
		return err
	}
	passed := !slices.ContainsFunc(results, func(result run.Checked) bool { return !result.Passed })
	if o.json {
		err = render.WriteJSON(app.Stdout, checkDocument{Version: 1, Passed: passed, Checks: results})
	} else {
		printChecks(app, results, len(args) > 0)
	}
	if err != nil || !passed {
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: err}
	}
	return nil
}

func (o *checkOptions) tasks(app *cli.App, runner *run.Runner, args []string) ([]orchestrator.Task, error) {
	if len(args) > 0 {
		return o.task.Tasks(app, runner, args[0])
	}
	task, err := o.task.Task(runner, "check the project")
	return []orchestrator.Task{task}, err
}

type checkDocument struct {
	Version int           `json:"version"`
	Passed  bool          `json:"passed"`
	Checks  []run.Checked `json:"checks"`
}

// printChecks writes a line for each check on stdout, and why any failed on stderr.
func printChecks(app *cli.App, results []run.Checked, withTasks bool) {
	screen := render.ScreenOf(app.Stdout)
	for _, result := range results {
		status := orchestrator.Passed
		if !result.Passed {
			status = orchestrator.Failed
		}
		commands := strings.Trim(render.Script(result.Setup, 80)+"; "+render.Script(result.Verify, 80), "; ")
		notes := []string{render.Duration(result.Seconds)}
		if result.Flaky {
			notes = append(notes, "flaky: it failed once")
		}
		if withTasks {
			notes = append(notes, "for "+render.Line(text.List(result.Tasks), 80))
		}
		fmt.Fprintf(app.Stdout, "%s  %s (%s)\n", screen.Status(status), commands, strings.Join(notes, "; "))
		if result.Failure == nil {
			continue
		}
		fmt.Fprintf(app.Stderr, "dsr: %s\n", render.Block(result.Failure.Message, ""))
		if strings.TrimSpace(result.Failure.Output) != "" {
			fmt.Fprintln(app.Stderr, render.Block(text.Clip(result.Failure.Output, 4<<10), "  | "))
		}
		fmt.Fprintln(app.Stderr, render.Block(cmp.Or(result.Failure.Hint, nextAfter(result)), "hint: "))
	}
}

// nextAfter says what to do about a check that failed with no hint of its own.
func nextAfter(result run.Checked) string {
	setup := toolchain.Detect(".").Setup
	switch {
	case result.Failure.Cause == orchestrator.CauseSetup:
		return "install what the setup needs, or correct it"
	case result.NotFound && (result.Setup != "" || setup == ""):
		return "install the program that is missing, or correct the check"
	case result.Setup == "" && setup != "" && !result.NotFound:
		return fmt.Sprintf("if no task is meant to fix this, correct the check, or install its packages with --setup %q",
			setup)
	case result.Setup == "" && setup != "":
		return fmt.Sprintf("if the project's packages are missing, add --setup %q", setup)
	}
	return "if no task is meant to fix this, correct the check before you run any"
}
