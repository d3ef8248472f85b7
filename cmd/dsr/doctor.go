package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/doctor"
	"dsr/internal/fault"
	"dsr/internal/render"
	"dsr/internal/text"
	"dsr/orchestrator"
)

func newDoctorCommand(app *cli.App) *cobra.Command {
	var flags cli.RunnerFlags
	var offline, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check config, keys, git, the sandbox, MCP servers and each route",
		Long: `Check what a run depends on, and say how to fix what is wrong. Each route is sent
one request of a few tokens. The exit code is 1 if any check fails.`,
		Example: "  dsr doctor\n  dsr doctor --offline --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var findings []doctor.Finding
			runner, err := app.Runner(&flags)
			if err != nil {
				findings = []doctor.Finding{doctor.Failed("config", err)}
			} else {
				findings = doctor.Examine(cmd.Context(), runner, offline)
			}
			if err := printFindings(app, findings, asJSON); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Fail }) {
				return &cli.Exit{Code: orchestrator.ExitFailed}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "send no request to a model")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	flags.AddFlags(cmd)
	return cmd
}

func printFindings(app *cli.App, findings []doctor.Finding, asJSON bool) error {
	if asJSON {
		return render.WriteJSON(app.Stdout, struct {
			Version int              `json:"version"`
			Checks  []doctor.Finding `json:"checks"`
		}{1, findings})
	}
	inks := map[doctor.Status]render.Ink{doctor.OK: render.Green, doctor.Warn: render.Yellow, doctor.Fail: render.Red}
	for _, f := range findings {
		lines := f.Check + ": " + f.Detail
		if f.Hint != "" {
			lines = fault.WithHintLines(lines, f.Hint)
		}
		status := render.ScreenOf(app.Stdout).Paint(inks[f.Status], fmt.Sprintf("%-4s", f.Status))
		if _, err := fmt.Fprintf(
			app.Stdout,
			"%s  %s\n",
			status,
			strings.ReplaceAll(text.Plain(lines), "\n", "\n      "),
		); err != nil {
			return err
		}
	}
	return nil
}
