package acp

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
	"dsr/tiers"
)

const options = `"configOptions": [
	{"id": "m", "name": "", "type": "select", "category": "model", "currentValue": "maker/small",
		"options": [{"name": "", "value": "maker/small"}, {"name": "", "value": "maker/large"}]},
	{"id": "e", "name": "", "type": "select", "category": "thought_level", "currentValue": "low",
		"options": [{"name": "", "value": "low"}, {"name": "", "value": "high"}]}]`

// fakeAgent offers models and efforts, asks leave for each of its kinds of call, and then stops.
type fakeAgent struct {
	kinds      []string
	stopReason string
	signedOut  bool

	conn         *sdk.Connection
	set, granted []string
}

func (a *fakeAgent) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	switch method {
	case sdk.AgentMethodInitialize:
		return json.RawMessage(`{"protocolVersion": 1}`), nil
	case sdk.AgentMethodSessionNew:
		if a.signedOut {
			return nil, sdk.NewAuthRequired(nil)
		}
		return json.RawMessage(`{"sessionId": "one", ` + options + `}`), nil
	case sdk.AgentMethodSessionSetConfigOption:
		var request struct{ Value string }
		_ = json.Unmarshal(params, &request)
		a.set = append(a.set, request.Value)
		return json.RawMessage(`{` + options + `}`), nil
	}
	for _, kind := range a.kinds {
		request := json.RawMessage(`{"sessionId": "one", "toolCall": {"toolCallId": "1", "kind": "` + kind + `"}, "options": [
			{"optionId": "always", "name": "", "kind": "allow_always"},
			{"optionId": "yes", "name": "", "kind": "allow_once"}, {"optionId": "no", "name": "", "kind": "reject_once"}]}`)
		answer, _ := sdk.SendRequest[json.RawMessage](a.conn, ctx, sdk.ClientMethodSessionRequestPermission, request)
		if strings.Contains(string(answer), `"yes"`) {
			a.granted = append(a.granted, kind)
		}
	}
	return json.RawMessage(`{"stopReason": "` + a.stopReason + `"}`), nil
}

func (a *fakeAgent) converse(t *testing.T, job driver.Job) error {
	fromClient, toAgent := io.Pipe()
	fromAgent, toClient := io.Pipe()
	defer toAgent.Close()
	defer toClient.Close()
	a.conn = sdk.NewConnection(a.handle, toClient, fromClient)
	a.conn.SetLogger(slog.New(slog.DiscardHandler))
	_, err := Driver{}.Converse(t.Context(), job, toAgent, fromAgent, func(driver.Step) {})
	return err
}

func TestModelAndNearestEffortAreSet(t *testing.T) {
	agent := &fakeAgent{stopReason: "end_turn"}
	err := agent.converse(t, driver.Job{Model: "large", Effort: tiers.Max})
	if want := []string{"maker/large", "high"}; err != nil || !slices.Equal(agent.set, want) {
		t.Errorf("got %v and %q, want %q", err, agent.set, want)
	}
}

func TestPermissionsFollowTheTasksTools(t *testing.T) {
	kinds := strings.Fields("read search edit delete execute fetch think")
	for tools, want := range map[string]string{
		"read grep":             "read search think",
		"apply_patch bash glob": "search edit delete execute think",
	} {
		agent := &fakeAgent{kinds: kinds, stopReason: "end_turn"}
		err := agent.converse(t, driver.Job{Tools: strings.Fields(tools)})
		if got := strings.Join(agent.granted, " "); err != nil || got != want {
			t.Errorf("with %s: got %v and %q, want %q", tools, err, got, want)
		}
	}
}

func TestOnlyTheEndOfATurnIsAnAnswer(t *testing.T) {
	for agent, want := range map[*fakeAgent]orchestrator.Cause{
		{stopReason: "refusal"}:           orchestrator.CauseFiltered,
		{stopReason: "max_turn_requests"}: orchestrator.CauseTurns,
		{stopReason: "max_tokens"}:        orchestrator.CauseStuck,
		{stopReason: "something_new"}:     orchestrator.CauseStuck,
		{signedOut: true}:                 orchestrator.CauseRoute,
	} {
		err := agent.converse(t, driver.Job{})
		if err == nil || orchestrator.AsFailure(err).Cause != want {
			t.Errorf("%q: got %v, want the cause %s", agent.stopReason, err, want)
		}
	}
}

func FuzzUpdates(f *testing.F) {
	f.Add(`{"sessionUpdate": "tool_call", "toolCallId": "1", "title": "t", "status": "completed", "rawInput": [1]}`)
	f.Add(`{"sessionUpdate": "tool_call_update", "toolCallId": "unannounced", "status": "failed", "content": null}`)
	f.Fuzz(func(t *testing.T, update string) {
		report := func(step driver.Step) {
			if step.Own != nil && (!json.Valid([]byte(step.Own.Arguments)) || step.Own.Name == "") {
				t.Errorf("got the call %+v", step.Own)
			}
		}
		c := &client{live: true, report: report, calls: map[sdk.ToolCallId]*call{}}
		params := json.RawMessage(`{"sessionId": "one", "update": ` + update + `}`)
		_, _ = c.handle(t.Context(), sdk.ClientMethodSessionUpdate, params)
	})
}
