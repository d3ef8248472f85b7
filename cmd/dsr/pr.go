package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/deliver/pr"
	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/run"
	"dsr/internal/text"
	"dsr/orchestrator"
)

type prOptions struct {
	resumeOptions
	target       pr.Target
	open         pr.Options
	json, noPush bool
}

func newPRCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pr",
		Short: "Open a run's pull requests, and revise them after review",
		Long: `Work with pull requests on GitHub, GitLab, and Gitea or Forgejo. The forge is found from
the remote. Its token is GH_TOKEN or GITHUB_TOKEN, GITLAB_TOKEN, or GITEA_TOKEN.`,
		Example: `  dsr pr open --each
  dsr pr revise`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPROpenCommand(app), newPRStatusCommand(app), newPRReviseCommand(app))
	return cmd
}

func newPROpenCommand(app *cli.App) *cobra.Command {
	var opts prOptions
	cmd := &cobra.Command{
		Use:   "open [RUN]",
		Short: "Push a run, and open one pull request for it or one for each task",
		Long: `Push a run's work and open its pull requests. Run again, it brings them up to date, and
posts the replies of dsr pr revise --no-push. It never overwrites what someone else pushed.`,
		Example: `  dsr pr open
  dsr pr open --each --draft --base develop`,
	}
	opts.bind(cmd, app, opts.publish)
	flags := cmd.Flags()
	flags.BoolVar(&opts.open.Each, "each", false, "open one pull request for each task")
	flags.StringVar(&opts.open.Base, "base", "", "merge into `BRANCH` (default: the current one, or the default branch)")
	flags.BoolVar(&opts.open.Draft, "draft", false, "open new pull requests as drafts")
	opts.addAllowFlags(cmd)
	opts.runner.AddCommandFlags(cmd)
	return cmd
}

func newPRStatusCommand(app *cli.App) *cobra.Command {
	var opts prOptions
	cmd := &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show how a run's pull requests stand, with their CI and new comments",
		Example: `  dsr pr status
  dsr pr status --json`,
	}
	opts.bind(cmd, app, opts.status)
	return cmd
}

func newPRReviseCommand(app *cli.App) *cobra.Command {
	var opts prOptions
	cmd := &cobra.Command{
		Use:   "revise [RUN]",
		Short: "Have agents answer new review comments and failed CI jobs",
		Long: `Give each task a follow-up with the new comments and failed jobs of its pull request, under
the run's own checks and budget. Then push what passed, and reply. Only people with
write access are heeded, and each comment only once.`,
		Example: `  dsr pr revise
  dsr pr revise --no-push --budget 20 && dsr pr open`,
	}
	opts.bind(cmd, app, opts.revise)
	cmd.Flags().BoolVar(&opts.noPush, "no-push", false, "leave it to a later dsr pr open to push and reply")
	opts.addAllowFlags(cmd)
	opts.runner.AddFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.output.AddProgressFlags(cmd)
	return cmd
}

// bind gives a pr command the flags that they share, and has it print the report of do.
func (o *prOptions) bind(
	cmd *cobra.Command, app *cli.App, do func(context.Context, *cli.App, journal.Run) (pr.Report, error),
) {
	flags := cmd.Flags()
	flags.StringVar(&o.target.Remote, "remote", "origin", "use the git remote `NAME`")
	flags.Var(cli.ChoiceValue(&o.target.Site.Kind, forge.Kinds()...), "forge",
		"`github|gitlab|gitea`: the kind of forge, if the remote doesn't tell")
	flags.StringVar(&o.target.Site.URL, "forge-url", "", "the forge's `URL`, if it is not that of the remote")
	flags.BoolVar(&o.json, "json", false, "print the result as one JSON document")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stored, err := app.FindRun(args)
		if err != nil {
			return err
		}
		result, err := do(cmd.Context(), app, stored)
		if err != nil && len(result.PullRequests) == 0 {
			return err
		}
		err = cmp.Or(err, o.print(app, result))
		_, hasCode := errors.AsType[*cli.Exit](err)
		if hasCode || cmd.Context().Err() != nil || err == nil && !result.Failed() {
			return err
		}
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: err}
	}
}

func (o *prOptions) addAllowFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.open.AllowUnpushed, "allow-unpushed", false, "also publish your commits that the base lacks")
	cmd.Flags().BoolVar(&o.open.AllowWorkflows, "allow-workflows", false, "also publish changes to CI workflows")
}

