// Package acp drives any agent that speaks the Agent Client Protocol.
//
// Such an agent keeps its own tools, since the protocol has no way to take them
// away. dsr answers its requests for permission by the task's rights.
package acp

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

//go:embed note.txt
var note string

// authRequired is the protocol's error code for a missing login.
const authRequired = -32000

// Driver implements [driver.Driver].
type Driver struct {
	// ModelInCommand says that the program's arguments or variables name the model.
	ModelInCommand bool
}

// Traits implements [driver.Driver].
func (Driver) Traits() driver.Traits { return driver.Traits{OwnTools: true, Logins: 2} }

// Check implements [driver.Driver]. No flag of an unknown agent's is relied on.
func (Driver) Check(func(...string) (string, error)) error { return nil }

// Command implements [driver.Driver]. The variables are those that most agents read.
func (Driver) Command(job driver.Job) (args, env []string) {
	env = []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1"}
	if job.Home != "" {
		env = append(env, "HOME="+job.Home, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "XDG_STATE_HOME=", "XDG_CACHE_HOME=")
	}
	if job.RelayURL == "" {
		return nil, env
	}
	switch job.API {
	case "anthropic":
		env = append(env, relayEnv("ANTHROPIC", job.RelayURL, job)...)
	case "gemini":
		env = append(env, relayEnv("GEMINI", job.RelayURL, job)...)
		env = append(env, "GOOGLE_GEMINI_BASE_URL="+job.RelayURL)
	default:
		env = append(env, relayEnv("OPENAI", job.RelayURL+"/v1", job)...)
	}
	return nil, env
}

func relayEnv(vendor, url string, job driver.Job) []string {
	return []string{vendor + "_BASE_URL=" + url, vendor + "_API_KEY=" + job.Token, vendor + "_MODEL=" + job.Model}
}

// Converse implements [driver.Driver].
func (d Driver) Converse(
	ctx context.Context, job driver.Job, stdin io.WriteCloser, stdout io.Reader, report func(driver.Step),
) (string, error) {
	c := &client{job: job, report: report, calls: map[sdk.ToolCallId]*call{}}
	conn := sdk.NewConnection(c.handle, stdin, stdout)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	s := &session{conn: conn, job: job, report: report}
	if err := s.open(ctx); err != nil {
		return "", s.explain(err)
	}
	if err := s.configure(ctx, d.ModelInCommand || job.RelayURL != ""); err != nil {
		return "", s.explain(err)
	}
	report(driver.Step{Session: string(s.id)})
	s.awaitTools()

	c.begin()
	request := sdk.PromptRequest{SessionId: s.id, Prompt: []sdk.ContentBlock{sdk.TextBlock(promptOf(job))}}
	end, err := sdk.SendRequest[sdk.PromptResponse](conn, ctx, sdk.AgentMethodSessionPrompt, request)
	if err != nil {
		return "", s.explain(err)
	}
	answer := c.flush()
	report(driver.Step{Usage: usageOf(end.Usage)})
	return answer, verdict(end.StopReason)
}

// promptOf opens a new session with the instructions, since few agents take a system prompt.
func promptOf(job driver.Job) string {
	switch {
	case job.Session == "":
		return job.System + "\n\n" + note + "\n" + job.Prompt
	case strings.HasPrefix(strings.TrimSpace(job.Prompt), "/"): // it would be taken for a command
		return "Message: " + job.Prompt
	}
	return job.Prompt
}

func usageOf(u *sdk.Usage) *orchestrator.Usage {
	if u == nil {
		return nil
	}
	used := orchestrator.Usage{OutputTokens: int(u.OutputTokens)}
	// Agents differ on whether input includes what was cached, but not on the total.
	used.InputTokens = int(max(u.InputTokens, u.TotalTokens-u.OutputTokens))
	if u.CachedReadTokens != nil {
		used.CachedTokens = min(int(*u.CachedReadTokens), used.InputTokens)
	}
	return &used
}

// verdict takes only the one good ending for an answer.
func verdict(reason sdk.StopReason) error {
	switch reason {
	case sdk.StopReasonEndTurn:
		return nil
	case sdk.StopReasonRefusal:
		return orchestrator.Failf(orchestrator.CauseFiltered, "the model would not answer")
	case sdk.StopReasonMaxTurnRequests:
		return orchestrator.Failf(orchestrator.CauseTurns, "no answer within its own limit of turns")
	}
	return orchestrator.Failf(orchestrator.CauseStuck, "it stopped before its answer: %s", reason)
}

// explain gives the cause of a request that failed.
func (s *session) explain(err error) error {
	if _, known := errors.AsType[*orchestrator.Failure](err); known {
		return err
	}
	select {
	case <-s.conn.Done():
		return driver.ErrEnded
	default:
	}
	refused, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return fmt.Errorf("%w: %w", driver.ErrEnded, err)
	}
	reason := strings.TrimSpace(refused.Message + " " + string(refused.Data))
	switch {
	case refused.Code == authRequired:
		return orchestrator.Failf(orchestrator.CauseRoute, "its login is missing or was refused: %s", reason).
			WithHint("run the agent by itself and sign in; list the folder that keeps its login under stateDirs")
	case s.id == "":
		return fmt.Errorf("%w: %s", driver.ErrEnded, reason)
	}
	return orchestrator.Failf(orchestrator.CauseRoute, "%s", reason)
}
