package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/cli"
	"dsr/internal/eval"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/run"
	"dsr/orchestrator"
)

const subjectWidth = 72

// mine finds the tasks, and tells on stderr how that goes.
func (o *evalOptions) mine(ctx context.Context, app *cli.App, miner *eval.Miner) (*eval.Benchmark, error) {
	progress := app.Stderr
	if o.output.Quiet {
		progress = io.Discard
	}
	commands := strings.TrimPrefix(miner.Task.Setup+"; "+miner.Task.Verify, "; ")
	fmt.Fprintf(progress, "looking for %s in the history, with: %s\n",
		render.Count(o.tasks, "task"), render.Line(commands, 200))
	miner.Progress = func(commit git.Entry, why eval.Reason, found int) {
		verdict := fmt.Sprintf("task %d", found)
		if why != "" {
			verdict = "passed over (" + why.String() + ")"
		}
		fmt.Fprintf(
			progress,
			"%s %s: %s\n",
			eval.ShortID(commit.Commit),
			verdict,
			render.Line(commit.Subject(), subjectWidth),
		)
	}
	benchmark, err := miner.Mine(ctx, o.tasks)
	if err != nil {
		return nil, err
	}
	hint := "a commit must change both source and tests, and its tests must fail without it"
	if miner.Repo.IsShallow() {
		hint = "this clone is shallow; git fetch --unshallow brings the rest of its history"
	}
	summary := describeMining(benchmark)
	switch found := len(benchmark.Tasks); {
	case found == 0:
		return nil, fault.Errorf("%s", summary).WithHint("%s", hint)
	case found < o.tasks:
		app.Warn(fault.WithHintLines(summary, hint))
	default:
		fmt.Fprintln(progress, summary)
	}
	return benchmark, nil
}

func describeMining(benchmark *eval.Benchmark) string {
	var reasons []string
	total := 0
	commonest := func(a, b eval.Reason) int {
		return cmp.Or(benchmark.PassedOver[b]-benchmark.PassedOver[a], cmp.Compare(a, b))
	}
	for _, why := range slices.SortedFunc(maps.Keys(benchmark.PassedOver), commonest) {
		total += benchmark.PassedOver[why]
		reasons = append(reasons, fmt.Sprintf("\n%6d  %s", benchmark.PassedOver[why], why))
	}
	return fmt.Sprintf("found %s, and passed over %s%s",
		render.Count(len(benchmark.Tasks), "task"), render.Count(total, "commit"), strings.Join(reasons, ""))
}

func (o *evalOptions) listTasks(ctx context.Context, app *cli.App, runner *run.Runner, task orchestrator.Task) error {
	var benchmark *eval.Benchmark
	err := runner.WithMiner(ctx, task, func(miner *eval.Miner) (err error) {
		benchmark, err = o.mine(ctx, app, miner)
		return err
	})
	if err != nil {
		return err
	}
	if o.output.JSON {
		return render.WriteJSON(app.Stdout, struct {
			Version int `json:"version"`
			*eval.Benchmark
		}{report.Version, benchmark})
	}
	var rows [][]string
	for _, task := range benchmark.Tasks {
		subject, _, _ := strings.Cut(task.Text, "\n")
		rows = append(rows, []string{task.ID, strconv.Itoa(len(task.Tests)), render.Line(subject, subjectWidth)})
	}
	_, err = io.WriteString(
		app.Stdout,
		render.ScreenOf(app.Stdout).Table("lr", []string{"Task", "Test files", "Message"}, rows),
	)
	return err
}
