package task

import (
	"slices"

	"dsr/orchestrator"
)

// stopWithoutRegistry keeps a task that failed from escalating if its agent was refused a package
// registry, as a stronger model would be too.
func (r *round) stopWithoutRegistry() {
	isRefusal := func(e orchestrator.Event) bool {
		return e.Kind == orchestrator.KindRefused && e.Name == orchestrator.RefusedRegistry
	}
	if r.outcome.Failure == nil || r.outcome.Suspended() || !slices.ContainsFunc(r.past().Conversation, isRefusal) {
		return
	}
	failure := *r.outcome.Failure // others may hold the same one
	failure.Hint = "the sandbox refused its agent a package registry; if it needs one, run dsr with --allow-registries"
	r.outcome.Failure, r.outcome.Rungs = &failure, r.step.Rung+1
}
