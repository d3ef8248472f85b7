package task

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/fault"
	"dsr/internal/worker"
	"dsr/orchestrator"
)

// misfitRetries is how often an agent is asked again for an answer of the right form.
const misfitRetries = 2

// getAnswer has the agent answer. It asks again, a few times, until the answer has
// the form that the task calls for: JSON that fits its schema, or a task file.
func (r *round) getAnswer(ctx context.Context, session worker.Session) (err error) {
	for try := 0; ; try++ {
		r.outcome.Answer, err = session.Answer(ctx)
		if err != nil {
			return err
		}
		misfit := r.fitAnswer(ctx, try == misfitRetries)
		if misfit == nil || ctx.Err() != nil {
			return misfit
		}
		if try == misfitRetries {
			return orchestrator.Failf(orchestrator.CauseSchema,
				"the answer does not fit its schema after %d tries: %v", try+1, misfit)
		}
		if err := session.Tell(worker.Note(r.prompt("misfit", "error", fault.Text(misfit)))); err != nil {
			return err
		}
	}
}

func (r *round) fitAnswer(ctx context.Context, last bool) (misfit error) {
	switch {
	case r.task.Splits:
		misfit = r.fitPlan(ctx, last)
	case r.task.Schema != nil:
		r.outcome.Output, misfit = asOutput(ctx, unfence(r.outcome.Answer), r.task.Schema)
	}
	return misfit
}

func asOutput(ctx context.Context, answer string, schemaText json.RawMessage) (json.RawMessage, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(schemaText, &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	// A recursive schema can take exponential time, and the task's limit must hold.
	verdict := make(chan error, 1)
	go func() { verdict <- resolved.Validate(value) }()
	select {
	case err = <-verdict:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, []byte(answer))
	return compact.Bytes(), err
}

// unfence returns what is inside a Markdown code block, in which models like to
// put data whatever they are told.
func unfence(answer string) string {
	_, block, fenced := strings.Cut("\n"+answer, "\n```")
	if !fenced {
		return answer
	}
	_, block, _ = strings.Cut(block, "\n")
	return block[:max(strings.LastIndex(block, "```"), 0)]
}
