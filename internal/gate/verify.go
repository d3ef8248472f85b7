package gate

import (
	"context"

	"dsr/internal/check"
)

// Verify refuses work that fails the task's check.
type Verify struct{}

// Judge implements [Gate].
func (Verify) Judge(ctx context.Context, work *Work) error {
	if work.Task.Verify == "" {
		return nil
	}
	err := check.Run(ctx, work.Task, work.Site)
	work.Verified = err == nil
	return err
}
