package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/ui"
)

// uiLimits are the flags of dsr ui that hold for the commands that the page runs.
type uiLimits struct {
	runner cli.RunnerFlags
	task   cli.TaskFlags
	plan   cli.PlanFlags
}

func newUICommand(app *cli.App) *cobra.Command {
	var port uint16
	var noOpen bool
	var limits uiLimits
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a local page to look over runs, and for statistics, routing and tools",
		Long: `The page is served on 127.0.0.1 alone, until Ctrl-C. Its address, which is the
first line of stdout, holds a token: whoever has it can read your runs and act on them.
A change that you ask for on the page runs with the flags given here, and --budget
covers all such changes together.`,
		Example: `  dsr ui
  dsr ui --budget 2
  dsr ui --no-open --port 7420`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := cli.WorkDir()
			if err != nil {
				return err
			}
			server, err := ui.Listen(ui.Options{
				Port: int(port), Dir: dir, StateDir: app.StateDir(),
				Config: app.ConfigOptions(), Scorer: app.Scorer, Masker: app.ViewMasker,
				Command: limits.command(app), Budget: limits.plan.Budget,
			})
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(app.Stdout, server.URL()); err != nil {
				return err
			}
			fmt.Fprintln(app.Stderr, "Ctrl-C stops the page.")
			if !noOpen {
				go func() {
					if err := openBrowser(server.LaunchURL()); err != nil {
						fmt.Fprintf(app.Stderr, "No browser opened (%v): open the address above.\n", err)
					}
				}()
			}
			return server.Serve(cmd.Context())
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on port `N` (default any that is free)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "open no browser")
	limits.runner.AddFlags(cmd)
	limits.task.AddLimitFlags(cmd)
	limits.plan.AddBudgetFlag(cmd)
	return cmd
}

// command runs the page's commands as processes of their own, since a resume changes to its run's folder.
func (l *uiLimits) command(app *cli.App) ui.Command {
	return func(ctx context.Context, args ...string) (string, string, error) {
		self, err := os.Executable()
		if err != nil {
			return "", "", err
		}
		var stdout, stderr strings.Builder
		cmd := exec.CommandContext(ctx, self, append(args, l.flagsOf(app, args[0])...)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // The run winds up in order.
		err = cmd.Run()
		return stdout.String(), stderr.String(), err
	}
}

// flagsOf returns those of the flags that dsr ui was given which a command takes.
func (l *uiLimits) flagsOf(app *cli.App, command string) []string {
	flags := []string{"--state-dir=" + app.StateDir(), fmt.Sprint("--trust=", app.Trust)}
	if app.ConfigFile != "" {
		flags = append(flags, configFlag+app.ConfigFile)
	}
	if command == "apply" {
		return flags
	}
	flags = append(append(flags, "--quiet"), l.runner.Given()...)
	if command == "drop" {
		return flags
	}
	limits := l.task.Limits
	if limits.Mode != "" {
		flags = append(flags, "--mode="+string(limits.Mode))
	}
	if limits.Timeout > 0 {
		flags = append(flags, "--timeout="+limits.Timeout.String())
	}
	if limits.MaxTurns > 0 {
		flags = append(flags, fmt.Sprint("--max-turns=", limits.MaxTurns))
	}
	return flags
}

func openBrowser(url string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(opener, url)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for dsr, not for the browser.
	return cmd.Run()
}
