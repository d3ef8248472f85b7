package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/starter"
)

func newInitCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a commented dsr.yaml and tasks.yaml that fit this project",
		Long:  "Write a commented dsr.yaml and tasks.yaml that fit the project in this folder. Nothing is overwritten.",
		Example: `  dsr init
  dsr check tasks.yaml
  dsr batch tasks.yaml --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			files, err := starter.Files(".")
			if err != nil {
				return err
			}
			for _, file := range files {
				switch err := createNew(file.Name, file.Text); {
				case errors.Is(err, fs.ErrExist):
					fmt.Fprintf(app.Stdout, "kept %s, which already exists\n", file.Name)
				case err != nil:
					return err
				default:
					fmt.Fprintf(app.Stdout, "wrote %s\n", file.Name)
				}
			}
			fmt.Fprintln(app.Stderr, starter.Advice("."))
			return nil
		},
	}
}

// createNew writes a file only if nothing has its name, not even a broken link.
func createNew(name, content string) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	err = errors.Join(err, f.Close())
	if err != nil {
		_ = os.Remove(name) // or a second try would keep the broken half
	}
	return err
}
