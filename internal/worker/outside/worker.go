package outside

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"

	"dsr/internal/llm"
	"dsr/internal/worker"
	"dsr/internal/worker/loop"
	"dsr/tiers"
)

// Worker implements [worker.Worker] for every route. It leaves to Loop a rung that names no outside agent.
type Worker struct {
	Loop   *loop.Worker
	Agents *Agents
	// Dir is the run's folder.
	Dir string
	// Wrap does to an outside agent's model whatever was done to Loop's.
	Wrap func(llm.Model) llm.Model
}

// Open implements [worker.Worker].
func (w Worker) Open(ctx context.Context, a worker.Assignment) (worker.Session, error) {
	settings := a.Profile.Settings.Config
	isAgent := func(route tiers.Route) bool { return settings.Providers[route.Provider].IsAgent() }
	if !slices.ContainsFunc(a.Rung.Routes, isAgent) {
		return w.Loop.Open(ctx, a)
	}
	m := w.Agents.open(settings, site{
		cell: a.Cell, folder: filepath.Join(w.Dir, "agents", url.PathEscape(a.Profile.Task.ID)),
		slots: w.Loop.Slots, mask: w.Loop.Masker.Mask, emit: a.Record, watch: a.Site.Watch,
	})
	opened, err := w.Loop.OpenWith(ctx, a, w.Wrap(m), m.toolbox)
	if err != nil {
		return nil, err
	}
	return session{opened, m}, nil
}

// session is a session of dsr's loop whose model may have a program running.
type session struct {
	worker.Session
	model *model
}

func (s session) Close() error {
	s.model.close()
	return s.Session.Close()
}
