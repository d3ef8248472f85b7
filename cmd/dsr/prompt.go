package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/run"
	"dsr/prompts"
)

func newPromptCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	var file, name string
	var list bool
	cmd := &cobra.Command{
		Use:   "prompt TASK...",
		Short: "Print the exact system prompt that a task would get",
		Long: `Print the exact system prompt that a task would get. It needs no key.

Any prompt can be replaced by a file NAME.md in .dsr/prompts, or in the folder
prompts beside your config file.`,
		Example: `  dsr prompt "fix the crash in the login handler"
  dsr prompt --list
  dsr prompt --name persona-spec`,
		RunE: func(_ *cobra.Command, args []string) error {
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			app.WarnAll(runner.Warnings())
			var text string
			switch {
			case list:
				text = strings.Join(prompts.Names(), "\n")
			case slices.Contains(prompts.Names(), name):
				// A shell empties the replacement that this is about to be written to.
				text = cmp.Or(runner.Settings().Project.Prompts.Text(name), prompts.Set{}.Text(name))
			case name != "":
				return fault.Errorf("there is no prompt %q", name).WithHint("dsr prompt --list names them")
			default:
				text, err = systemPrompt(app, runner, &opts.task, args, file)
				if err != nil {
					return err
				}
			}
			_, err = fmt.Fprintln(app.Stdout, text)
			return err
		},
	}
	cmd.Flags().StringVar(&file, "file", "", "read the task from `FILE`")
	cmd.Flags().BoolVar(&list, "list", false, "list the prompts that can be replaced")
	cmd.Flags().StringVar(&name, "name", "", "print the prompt `NAME`, with its placeholders")
	opts.runner.AddFlags(cmd)
	opts.task.AddRouteFlags(cmd)
	return cmd
}

func systemPrompt(app *cli.App, runner *run.Runner, flags *cli.TaskFlags, args []string, file string) (string, error) {
	prompt, err := app.ReadTask(args, file)
	if err != nil {
		return "", err
	}
	task, err := flags.Task(runner, prompt)
	if err != nil {
		return "", err
	}
	preview, err := runner.Settings().Preview(task)
	return preview.System, err
}
