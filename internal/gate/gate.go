// Package gate holds what a task's work must pass before it counts.
//
// Each [Gate] judges the same [Work], in order, and the first to refuse it ends the round.
package gate

import (
	"context"

	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Gate is one thing that work must pass.
type Gate interface {
	// Judge returns nil to let the work through, and an [*orchestrator.Failure] to refuse it.
	// Any other error means that dsr could not judge it.
	Judge(context.Context, *Work) error
}

// Work is what one round of a task has done.
type Work struct {
	Task   orchestrator.Task
	Site   workspace.Site
	Change workspace.Change

	// Verified is set by the gate that saw a check pass on it.
	Verified bool
}
