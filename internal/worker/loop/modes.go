package loop

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dsr/internal/profile"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

func (s *session) startingMode() scoring.Mode { return s.profile.Mode(s.profile.Task.Mode, s.model()) }

// override puts the agent in another mode for the rest of its conversation.
func (s *session) override(chosen scoring.Mode) {
	mode := s.profile.Mode(chosen, s.model())
	s.warnIfMixed(mode)
	s.record(orchestrator.Event{
		Kind: orchestrator.KindMode, Name: string(chosen), Mode: mode, Text: s.system(mode),
	})
}

func (s *session) warnIfMixed(mode scoring.Mode) {
	if mode == scoring.Mixed {
		s.worker.WarnOnce("the mixed mode is unstable; spec or react is the safer choice")
	}
}

func (s *session) modeTools() []tools.Tool {
	show := func(context.Context, struct{}) tools.Result { return tools.Result{Text: s.status()} }
	status := tools.New(toolname.RouterStatus, "Show your reasoning mode.", show)
	status.ReadOnly = true
	type input struct {
		Mode profile.ModeArgument `json:"mode" jsonschema:"spec (fix), react (build), weak, auto, or 0 (spec) to 100"`
	}
	change := func(_ context.Context, in input) tools.Result {
		chosen, err := scoring.ParseMode(string(in.Mode))
		if err != nil {
			return tools.Failf("%s: %v", toolname.RouterMode, err)
		}
		s.override(chosen)
		return tools.Result{Text: s.status()}
	}
	return []tools.Tool{status, tools.New(toolname.RouterMode, "Change your reasoning mode.", change)}
}

func (s *session) status() string {
	mode, model := s.agent.Conversation.Mode, s.model()
	gate := "closed"
	if s.profile.Settings.Config.GetsMode(model) {
		gate = "open"
	}
	override := cmp.Or(s.agent.Conversation.Override, string(s.profile.Task.Mode))
	if override == "" || override == string(scoring.Auto) {
		override = "none"
	}
	persona := cmp.Or(s.agent.Prompts.Persona(s.profile.Describe(mode, model)), "none")
	firstTools := cmp.Or(strings.Join(prompts.FirstTools(mode), ", "), "all")
	status := fmt.Sprintf("gate: %s for %s\nmode: %s\npersona: %s\nfirst tools: %s\noverride: %s",
		gate, model, mode, persona, firstTools, override)
	if mode == scoring.Mixed {
		status += "\nwarning: the mixed mode is unstable"
	}
	return status
}
