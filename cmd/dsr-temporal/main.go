// Command dsr-temporal runs dsr's batches on many machines, through Temporal and
// a git remote.
package main

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/run"
	"dsr/internal/secret"
)

// version is set by a release build.
var version string

func main() {
	os.Exit(cli.Main(newRoot))
}

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:     "dsr-temporal",
		Version: cli.Version(version),
		Short:   "Run dsr's batches on a fleet of Temporal workers",
		Long: `Run dsr's batches on a fleet of workers that share only Temporal and a git remote.
Temporal's address, namespace, TLS and API key come from its standard settings:
TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the like, or a profile in temporal.toml.`,
		Example: `  dsr-temporal worker                         # in a clone on each machine
  dsr-temporal batch tasks.yaml --budget 50   # in your checkout`,
	}
	app.AddGlobalFlags(root)
	cobra.EnableCommandSorting = false
	root.AddCommand(newWorkerCommand(app), newBatchCommand(app), newAttachCommand(app))
	return root
}

func addRemoteFlag(cmd *cobra.Command, remote *string) {
	cmd.Flags().StringVar(remote, "remote", "origin",
		"pass files and results through the git remote with this `NAME` or URL")
}

func addQueueFlag(cmd *cobra.Command, queue *string) {
	cmd.Flags().StringVar(queue, "queue", "dsr", "the `NAME` of the Temporal task queue")
}

// clone is the repository that a command works in.
type clone struct {
	runner *run.Runner
	repo   *git.Repo
	masker *secret.Masker
}

// inClone calls use with the clone around the working folder.
func inClone(app *cli.App, flags *cli.RunnerFlags, remote string, use func(clone) error) error {
	runner, err := app.Runner(flags)
	if err != nil {
		return err
	}
	options := runner.Options()
	repo, err := git.Find(options.Dir)
	if errors.Is(err, git.ErrNoRepo) {
		err = fault.Errorf("%s is %w, and a fleet passes its work through git", options.Dir, err).
			WithHint("run this in a clone of the project")
	}
	if err != nil {
		return err
	}
	secrets := slices.Concat(secret.FromEnv(options.Config.KeyVars()...), secret.FromCheckout(repo.Root), tokenIn(remote))
	return use(clone{runner, repo, secret.NewMasker(secrets...)})
}

// tokenIn returns the credential in a remote's URL, if it has one.
func tokenIn(remote string) []string {
	address, err := url.Parse(remote)
	if err != nil || address.User == nil || address.Scheme == "ssh" {
		return nil
	}
	user, password, _ := strings.Cut(address.User.String(), ":")
	return []string{cmp.Or(password, user)}
}
