package tune

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"dsr/scoring"
)

// CrossValidate scores each task with weights that were fitted without its
// group. The groups are dealt into at most folds parts.
func CrossValidate(
	ctx context.Context, tasks []Task, folds int, opts scoring.Options, fit func([]Task) *scoring.Weights,
) ([]scoring.Result, error) {
	foldOf := deal(tasks, folds)
	results := make([]scoring.Result, len(tasks))
	for fold := range slices.Max(foldOf) + 1 {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		var rest []Task
		for i, task := range tasks {
			if foldOf[i] != fold {
				rest = append(rest, task)
			}
		}
		opts.Weights = fit(rest)
		scorer := scoring.New(opts)
		for i, task := range tasks {
			if foldOf[i] == fold {
				results[i] = scorer.Score(task.Text)
			}
		}
	}
	return results, nil
}

// deal gives each task a fold: the largest group first, each to the emptiest
// fold. A task without a group goes with those of the same text.
func deal(tasks []Task, folds int) []int {
	members := map[string][]int{}
	for i, task := range tasks {
		group := cmp.Or(task.Group, strings.ToLower(strings.TrimSpace(task.Text)))
		members[group] = append(members[group], i)
	}
	groups := slices.SortedFunc(maps.Values(members), func(a, b []int) int { return cmp.Or(len(b)-len(a), a[0]-b[0]) })
	sizes, foldOf := make([]int, folds), make([]int, len(tasks))
	for _, group := range groups {
		fold := slices.Index(sizes, slices.Min(sizes))
		sizes[fold] += len(group)
		for _, i := range group {
			foldOf[i] = fold
		}
	}
	return foldOf
}

// ScoreAll scores each task.
func ScoreAll(tasks []Task, opts scoring.Options) []scoring.Result {
	scorer := scoring.New(opts)
	results := make([]scoring.Result, len(tasks))
	for i, task := range tasks {
		results[i] = scorer.Score(task.Text)
	}
	return results
}
