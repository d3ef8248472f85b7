package loop

import (
	"context"

	"dsr/internal/agent"
	"dsr/internal/llm"
	"dsr/internal/worker"
)

// OpenWith is Open for a conversation that has a model of its own, and finds its tools through wrap.
func (w *Worker) OpenWith(
	ctx context.Context, a worker.Assignment, model llm.Model, wrap func(agent.Toolbox) agent.Toolbox,
) (worker.Session, error) {
	opened, err := w.Open(ctx, a)
	if err != nil {
		return nil, err
	}
	s := opened.(*session)
	s.agent.Model, s.agent.Tools = model, wrap(s.agent.Tools)
	return s, nil
}
