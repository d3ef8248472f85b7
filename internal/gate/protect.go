package gate

import (
	"context"
	"slices"

	"dsr/internal/git/ignore"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Protect refuses work that changes a path which the task protects.
type Protect struct {
	// Dir is the folder within the repository that patterns are relative to.
	Dir string
}

// Judge implements [Gate].
func (p Protect) Judge(_ context.Context, work *Work) error {
	touched := slices.DeleteFunc(slices.Clone(work.Change.Files), func(file string) bool {
		return !ignore.Covers(work.Task.Protect, p.Dir, file)
	})
	if len(touched) == 0 {
		return nil
	}
	failure := orchestrator.Failf(orchestrator.CauseProtected,
		"protected paths changed, and must be put back as they were: %s", text.List(touched))
	failure.Files = touched
	return failure
}
