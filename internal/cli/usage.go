package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/yamlfile"
)

// explainFlag gives a next step to a flag that can't be parsed.
func explainFlag(cmd *cobra.Command, err error) error {
	var guess string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if name := yamlfile.Suggest(unknown.GetSpecifiedName(), names); name != "" {
			guess = "did you mean --" + name + "?"
		}
	}
	return fault.Wrap(err).WithHint("%s", cmp.Or(guess, "see "+cmd.CommandPath()+" --help"))
}

// explainUsage gives a next step to the slips that any command can meet. Typed holds the whole command line.
func explainUsage(cmd *cobra.Command, typed []string, err error) error {
	if unknown, ok := errors.AsType[*journal.UnknownRunError](err); ok {
		return explainRun(cmd, unknown.ID, err)
	}
	if fault.Hint(err) != "" {
		return err
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok && wasTyped(file.Path, typed) {
		return explainPath(file, err)
	}
	if !cmd.Runnable() {
		return explainCommand(cmd, err)
	}
	if args := cmd.Flags().Args(); cmd.Flags().Parsed() && cmd.ValidateArgs(args) != nil {
		return explainArgs(cmd, args, err)
	}
	return err
}

// explainRun sees whether what stands in a run's place was meant for a flag, as in "dsr diff auth".
func explainRun(cmd *cobra.Command, id string, err error) error {
	lacks := func(name string) bool { return cmd.Flags().Lookup(name) != nil && !cmd.Flags().Changed(name) }
	var hint string
	switch {
	case strings.HasPrefix(strings.TrimPrefix(id, "dsr/"), "20"), !slices.Contains(cmd.Flags().Args(), id):
		return err // It was meant as a run's id, which starts with the year.
	case lacks("onto"):
		hint = "to name a branch or a commit, put --onto before it"
	case lacks("message") && strings.Contains(id, " "):
		hint = "to send a follow-up, put --message before it"
	case lacks("task"):
		hint = "to name a task, put --task before it"
	default:
		return err
	}
	return fault.Errorf("%s", err).WithHint("%s; dsr runs lists the runs", hint)
}

func wasTyped(path string, typed []string) bool {
	return slices.ContainsFunc(typed, func(arg string) bool {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		whole, _ := filepath.Abs(arg) // Some commands make a path absolute before they open it.
		return path != "" && (path == arg || path == whole)
	})
}

func explainPath(file *fs.PathError, err error) error {
	switch {
	case errors.Is(file, syscall.EISDIR):
		return fault.Wrap(err).WithHint("name a file, not a folder")
	case !errors.Is(file, fs.ErrNotExist):
		return err
	}
	dir, name := filepath.Split(file.Path)
	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // a folder that is missing too has nothing to suggest
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if near := yamlfile.Suggest(name, names); near != "" && near != name {
		return fault.Wrap(err).WithHint("did you mean %q?", dir+near)
	}
	whole, _ := filepath.Abs(file.Path)
	return fault.Wrap(err).WithHint("check the path; dsr looked for %s", cmp.Or(whole, file.Path))
}

// explainCommand is for a word in the place of a command that names none.
func explainCommand(root *cobra.Command, err error) error {
	// Cobra lists close names on further lines.
	message, _, _ := strings.Cut(err.Error(), "\n")
	hint := root.Name() + " --help lists the commands"
	if run, _, _ := root.Find([]string{"run"}); run != root {
		hint = `for a task, use dsr run "TASK", and for a task file, dsr batch FILE; ` + hint
	}
	if _, near, ok := strings.Cut(err.Error(), "\n\t"); ok {
		hint = "did you mean " + strings.Join(strings.Fields(near), " or ") + "?"
	}
	return fault.Errorf("%s", message).WithHint("%s", hint)
}

// explainArgs names the first argument that a command has no place for, if there is one.
func explainArgs(cmd *cobra.Command, args []string, err error) error {
	if cmd.HasSubCommands() {
		return fault.Wrap(err).WithHint("%s --help lists the commands", cmd.CommandPath())
	}
	for n := len(args) - 1; n >= 0; n-- {
		if cmd.ValidateArgs(args[:n]) == nil {
			err = fault.Errorf("%s does not take the argument %q", cmd.Name(), args[n])
			break
		}
	}
	return fault.Wrap(err).WithHint("the form is %s; --help has examples", cmd.UseLine())
}
