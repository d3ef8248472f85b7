// Package cli holds what the commands of dsr and dsr-temporal share: streams,
// global flags, and the way that errors become exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"dsr/internal/fault"
	"dsr/orchestrator"
)

// App is what every command works with.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// The global flags, as typed.
	ChangeDir, ConfigFile, StateFlag string
	Trust                            bool

	signals context.Context // ends on a signal
}

// AddGlobalFlags adds the flags that every command takes.
func (a *App) AddGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&a.ChangeDir, "directory", "C", "", "work as if started in `DIR`")
	flags.StringVar(&a.ConfigFile, "config", "", "read settings from `FILE` too")
	flags.StringVar(&a.StateFlag, "state-dir", "", "keep runs in `DIR` (default ~/.local/state/dsr)")
	flags.BoolVar(&a.Trust, "trust", false, "take endpoints, MCP servers and sandbox settings from the checkout")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if a.ChangeDir == "" {
			return nil
		}
		return os.Chdir(a.ChangeDir)
	}
}

// Exit is an error that carries its exit code. Any other error means bad
// usage. With a nil Err the command has already said all that there is to say.
type Exit struct {
	Code int
	Err  error
}

func (e *Exit) Error() string { return fmt.Sprint(e.Err) }
func (e *Exit) Unwrap() error { return e.Err }

// Interrupt is the cause of a command's context once a signal has ended it.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string { return "interrupted by signal: " + i.Signal.String() }

// ExitCode returns the code that shells use for the signal.
func (i Interrupt) ExitCode() int { return 128 + int(i.Signal) }

// Main runs the command line and returns the exit code.
func Main(newRoot func(*App) *cobra.Command) int {
	ctx := withSignals()
	app := &App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, signals: ctx}
	root := newRoot(app)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlag)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return orchestrator.ExitPassed
	}
	exit, ok := errors.AsType[*Exit](err)
	if !ok {
		exit = &Exit{orchestrator.ExitUsage, err}
		if interrupt, ok := errors.AsType[Interrupt](context.Cause(ctx)); ok {
			exit.Code = interrupt.ExitCode()
			if errors.Is(err, context.Canceled) {
				exit.Err = interrupt
			}
		}
	}
	if exit.Err != nil {
		fmt.Fprintf(app.Stderr, "%s: %s\n", root.Name(), fault.Text(explainUsage(cmd, os.Args[1:], exit.Err)))
	}
	return exit.Code
}

// withSignals returns a context that ends, with an [Interrupt], on a signal.
func withSignals() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A closed stdout becomes a write error, so that a run still winds up in order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() { cancel(Interrupt{(<-signals).(syscall.Signal)}) }()
	return ctx
}
