package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	// askingMode is the usual name of the mode in which an agent asks before it acts.
	askingMode = "default"
	// listGrace is how long an agent may take to ask for dsr's tools. One that asks only when prompted takes it all.
	listGrace = 5 * time.Second
)

// session is an agent's session, from the client's side.
type session struct {
	conn   *sdk.Connection
	job    driver.Job
	report func(driver.Step)

	id      sdk.SessionId // empty until it is open
	borrows bool          // it was told of dsr's tools
	modes   *sdk.SessionModeState
	options []sdk.SessionConfigOption
}

// open starts the job's session, or loads it.
func (s *session) open(ctx context.Context) error {
	hello := sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber}
	agent, err := sdk.SendRequest[sdk.InitializeResponse](s.conn, ctx, sdk.AgentMethodInitialize, hello)
	if err != nil {
		return err
	}
	if agent.ProtocolVersion != hello.ProtocolVersion {
		return orchestrator.Failf(orchestrator.CauseRoute, "it speaks version %d of ACP, and dsr version %d",
			agent.ProtocolVersion, hello.ProtocolVersion)
	}
	servers := s.servers(agent.AgentCapabilities)
	if s.job.Session == "" {
		request := sdk.NewSessionRequest{Cwd: s.job.Dir, McpServers: servers}
		opened, err := sdk.SendRequest[sdk.NewSessionResponse](s.conn, ctx, sdk.AgentMethodSessionNew, request)
		s.id, s.modes, s.options = opened.SessionId, opened.Modes, opened.ConfigOptions
		return err
	}
	if !agent.AgentCapabilities.LoadSession {
		return errors.New("it can't load a session")
	}
	request := sdk.LoadSessionRequest{SessionId: sdk.SessionId(s.job.Session), Cwd: s.job.Dir, McpServers: servers}
	loaded, err := sdk.SendRequest[sdk.LoadSessionResponse](s.conn, ctx, sdk.AgentMethodSessionLoad, request)
	if err != nil {
		return err
	}
	s.id, s.modes, s.options = request.SessionId, loaded.Modes, loaded.ConfigOptions
	return nil
}

func (s *session) servers(can sdk.AgentCapabilities) []sdk.McpServer {
	if len(s.job.Tools) == 0 {
		return []sdk.McpServer{}
	}
	if !can.McpCapabilities.Http {
		s.report(driver.Step{Notice: "it can't use MCP over HTTP, so it has none of dsr's tools, such as give_up"})
		return []sdk.McpServer{}
	}
	s.borrows = true
	return []sdk.McpServer{{Http: &sdk.McpServerHttpInline{
		Type: "http", Name: driver.Server, Url: s.job.ToolsURL,
		Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + s.job.Token}},
	}}}
}

// awaitTools holds the prompt back, since an agent may connect to a server after it has opened the session.
func (s *session) awaitTools() {
	if !s.borrows {
		return
	}
	select {
	case <-s.job.Listed:
	case <-s.conn.Done():
	case <-time.After(listGrace):
	}
}

// configure sets the mode, the model and the effort, as far as the agent offers them.
func (s *session) configure(ctx context.Context, hasModel bool) error {
	asks := func(mode sdk.SessionMode) bool { return mode.Id == askingMode }
	if s.modes != nil && s.modes.CurrentModeId != askingMode && slices.ContainsFunc(s.modes.AvailableModes, asks) {
		request := sdk.SetSessionModeRequest{SessionId: s.id, ModeId: askingMode}
		if err := s.conn.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetMode, request); err != nil {
			return err
		}
	}
	if err := s.setModel(ctx, hasModel); err != nil {
		return err
	}
	return s.setEffort(ctx)
}

// setModel fails rather than let another model answer under this one's name.
func (s *session) setModel(ctx context.Context, hasModel bool) error {
	model := s.job.Model
	if model == "" {
		return nil
	}
	id, choices := s.option(sdk.SessionConfigOptionCategoryModel)
	var names []string
	for _, choice := range choices {
		if string(choice.Value) == model || strings.HasSuffix(string(choice.Value), "/"+model) {
			return s.set(ctx, id, choice.Value)
		}
		names = append(names, string(choice.Value))
	}
	if hasModel {
		return nil
	}
	failure := orchestrator.Failf(orchestrator.CauseRoute, "it does not offer the model %s", model)
	if len(names) > 0 {
		return failure.WithHint("it offers %s", strings.Join(names[:min(len(names), 20)], ", "))
	}
	return failure.WithHint("if it takes a model as an argument, put ${DSR_AGENT_MODEL} in the provider's args")
}

func (s *session) setEffort(ctx context.Context) error {
	asked := s.job.Effort
	if asked == "" {
		return nil
	}
	id, choices := s.option(sdk.SessionConfigOptionCategoryThoughtLevel)
	var offered []tiers.Effort
	for _, choice := range choices {
		effort, _ := tiers.ParseEffort(string(choice.Value)) // one that dsr doesn't know is never the nearest
		offered = append(offered, effort)
	}
	used := asked.Nearest(offered)
	s.report(driver.Step{Effort: &used})
	if used == "" {
		return nil
	}
	return s.set(ctx, id, choices[slices.Index(offered, used)].Value)
}

type choices = []sdk.SessionConfigSelectOption

// option returns the agent's setting of a category, with its choices.
func (s *session) option(category sdk.SessionConfigOptionCategory) (sdk.SessionConfigId, choices) {
	for _, option := range s.options {
		o := option.Select
		if o == nil || o.Category == nil || *o.Category != category {
			continue
		}
		var all choices
		if o.Options.Ungrouped != nil {
			all = *o.Options.Ungrouped
		}
		if o.Options.Grouped != nil {
			for _, group := range *o.Options.Grouped {
				all = append(all, group.Options...)
			}
		}
		return o.Id, all
	}
	return "", nil
}

func (s *session) set(ctx context.Context, id sdk.SessionConfigId, value sdk.SessionConfigValueId) error {
	request := sdk.SetSessionConfigOptionRequest{
		ValueId: &sdk.SetSessionConfigOptionValueId{SessionId: s.id, ConfigId: id, Value: value},
	}
	now, err := sdk.SendRequest[sdk.SetSessionConfigOptionResponse](
		s.conn, ctx, sdk.AgentMethodSessionSetConfigOption, request)
	if err != nil {
		return fmt.Errorf("set %s to %s: %w", id, value, err)
	}
	s.options = now.ConfigOptions // the efforts on offer depend on the model
	return nil
}
