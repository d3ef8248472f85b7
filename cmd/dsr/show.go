package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/yamlfile"
)

func newShowCommand(app *cli.App) *cobra.Command {
	var asJSON bool
	var taskID string
	cmd := &cobra.Command{
		Use:   "show [RUN]",
		Short: "Show a run, or one task with its transcript and diff",
		Long:  "RUN is a run's id, or the start of one. It defaults to the latest run of this folder.",
		Example: `  dsr show
  dsr show --task auth
  dsr show 20270104-0512 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, result, err := loadRun(app, args)
			switch {
			case err != nil:
				return err
			case taskID != "":
				return showTask(cmd.Context(), app, run, result, taskID, asJSON)
			case asJSON:
				return render.WriteJSON(app.Stdout, result)
			}
			_, err = io.WriteString(app.Stdout, render.ScreenOf(app.Stdout).Run(result))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&taskID, "task", "", "show the task or child with this `ID` in full")
	return cmd
}

func showTask(ctx context.Context, app *cli.App, run journal.Run, result *report.Result, id string, asJSON bool) error {
	task := result.Task(id)
	if task == nil {
		var ids []string
		for task := range result.All() {
			ids = append(ids, task.ID)
		}
		return fault.Errorf("run %s has no task %q", run.ID, id).
			WithHint("%s", cmp.Or(yamlfile.DidYouMean(id, ids), "dsr show lists its tasks"))
	}
	transcripts := report.Transcripts{Only: id}
	if _, err := run.Read(0, transcripts.Apply); err != nil {
		return err
	}
	diffs := report.OpenDiffs(result, app.ViewMasker(result.Dir))
	defer diffs.Close()
	diff, err := diffs.Of(ctx, task)
	if err != nil {
		app.Warn(fault.Text(err))
	}
	if asJSON {
		return render.WriteJSON(app.Stdout, struct {
			Version int    `json:"version"`
			Run     string `json:"run"`
			*report.Task
			Transcript []report.Entry `json:"transcript"`
			Diff       string         `json:"diff"`
		}{report.Version, result.Run, task, transcripts.Of(id), diff})
	}
	screen := render.ScreenOf(app.Stdout)
	parts := []string{screen.Task(task), screen.Transcript(transcripts.Of(id))}
	if diff != "" {
		parts = append(parts, screen.Patch(diff))
	}
	_, err = io.WriteString(app.Stdout, strings.Join(parts, "\n"))
	return err
}
