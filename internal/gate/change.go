package gate

import (
	"context"

	"dsr/internal/text"
	"dsr/orchestrator"
)

// Change refuses work that does not exist.
type Change struct{}

// Judge implements [Gate].
func (Change) Judge(_ context.Context, work *Work) error {
	switch {
	case !work.Idle():
		return nil
	case work.Unfinished != nil:
		return work.Unfinished
	case !work.ExpectsChange:
		return nil
	case work.NoChange == "":
		return orchestrator.Failf(orchestrator.CauseNoChange, "the task asks for a change, and no file changed").
			WithHint("if it only asks for an answer, say so with --expect answer")
	case !work.Task.ExpectGuessed:
		return orchestrator.Failf(orchestrator.CauseNoChange,
			"expect is set to change, and the agent made none: %s", text.Line(work.NoChange, 400))
	}
	work.Findings.Unchanged = true
	work.Findings.Unverified = "no change: " + text.Line(work.NoChange, 400)
	return nil
}