func (o *prOptions) connect(ctx context.Context, app *cli.App, work *deliver.Work) (*pr.Client, error) {
	return pr.Connect(ctx, work, o.target, func(notice string) {
		if !o.output.Quiet {
			fmt.Fprintln(app.Stderr, render.Line(notice, 1000))
		}
	})
}

func (o *prOptions) status(ctx context.Context, app *cli.App, stored journal.Run) (pr.Report, error) {
	work, err := deliver.Read(stored)
	if err != nil {
		return pr.Report{}, err
	}
	defer work.Close()
	client, err := o.connect(ctx, app, work)
	if err != nil {
		return pr.Report{}, err
	}
	return client.Status(ctx)
}

func (o *prOptions) publish(ctx context.Context, app *cli.App, stored journal.Run) (result pr.Report, err error) {
	work, err := deliver.Open(stored)
	if err != nil {
		return result, err
	}
	defer work.Close()
	runner, _, err := o.restore(app, stored)
	if err != nil {
		return result, err
	}
	client, err := o.connect(ctx, app, work)
	if err != nil {
		return result, err
	}
	err = runner.WithChecker(ctx, work, func(check deliver.Checker) (err error) {
		o.open.Check, o.open.Mask = check, runner.Mask
		result, err = client.Open(ctx, o.open)
		return err
	})
	return result, err
}

func (o *prOptions) revise(ctx context.Context, app *cli.App, stored journal.Run) (pr.Report, error) {
	todo, found, err := o.feedback(ctx, app, stored)
	if err != nil {
		return found, err
	}
	var revised error
	if len(todo.FollowUps)+len(todo.Unfinished) > 0 {
		revised = o.followUpOn(ctx, app, stored, todo)
	}
	_, ended := errors.AsType[*cli.Exit](revised)
	if revised != nil && !ended {
		return pr.Report{}, revised
	}
	if o.noPush || ctx.Err() != nil {
		return found, revised
	}
	o.open.OnlyExisting = true
	published, err := o.publish(ctx, app, stored)
	return published.After(found), cmp.Or(err, revised)
}

func (o *prOptions) feedback(ctx context.Context, app *cli.App, stored journal.Run) (pr.Revision, pr.Report, error) {
	work, err := deliver.Open(stored)
	if err != nil {
		return pr.Revision{}, pr.Report{}, err
	}
	defer work.Close()
	client, err := o.connect(ctx, app, work)
	if err != nil {
		return pr.Revision{}, pr.Report{}, err
	}
	return client.Feedback(ctx)
}

// followUpOn resumes a run for some follow-ups alone. Its error speaks of those, and not of tasks that failed before.
func (o *prOptions) followUpOn(ctx context.Context, app *cli.App, stored journal.Run, todo pr.Revision) error {
	runner, info, err := o.restore(app, stored)
	if err != nil {
		return err
	}
	info.PendingOnly = !todo.CutShort
	how := run.Resumption{Info: info, Mode: o.task.Limits.Mode, Amend: o.amend}
	asked := map[string]bool{}
	for _, task := range todo.Unfinished {
		asked[task] = true
	}
	for _, followUp := range todo.FollowUps {
		followUp.Message = runner.Mask(followUp.Message)
		how.FollowUps = append(how.FollowUps, run.FollowUp(followUp))
		asked[followUp.Task] = true
	}
	aside := *app
	aside.Stdout = io.Discard // stdout is for the pull requests
	o.output.Published = true
	view := o.output.Open(&aside)
	if err := runner.Resume(ctx, stored, how, view); err != nil {
		view.Abandon()
		return err
	}
	ended := view.Close(stored)
	result, err := report.Load(stored)
	if err != nil {
		return err
	}
	failed := func(task *report.Task) bool { return asked[task.ID] && task.Status != orchestrator.Passed }
	if result.Cause != "" || slices.ContainsFunc(result.Tasks, failed) {
		return ended
	}
	return nil
}

func (o *prOptions) print(app *cli.App, result pr.Report) error {
	for _, row := range result.PullRequests {
		if row.Error != "" {
			problem := fault.WithHintLines(cmp.Or(row.Task, row.Branch)+": "+row.Error, row.Hint)
			fmt.Fprintln(app.Stderr, "dsr:", render.Defuse(text.Plain(problem)))
		}
	}
	if o.json {
		return render.WriteJSON(app.Stdout, result)
	}
	if len(result.PullRequests) == 0 {
		fmt.Fprintf(app.Stderr, "run %s has no pull request\n", result.Run)
		return nil
	}
	_, err := io.WriteString(app.Stdout, result.Table(render.ScreenOf(app.Stdout)))
	return err
}
