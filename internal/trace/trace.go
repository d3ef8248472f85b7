// Package trace sends a run to an OpenTelemetry collector, as spans named by the
// GenAI semantic conventions. They hold names, counts and costs, and no text of a
// prompt, a reply, a command or a file.
//
// Start with [Open]. The package speaks OTLP itself, because linking the SDK and
// its protobuf registry would cost every start of dsr, traced or not.
package trace

import (
	"dsr/orchestrator"
)

// Tracer folds one run's events into spans, and sends them. A nil Tracer does
// nothing. Call its methods one at a time.
type Tracer struct {
	fold     *fold
	exporter *exporter
}

// Open returns the tracer that the standard OTEL_ variables ask for, or nil if
// they name no endpoint.
func Open(getenv func(string) string) (*Tracer, error) {
	s, err := readSettings(getenv)
	if s == nil {
		return nil, err
	}
	e := startExporter(s)
	return &Tracer{fold: newFold(s.parent, e.add), exporter: e}, nil
}

// Replay takes in an event from before a resume, and sends nothing.
func (t *Tracer) Replay(e orchestrator.Event) {
	if t != nil {
		t.fold.remember(e)
	}
}

// Observe takes in a new event. It never waits for the collector.
func (t *Tracer) Observe(e orchestrator.Event) {
	if t != nil {
		t.fold.apply(e)
	}
}

// Close sends what is left, and says if spans were lost. It waits briefly, and
// only for a collector that answers.
func (t *Tracer) Close() error {
	if t == nil {
		return nil
	}
	t.fold.endRun(orchestrator.CauseInterrupted)
	return t.exporter.close()
}
