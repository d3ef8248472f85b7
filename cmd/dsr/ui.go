package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/ui"
)

func newUICommand(app *cli.App) *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a local page for runs, statistics, routing and tools",
		Long: `The page is served on 127.0.0.1 alone, until Ctrl-C. Its address, which is the
first line of stdout, holds a token: whoever has it can read your runs.`,
		Example: `  dsr ui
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
	return cmd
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
