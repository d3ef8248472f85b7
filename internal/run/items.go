package run

import (
	"context"
	"path"
	"slices"
	"strings"

	"dsr/internal/check"
	"dsr/internal/toolchain"
	"dsr/internal/tree"
	"dsr/orchestrator"
)

// markUnreadItems sets ItemUnread on the tasks whose commands can't tell one item from another. A hundred
// issues under "go test ./..." then have one check, where each merge would otherwise run a hundred.
// In any doubt a task stays as it is, which costs only time.
func (s *services) markUnreadItems(ctx context.Context, plan orchestrator.Plan) {
	byScript := map[string][]*orchestrator.Task{}
	for _, tasks := range [][]orchestrator.Task{plan.Tasks, plan.Elsewhere} {
		for i, task := range tasks {
			if strings.Contains(task.Prompt, tree.ItemVariable) {
				return // its agent may write a test that reads the item
			}
			script := task.Setup + "\n" + task.Verify
			if task.Check().Item != "" && task.Verify != "" && !strings.Contains(script, tree.ItemVariable) {
				byScript[script] = append(byScript[script], &tasks[i])
			}
		}
	}
	if len(byScript) == 0 || s.repo == nil {
		return
	}
	snapshot, err := s.repo.Snapshot(ctx)
	if err != nil {
		return
	}
	read := func(file string) string {
		content, _ := s.repo.ReadFile(ctx, snapshot, file) // one that can't be read counts as foreign
		return content
	}
	var blind []*orchestrator.Task
	for script, tasks := range byScript {
		if len(tasks) > 1 && check.ReadHarness(orchestrator.Task{Verify: script}, s.repo.Prefix, read).SelfContained() {
			blind = append(blind, tasks...)
		}
	}
	if len(blind) == 0 {
		return
	}
	naming, err := s.repo.FilesWith(ctx, snapshot, tree.ItemVariable)
	if err != nil || slices.ContainsFunc(naming, mayRun) {
		return
	}
	for _, task := range blind {
		task.ItemUnread = true
	}
}

// mayRun reports whether the usual tools could run a file. They run no prose and no task file.
func mayRun(file string) bool {
	return !toolchain.IsProse(file) && !slices.Contains([]string{".yaml", ".yml"}, path.Ext(file))
}
