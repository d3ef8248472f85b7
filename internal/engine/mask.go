package engine

import (
	"encoding/json"
	"strings"

	"dsr/internal/secret"
	"dsr/orchestrator"
)

// mask returns a copy of an event that holds no known secret.
func mask(masker *secret.Masker, e orchestrator.Event) orchestrator.Event {
	e.Text = masker.Mask(e.Text)
	e.Failure, e.Merged = masked(masker, e.Failure), masked(masker, e.Merged)
	if plan := masked(masker, e.Plan); plan != e.Plan {
		for i := range plan.Tasks {
			plan.Tasks[i].ID, plan.Tasks[i].Needs = e.Plan.Tasks[i].ID, e.Plan.Tasks[i].Needs // other events go by these
		}
		e.Plan = plan
	}
	if outcome := masked(masker, e.Outcome); outcome != e.Outcome {
		outcome.Files = e.Outcome.Files // undo goes by these, and git has them already
		e.Outcome = outcome
	}
	if e.Message == nil || e.Message.Role == orchestrator.Tool {
		return e
	}
	if m := masked(masker, e.Message); m != e.Message {
		m.Native = nil // its signatures no longer fit
		e.Message = m
	}
	return e
}

// masked returns v itself if it holds no secret, and otherwise a copy without.
// Going by its JSON reaches every field, those added later too.
func masked[T any](masker *secret.Masker, v *T) *T {
	if v == nil {
		return nil
	}
	text, err := jsonText(v)
	if err != nil {
		return v // the journal reports it
	}
	clean := masker.Mask(text)
	if clean == text {
		return v
	}
	var out T
	_ = json.Unmarshal([]byte(clean), &out) // at worst a field is lost, never a secret kept
	return &out
}

// jsonText leaves &, < and > as they are, so that a secret with them can be found.
func jsonText(v any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return text.String(), err
}
