// Command ship makes the weights that dsr ships, and prints how they do on
// repositories that they were not fitted to. From the top of the project:
//
//	go run ./internal/tune/ship DATA
//
// DATA is the folder of public data that docs/routing.md describes.
package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"dsr/internal/tune"
	"dsr/scoring"
	"dsr/tiers"
)

const (
	instructionsFile = "internal/tune/testdata/instructions-train.jsonl"
	weightsFile      = "scoring/weights.dsr"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./internal/tune/ship DATA")
		os.Exit(2)
	}
	if err := ship(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "ship:", err)
		os.Exit(1)
	}
}

func ship(dir string) error {
	sets, err := tune.ReadPublic(dir)
	if err != nil {
		return err
	}
	instructions, err := tune.ReadFile(instructionsFile)
	if err != nil {
		return err
	}
	if err := tune.FitShipped(sets.Tasks(), instructions).Save(weightsFile); err != nil {
		return err
	}
	heldOut, err := sets.CrossValidate(context.Background(), instructions)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "set\ttasks\tmethod\tSpearman\tmode\tprecision\teasy\tmedium\thard")
	for i, set := range sets {
		fmt.Fprintln(out, row(set, scoring.Learned, heldOut[i]))
		fmt.Fprintln(out, row(set, scoring.Signals, tune.ScoreAll(set.Tasks, scoring.Options{Method: scoring.Signals})))
	}
	return out.Flush()
}

func row(set tune.Set, method string, results []scoring.Result) string {
	table := tiers.Table{HardThreshold: 3, EasyThreshold: -1}
	accuracy := tune.Measure(set.Tasks, results, table)
	share := map[tiers.Tier]float64{}
	for _, result := range results {
		share[table.Tier(result.Score)] += 100 / float64(len(results))
	}
	return fmt.Sprintf("%s\t%d\t%s\t%.3f\t%s\t%s\t%.0f%%\t%.0f%%\t%.0f%%",
		set.Name, len(results), method, accuracy.Spearman, figure(accuracy.Mode), figure(accuracy.ModePrecision),
		share[tiers.Easy], share[tiers.Medium], share[tiers.Hard])
}

func figure(x *float64) string {
	if x == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *x)
}
