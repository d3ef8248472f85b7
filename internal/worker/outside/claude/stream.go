package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

const lentPrefix = "mcp__" + driver.Server + "__"

// input is a line of Claude Code's stdin.
type input struct {
	Type      string      `json:"type"`
	RequestID string      `json:"request_id,omitempty"`
	Request   *initialize `json:"request,omitempty"`
	Message   *prompt     `json:"message,omitempty"`
	// Composed keeps the prompt from being read as a command.
	Composed bool `json:"client_composed,omitempty"`
}

type initialize struct {
	Subtype string            `json:"subtype"`
	System  string            `json:"appendSystemPrompt"`
	Aliases map[string]string `json:"toolAliases"`
}

type prompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// output is a line of its stdout.
type output struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Model         string
	Tools         []string

	Message struct {
		Content []struct{ Type, Text, Thinking string }
	}
	Event struct {
		Type    string
		Usage   usage
		Message struct{ Usage usage }
	}
	// Error is the kind of a failed request, such as "authentication_failed".
	Error       string
	ErrorStatus int `json:"error_status"`
	Attempt     int
	Limit       struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError        bool   `json:"is_error"`
	StopReason     string `json:"stop_reason"`
	StartupFailure string `json:"startup_failure_reason"`
	Result         string
	Errors         []string
}

type usage struct {
	Fresh   int `json:"input_tokens"`
	Cached  int `json:"cache_read_input_tokens"`
	Written int `json:"cache_creation_input_tokens"`
	Output  int `json:"output_tokens"`
}

// Converse implements [driver.Driver].
func (Driver) Converse(
	_ context.Context, job driver.Job, stdin io.WriteCloser, stdout io.Reader, report func(driver.Step),
) (string, error) {
	go send(job, stdin)
	s := stream{report: report}
	for line := range driver.Lines[output](stdout) {
		if line.Type == "result" {
			return line.Result, s.verdict(line)
		}
		if err := s.read(line); err != nil {
			return "", err
		}
	}
	return "", driver.ErrEnded
}

// send leaves a failure to write to the reader, which sees the program end.
func send(job driver.Job, stdin io.Writer) {
	// The model may call a tool by dsr's name for it, or out of habit by Claude Code's.
	aliases := map[string]string{}
	for _, name := range job.Tools {
		aliases[name] = lentPrefix + name
		aliases[strings.ToUpper(name[:1])+name[1:]] = lentPrefix + name
	}
	start := initialize{Subtype: "initialize", System: job.System + "\n\n" + note, Aliases: aliases}
	lines := json.NewEncoder(stdin)
	_ = lines.Encode(input{Type: "control_request", RequestID: "start", Request: &start})
	_ = lines.Encode(input{Type: "user", Message: &prompt{"user", job.Prompt}, Composed: true})
}

// stream is what the output so far says about how the prompt will end.
type stream struct {
	report func(driver.Step)
	limit  *driver.LimitError
	// lastError is the kind of the last request's failure.
	lastError string
}

func (s *stream) read(line output) error {
	switch line.Type {
	case "system":
		return s.readSystem(line)
	case "assistant":
		s.readReply(line)
	case "stream_event":
		s.count(line)
	case "rate_limit_event":
		s.limit = nil
		if line.Limit.Status == "rejected" {
			s.limit = &driver.LimitError{}
		}
		if s.limit != nil && line.Limit.ResetsAt > 0 {
			s.limit.Reset = time.Unix(line.Limit.ResetsAt, 0)
		}
	}
	return nil
}

func (s *stream) readSystem(line output) error {
	switch line.Subtype {
	case "init":
		for _, tool := range line.Tools {
			if !strings.HasPrefix(tool, lentPrefix) {
				return orchestrator.Failf(orchestrator.CauseRoute, "it kept its own tool %s, which dsr can't confine", tool)
			}
		}
		s.report(driver.Step{Session: line.SessionID, Model: line.Model})
	case "api_retry":
		// The first refusal may only mean that the login is due to be refreshed.
		if line.ErrorStatus == http.StatusUnauthorized && line.Attempt > 1 {
			return notSignedIn("HTTP 401")
		}
		reason := "no response"
		if line.ErrorStatus != 0 {
			reason = fmt.Sprint("HTTP ", line.ErrorStatus)
		}
		s.report(driver.Step{Notice: reason + "; trying again"})
	}
	return nil
}

func (s *stream) readReply(line output) {
	s.lastError = line.Error
	if line.Error != "" {
		return // the text is Claude Code's own, and the result repeats it
	}
	for _, block := range line.Message.Content {
		s.report(driver.Step{Text: block.Text, Reasoning: block.Thinking})
	}
}

// count takes the input from the start of a reply, and the output from its end.
func (s *stream) count(line output) {
	switch line.Event.Type {
	case "message_start":
		u := line.Event.Message.Usage
		s.report(driver.Step{Usage: &orchestrator.Usage{InputTokens: u.Fresh + u.Cached + u.Written, CachedTokens: u.Cached}})
	case "message_delta":
		s.report(driver.Step{Usage: &orchestrator.Usage{OutputTokens: line.Event.Usage.Output}})
	}
}

// verdict reads the result. Its subtype may say "success" of a failure.
func (s *stream) verdict(result output) error {
	reason := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.Subtype)
	switch {
	case result.StopReason == "refusal":
		return orchestrator.Failf(orchestrator.CauseFiltered, "the model would not answer: %s", reason)
	case !result.IsError:
		return nil
	case result.StartupFailure != "":
		return fmt.Errorf("%w: %s", driver.ErrEnded, reason)
	case s.limit != nil:
		return s.limit
	case s.lastError == "authentication_failed":
		return notSignedIn(reason)
	}
	return orchestrator.Failf(orchestrator.CauseRoute, "%s", reason)
}

func notSignedIn(reason string) error {
	return orchestrator.Failf(orchestrator.CauseRoute, "its login is missing or was refused: %s", reason).
		WithHint("sign in with: claude auth login")
}
