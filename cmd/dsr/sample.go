package main

import (
	"fmt"
	"io"
	"slices"

	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/orchestrator"
)

// projectCost says what all of a file's tasks would cost, going by the run of a sample of them.
func projectCost(w io.Writer, sample journal.Run, all int) {
	result, err := report.Load(sample)
	if err != nil {
		return // the run was refused, and has said why
	}
	var costs []float64
	var sum float64
	for _, task := range result.Tasks {
		ended := task.Status == orchestrator.Passed || task.Status == orchestrator.Failed
		if ended && task.Reused == "" && task.Usage.OutputTokens > 0 {
			costs = append(costs, task.Usage.CostUSD)
			sum += task.Usage.CostUSD
		}
	}
	switch {
	case result.Usage.Unpriced:
		fmt.Fprintln(w, "sample: no cost can be projected, since a model's price is unknown")
	case len(costs) == 0:
		fmt.Fprintln(w, "sample: no cost can be projected, since no task was worked to its end")
	default:
		fmt.Fprintf(w, "sample: %s cost %s to %s each, so all %d would cost about %s; --resume reuses those that passed\n",
			render.Count(len(costs), "task"), render.Dollars(slices.Min(costs)), render.Dollars(slices.Max(costs)),
			all, render.Dollars(sum/float64(len(costs))*float64(all)))
	}
}
