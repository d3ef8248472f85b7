package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"dsr/internal/render"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

const maxShards = 1024

// shardFlag is the value of --shard.
type shardFlag struct{ index, count int }

func (f *shardFlag) Type() string { return "string" }

func (f *shardFlag) String() string {
	if f.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", f.index, f.count)
}

func (f *shardFlag) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	f.index, _ = strconv.Atoi(strings.TrimSpace(index)) // what is no number is 0, and refused below
	f.count, _ = strconv.Atoi(strings.TrimSpace(count))
	if f.index < 1 || f.index > f.count || f.count > maxShards {
		return fmt.Errorf("use I/N, such as 2/4, with I from 1 to N and N at most %d", maxShards)
	}
	return nil
}

// narrow leaves a plan with the shard's tasks, and a run with the shard's part of the budget.
func (f *shardFlag) narrow(plan *orchestrator.Plan, info *orchestrator.RunInfo, progress io.Writer) {
	// Runners may differ in their config and tuned weights, so neither has a say.
	scorer := scoring.New(scoring.Options{})
	whole := len(plan.Tasks)
	part, shard := plan.Shard(f.index, f.count, func(task orchestrator.Task) int {
		return expectedWork[cmp.Or(task.Tier, standardTiers.Tier(scorer.Score(task.Prompt).Score))]
	})
	fmt.Fprintf(progress, "shard %s has %d of %s, and %.0f%% of the expected work",
		f, len(part.Tasks), render.Count(whole, "task"), 100*shard.Share)
	if info.Budget > 0 {
		fmt.Fprintf(progress, ", so it may spend %s of the %s budget",
			render.Dollars(info.Budget*shard.Share), render.Dollars(info.Budget))
	}
	fmt.Fprintln(progress)
	*plan, info.Shard, info.Budget = part, &shard, info.Budget*shard.Share
}

var (
	standardTiers = tiers.Table{HardThreshold: 3, EasyThreshold: -1}
	expectedWork  = map[tiers.Tier]int{tiers.Easy: 1, tiers.Medium: 2, tiers.Hard: 4}
)
