package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

const (
	routerStatus = "router_status"
	routerMode   = "router_mode"
)

// modeArgument is a mode as a model gives it: a string or a number.
type modeArgument string

func (a *modeArgument) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*a = modeArgument(strings.Trim(string(data), `"`))
	}
	return nil
}

func (m *member) startingMode() scoring.Mode {
	return m.job.settings.modeFor(m.task.Mode, m.past.routed.Mode, m.Routes[0].Model)
}

func (m *member) describe(mode scoring.Mode) prompts.Agent {
	return m.job.describe(mode, m.persona, m.Routes[0].Model)
}

func (m *member) system(mode scoring.Mode) string { return m.Prompts.System(m.describe(mode)) }

// override puts the agent in another mode for the rest of its conversation.
func (m *member) override(chosen scoring.Mode) {
	mode := m.job.settings.modeFor(chosen, m.past.routed.Mode, m.Routes[0].Model)
	m.warnIfMixed(mode)
	m.Emit(orchestrator.Event{Kind: orchestrator.KindMode, Name: string(chosen), Mode: mode, Text: m.system(mode)})
}

func (m *member) warnIfMixed(mode scoring.Mode) {
	if mode == scoring.Mixed {
		m.job.warnOnce("the mixed mode is unstable; spec or react is the safer choice")
	}
}

func (m *member) modeTools() []tools.Tool {
	status := tools.New(routerStatus, "Show your reasoning mode.", func(context.Context, struct{}) tools.Result {
		return tools.Result{Text: m.status()}
	})
	status.ReadOnly = true
	type input struct {
		Mode modeArgument `json:"mode" jsonschema:"spec (fix), react (build), weak, auto, or 0-100 from spec to react"`
	}
	set := tools.New(routerMode, "Change your reasoning mode.", func(_ context.Context, in input) tools.Result {
		chosen, err := scoring.ParseMode(string(in.Mode))
		if err != nil {
			return tools.Failf("%s: %v", routerMode, err)
		}
		m.override(chosen)
		return tools.Result{Text: m.status()}
	})
	return []tools.Tool{status, set}
}

func (m *member) status() string {
	c, model := m.Conversation, m.Routes[0].Model
	gate := "closed"
	if m.job.settings.Gated(model) {
		gate = "open"
	}
	override := cmp.Or(c.Override, string(m.task.Mode))
	if override == "" || override == string(scoring.Auto) {
		override = "none"
	}
	status := fmt.Sprintf("gate: %s for %s\nmode: %s\npersona: %s\nfirst tools: %s\noverride: %s", gate, model, c.Mode,
		cmp.Or(m.Prompts.Persona(m.describe(c.Mode)), "none"), cmp.Or(strings.Join(prompts.FirstTools(c.Mode), ", "), "all"), override)
	if c.Mode == scoring.Mixed {
		status += "\nwarning: the mixed mode is unstable"
	}
	return status
}

func constant(result tools.Result) func(context.Context, json.RawMessage) tools.Result {
	return func(context.Context, json.RawMessage) tools.Result { return result }
}
