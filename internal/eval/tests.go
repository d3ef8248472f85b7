package eval

import (
	"context"
	"slices"

	"dsr/internal/check"
	"dsr/internal/git"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

// WithTests returns a commit that has the files of work, but the tests and all else that a
// task's check is made of as a later commit has them. So nothing that work did to the check counts.
func WithTests(ctx context.Context, repo *git.Repo, task orchestrator.Task, work, later string) (string, error) {
	changed, err := repo.Changed(ctx, work, later)
	if err != nil {
		return "", err
	}
	harness := check.ReadHarness(task, repo.Prefix, func(path string) string {
		content, _ := repo.ReadFile(ctx, later, path) // One that can't be read runs nothing.
		return content
	})
	tests := slices.DeleteFunc(changed, func(file string) bool {
		return !toolchain.IsTest(file) && !harness.Has(file) && !harness.Obeys(file)
	})
	if len(tests) == 0 {
		return work, nil
	}
	return repo.Overlay(ctx, work, work, later, tests...)
}
