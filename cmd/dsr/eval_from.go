package main

import (
	"context"
	"io"
	"strings"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/eval"
	"dsr/internal/ladder"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/tiers"
)

// proposeFrom proposes a ladder from a file of outcomes.
func proposeFrom(ctx context.Context, app *cli.App, opts *evalOptions) error {
	cfg, err := app.Config()
	if err != nil {
		return err
	}
	var evaluation *report.Evaluation
	err = app.Interruptibly(ctx, func() error {
		tasks, err := readOutcomes(app, cfg, opts.from)
		if err == nil {
			evaluation = report.Evaluate(tasks, ladder.Gates{Catch: opts.catch}, recordedRoute(cfg))
		}
		return err
	})
	if err != nil {
		return err
	}
	if opts.output.JSON {
		for _, caveat := range evaluation.Caveats {
			app.Warn(caveat)
		}
		return render.WriteJSON(app.Stdout, struct {
			Version int `json:"version"`
			*report.Evaluation
		}{report.Version, evaluation})
	}
	_, err = io.WriteString(app.Stdout, render.ScreenOf(app.Stdout).Evaluation(evaluation))
	return err
}

// readOutcomes also scores each task that has a text, so that "start: scored" can be replayed.
func readOutcomes(app *cli.App, cfg *config.Loaded, path string) ([]ladder.Task, error) {
	name, in, err := app.OpenInput(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	tasks, err := ladder.Read(name, in)
	if err != nil {
		return nil, err
	}
	scorer, err := app.Scorer(&cfg.Config)
	if err != nil {
		return nil, err
	}
	table := cfg.Table()
	for i, task := range tasks {
		if strings.TrimSpace(task.Text) != "" {
			tasks[i].Tier = table.Tier(scorer.Score(task.Text).Score)
		}
	}
	return tasks, nil
}

// recordedRoute resolves the names in a file, which may come from a machine with other providers.
func recordedRoute(cfg *config.Loaded) func(string) tiers.Route {
	return func(name string) tiers.Route {
		route := eval.ParseRoute(name)
		if known, err := cfg.Pin(route); err == nil {
			return known
		}
		if provider, model, ok := strings.Cut(route.Model, "/"); ok {
			route.Provider, route.Model = provider, model
		}
		return route
	}
}
