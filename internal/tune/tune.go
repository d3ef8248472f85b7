package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"dsr/scoring"
	"dsr/tiers"
)

const (
	leastTasks = 20
	// clearGain is, in standard errors, a gain that luck seldom gives.
	clearGain = 2.5
	// clearLoss is the loss on another measure that forfeits it.
	clearLoss = -1.5
)

// ErrTooFew says that [Tune] has too little to go on.
var ErrTooFew = errors.New("too few labelled tasks to tune on")

// Trial is the result of [Tune].
type Trial struct {
	Tasks int `json:"tasks"`
	// Before is for the weights in use. After scores each task with weights that
	// were fitted without it.
	Before Accuracy `json:"before"`
	After  Accuracy `json:"after"`
	Better bool     `json:"better"`
	// Weights are fitted to all the tasks; nil unless Better.
	Weights *scoring.Weights `json:"-"`
}

// Tune fits the learned scorer of opts further to tasks, aiming at the thresholds
// of table. The fit is better when, on held-out tasks, one measure clearly gains
// and none clearly loses.
func Tune(ctx context.Context, tasks []Task, opts scoring.Options, table tiers.Table) (Trial, error) {
	tasks = withoutRepeats(tasks)
	if len(tasks) < leastTasks {
		return Trial{}, fmt.Errorf("%w: %d different ones, where at least %d are needed", ErrTooFew, len(tasks), leastTasks)
	}
	opts.Method, opts.Weights = scoring.Learned, cmp.Or(opts.Weights, scoring.Shipped())
	tasks = withTwoGroups(tasks)
	before := agree(tasks, ScoreAll(tasks, opts), table)
	trial := Trial{Tasks: len(tasks), Before: before.accuracy()}
	var best func([]Task) *scoring.Weights
	bestGain := math.Inf(-1)
	// Noisy labels call for a cautious fit, and a few clean ones for a bold one.
	for _, copies := range []float64{1, 20} {
		fit := func(tasks []Task) *scoring.Weights { return scoring.Fit(opts.Weights, samples(tasks, table, copies)) }
		results, err := CrossValidate(ctx, tasks, 5, opts, fit)
		if err != nil {
			return Trial{}, err
		}
		after := agree(tasks, results, table)
		gains := []float64{gain(before.rank, after.rank), gain(before.tier, after.tier), gain(before.mode, after.mode)}
		better := slices.Max(gains) >= clearGain && slices.Min(gains) > clearLoss
		if overall := mean(gains); better && !trial.Better || better == trial.Better && overall > bestGain {
			best, bestGain, trial.After, trial.Better = fit, overall, after.accuracy(), better
		}
	}
	if trial.Better {
		trial.Weights = best(tasks)
	}
	return trial, nil
}

// withoutRepeats keeps one of each task. A job that runs every night is one piece
// of evidence, and counting each run would make luck look like a clear gain.
func withoutRepeats(tasks []Task) []Task {
	seen := map[Task]bool{}
	return slices.DeleteFunc(slices.Clone(tasks), func(task Task) bool {
		repeat := seen[task]
		seen[task] = true
		return repeat
	})
}

// withTwoGroups drops the groups when there is only one, which can't be held out.
func withTwoGroups(tasks []Task) []Task {
	if slices.ContainsFunc(tasks, func(task Task) bool { return task.Group != tasks[0].Group }) {
		return tasks
	}
	tasks = slices.Clone(tasks)
	for i := range tasks {
		tasks[i].Group = ""
	}
	return tasks
}

func samples(tasks []Task, table tiers.Table, copies float64) []scoring.Sample {
	middle, width := (table.HardThreshold+table.EasyThreshold)/2, table.HardThreshold-table.EasyThreshold
	samples := make([]scoring.Sample, len(tasks))
	for i, task := range tasks {
		score := middle + stretch*width*(level(task.Tier)-1)
		samples[i] = scoring.Sample{Text: task.Text, Score: score, Mode: task.Mode, Copies: copies}
	}
	return samples
}
