package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/text"
	"dsr/internal/tune"
	"dsr/scoring"
)

type tuneOptions struct{ dryRun, json, reset bool }

func newTuneCommand(app *cli.App) *cobra.Command {
	var opts tuneOptions
	cmd := &cobra.Command{
		Use:   "tune [FILE...]",
		Short: "Fit the scorer to labelled tasks, or to your own history",
		Long: `Fit the scorer to labelled tasks, and keep the new weights if they do clearly
better on held-out tasks.

FILE is JSON Lines, gzipped or not, or - for stdin. Each line has "text" and
"tier" (easy, medium or hard), and may have "kind" (fix, build or other) and
"group" (such as a repository, held out as a whole). The outcomes that
dsr eval -o keeps serve too. With no FILE, each task of your past runs is
labelled with the tier on which it first passed its check.`,
		Example: `  dsr tune
  dsr tune labelled.jsonl --dry-run
  dsr tune --reset`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if opts.reset {
				return resetWeights(app, files)
			}
			return runTune(cmd.Context(), app, opts, files)
		},
	}
	cmd.Flags().BoolVar(&opts.dryRun, "dry-run", false, "show the results and save nothing")
	cmd.Flags().BoolVar(&opts.json, "json", false, "print one JSON document")
	cmd.Flags().BoolVar(&opts.reset, "reset", false, "remove the tuned weights, and so go back to the shipped ones")
	cmd.MarkFlagsMutuallyExclusive("reset", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("reset", "json")
	return cmd
}

func runTune(ctx context.Context, app *cli.App, opts tuneOptions, files []string) error {
	cfg, err := app.Config()
	if err != nil {
		return err
	}
	current, err := app.ScoringOptions(config.Scoring{Hard: cfg.Scoring.Hard, Easy: cfg.Scoring.Easy})
	if err != nil {
		return err
	}
	var trial tune.Trial
	err = app.Interruptibly(ctx, func() error {
		tasks, err := labelledTasks(app, files)
		if err == nil {
			trial, err = tune.Tune(ctx, tasks, current, cfg.Table())
		}
		return err
	})
	if errors.Is(err, tune.ErrTooFew) && len(files) == 0 {
		return fault.Errorf("%w", err).
			WithHint("a past task counts once it has passed a check; run more with --verify, or name a file of labelled tasks")
	}
	if err != nil {
		return err
	}
	saved := ""
	if trial.Better && !opts.dryRun {
		saved = app.WeightsPath()
		if err := trial.Weights.Save(saved); err != nil {
			return fault.Errorf("can't save the weights: %w", err).WithHint("name a writable folder with --state-dir")
		}
	}
	if cfg.Scoring.Method == scoring.Signals {
		fmt.Fprintln(app.Stderr, "warning: scoring.method is signals, which uses no weights")
	}
	if opts.json {
		return json.NewEncoder(app.Stdout).Encode(struct {
			tune.Trial
			Saved bool   `json:"saved"`
			Path  string `json:"path,omitempty"`
		}{trial, saved != "", saved})
	}
	_, err = io.WriteString(app.Stdout, describeTrial(trial, saved))
	return err
}

func labelledTasks(app *cli.App, files []string) (all []tune.Task, err error) {
	if len(files) == 0 {
		return tune.History(journal.Store{Dir: app.StateDir()}, func(err error) {
			fmt.Fprintln(app.Stderr, "warning:", text.Plain(fault.Text(err)))
		})
	}
	for _, file := range files {
		name, in, err := app.OpenInput(file)
		if err != nil {
			return nil, err
		}
		tasks, err := tune.Read(name, in)
		if err := errors.Join(err, in.Close()); err != nil {
			return nil, err
		}
		all = append(all, tasks...)
	}
	return all, nil
}

func describeTrial(trial tune.Trial, saved string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%-26s%8s%8s\n", fmt.Sprintf("%d tasks, held out", trial.Tasks), "before", "after")
	row := func(name string, before, after float64) { fmt.Fprintf(&out, "%-26s%8.2f%8.2f\n", name, before, after) }
	row("Spearman correlation", trial.Before.Spearman, trial.After.Spearman)
	row("right tier", trial.Before.Tier, trial.After.Tier)
	if trial.Before.Mode != nil {
		row("right mode", *trial.Before.Mode, *trial.After.Mode)
	}
	if trial.Before.ModePrecision != nil && trial.After.ModePrecision != nil {
		row("right mode, when chosen", *trial.Before.ModePrecision, *trial.After.ModePrecision)
	}
	switch {
	case saved != "":
		fmt.Fprintf(&out, "\nBetter. Saved to %s\n", saved)
	case trial.Better:
		out.WriteString("\nBetter. Not saved, as this is a dry run.\n")
	default:
		out.WriteString("\nNot clearly better. Nothing was saved.\n")
	}
	return out.String()
}

func resetWeights(app *cli.App, files []string) error {
	if len(files) > 0 {
		return fault.Errorf("--reset takes no file").WithHint("reset first, then tune")
	}
	if err := os.Remove(app.WeightsPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := fmt.Fprintln(app.Stdout, "The shipped weights are in use.")
	return err
}
