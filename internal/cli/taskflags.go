package cli

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/fault"
	"dsr/internal/git/ignore"
	"dsr/internal/run"
	"dsr/internal/shell"
	"dsr/internal/taskfile"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// TaskFlags are the flags that give tasks their defaults. They beat the config's, and a task file beats them.
type TaskFlags struct {
	// Limits holds the fields that an agent file's own beat.
	Limits orchestrator.Task
	// Only, if set, picks tasks from a file by their ids.
	Only []string

	given                               orchestrator.Task
	setup, setupInputs, verify, protect []string
	schema                              string
}

// AddLimitFlags adds the flags that also apply to a run that is resumed.
func (f *TaskFlags) AddLimitFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(textValue(&f.Limits.Mode), "mode",
		"reasoning `MODE`: auto, spec, react, weak, mixed, none, 0 to 100 or 0.0 to 1.0")
	flags.Var(DurationValue(&f.Limits.Timeout), "timeout", "give each task at most this `TIME` (default 1h)")
	flags.Var(CountValue(&f.Limits.MaxTurns), "max-turns", "give an agent at most `N` turns a round (default 200)")
}

// AddCheckFlags adds the flags that give a task its check.
func (f *TaskFlags) AddCheckFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.setup, "setup", nil, "run `CMD` first, with the network, to install dependencies")
	flags.StringArrayVar(&f.setupInputs, "setup-inputs", nil, "name with `GLOB` all the files that the setup depends on")
	flags.StringArrayVar(&f.verify, "verify", nil,
		"pass a task only if `CMD` succeeds (default: the project's own check; \"\" for none)")
	flags.Var(DurationValue(&f.given.VerifyTimeout), "verify-timeout",
		"give one run of a check at most this `TIME` (default 15m)")
}

// AddRouteFlags adds the flags that bear on how a task starts.
func (f *TaskFlags) AddRouteFlags(cmd *cobra.Command) {
	f.AddLimitFlags(cmd)
	flags := cmd.Flags()
	flags.Var(textValue(&f.Limits.Tier), "tier", "start on this `TIER` whatever the score: easy, medium or hard")
	flags.StringVar(&f.given.Agent, "agent", "", "use the agent file `NAME`; see dsr agents")
}

// AddGateFlags adds the flags that say what work must pass, its check too.
func (f *TaskFlags) AddGateFlags(cmd *cobra.Command) {
	f.AddCheckFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.protect, "protect", nil, "fail a task that changes a path that matches `GLOB`")
	flags.Var(ChoiceValue(&f.given.Expect, orchestrator.ExpectChange, orchestrator.ExpectAnswer), "expect",
		"`change|answer`: whether a task must change files (default: by its words)")
	flags.Var(ChoiceValue(&f.given.Review, orchestrator.ReviewAuto, orchestrator.ReviewAlways, orchestrator.ReviewNever),
		"review", "`auto|always|never`: when a reviewer looks at the work (default auto)")
}

// AddFlags adds all of the flags.
func (f *TaskFlags) AddFlags(cmd *cobra.Command) {
	f.AddRouteFlags(cmd)
	f.AddGateFlags(cmd)
	flags := cmd.Flags()
	flags.Var(ChoiceValue(&f.given.Start, orchestrator.Scored, orchestrator.Cheapest), "start",
		"`scored|cheapest`: the tier on which a task with a check starts")
	flags.Var(CountValue(&f.given.Candidates), "candidates", "make `N` attempts at once, and keep the best that passes")
	flags.StringVar(&f.schema, "schema", "", "require an answer that fits the JSON Schema in `FILE`")
}

// Defaults returns the fields that every task starts from: the flags', over the config's and the project's.
func (f *TaskFlags) Defaults(runner *run.Runner) (task orchestrator.Task, err error) {
	task, given := runner.Settings().Defaults(), f.given
	task.Agent, task.Timeout, task.Candidates = given.Agent, f.Limits.Timeout, given.Candidates
	task.VerifyTimeout = cmp.Or(given.VerifyTimeout, task.VerifyTimeout)
	task.Expect = cmp.Or(given.Expect, task.Expect)
	task.Review = cmp.Or(given.Review, task.Review)
	task.Start = cmp.Or(given.Start, task.Start)
	if f.setup != nil {
		task.Setup, task.SetupInputs = shell.Join(f.setup), nil
	}
	if f.setupInputs != nil {
		task.SetupInputs = yamlfile.SplitGlobs(f.setupInputs...)
	}
	if f.verify != nil {
		task.Verify, task.VerifyFrom = shell.Join(f.verify), orchestrator.FromTask
	}
	if f.protect != nil {
		task.Protect = yamlfile.SplitGlobs(f.protect...)
	}
	if err := checkCommandFlags(task); err != nil {
		return task, err
	}
	if f.schema != "" {
		task.Schema, err = taskfile.LoadSchema(f.schema)
	}
	return task, err
}

// checkCommandFlags finds faults that can only have come from flags, as the config has been checked.
func checkCommandFlags(task orchestrator.Task) error {
	if err := shell.Validate(task.Setup); err != nil {
		return fault.Errorf("--setup: %w", err)
	}
	if err := shell.Validate(task.Verify); err != nil {
		return fault.Errorf("--verify: %w", err)
	}
	for _, pattern := range slices.Concat(task.Protect, task.SetupInputs) {
		if err := ignore.Validate(pattern); err != nil {
			return err
		}
	}
	return nil
}

// Task returns the one task of a run.
func (f *TaskFlags) Task(runner *run.Runner, prompt string) (orchestrator.Task, error) {
	task, err := f.Defaults(runner)
	if err != nil {
		return task, err
	}
	task.ID, task.Prompt = "main", prompt
	_, err = runner.Settings().Settle(&task, f.Limits)
	return task, err
}

// Tasks returns the tasks of a task file, which is standard input if its name is "-".
func (f *TaskFlags) Tasks(app *App, runner *run.Runner, name string) ([]orchestrator.Task, error) {
	base, err := f.Defaults(runner)
	if err != nil {
		return nil, err
	}
	opts := taskfile.Options{
		Trust: app.Trusted(), Base: base, Only: f.Only, Mask: runner.Mask,
		Check: func(task *orchestrator.Task) (string, error) { return runner.Settings().Settle(task, f.Limits) },
		Run:   func(command string) (taskfile.Output, error) { return runner.List(app.signals, command) },
	}
	var source []byte
	err = app.readInput(name, func(shown string, in io.Reader) (err error) {
		source, err = text.Read(shown, in, taskfile.MaxSize)
		return err
	})
	if err != nil {
		return nil, err
	}
	if name == "-" {
		name = "standard input"
	}
	return taskfile.Load(name, bytes.NewReader(source), opts)
}
