package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/text"
)

// FindRun returns the run that args name or, without any, the latest in this folder.
func (a *App) FindRun(args []string) (journal.Run, error) {
	dir, err := WorkDir()
	if err != nil {
		return journal.Run{}, err
	}
	var id string
	if len(args) > 0 {
		id = args[0]
	}
	return journal.Store{Dir: a.StateDir()}.Find(id, dir)
}

// Warn prints a warning that belongs to no run.
func (a *App) Warn(warning string) { fmt.Fprintln(a.Stderr, "warning:", text.Plain(warning)) }

// WarnAll prints each of some warnings.
func (a *App) WarnAll(warnings []string) {
	for _, warning := range warnings {
		a.Warn(warning)
	}
}

// OneArg requires one argument, and says what it is.
func OneArg(what, hint string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fault.Errorf("%s takes one argument, %s, not %d", cmd.Name(), what, len(args)).WithHint("%s", hint)
		}
		return nil
	}
}
