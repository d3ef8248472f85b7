package codex

import (
	"context"
	"io"
	"strings"
	"time"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

// output is a line of Codex's stdout.
type output struct {
	Type     string
	ThreadID string `json:"thread_id"`
	Message  string
	Error    struct{ Message string }
	Item     struct{ Type, Text string }
	Usage    struct {
		Input  int `json:"input_tokens"`
		Cached int `json:"cached_input_tokens"`
		Output int `json:"output_tokens"`
	}
}

// Converse implements [driver.Driver].
func (*Driver) Converse(
	_ context.Context, job driver.Job, stdin io.WriteCloser, stdout io.Reader, report func(driver.Step),
) (string, error) {
	go func() {
		_, prompt := split(job)
		_, _ = io.WriteString(stdin, prompt) // the reader sees the program end
		_ = stdin.Close()
	}()
	var answer string
	for line := range driver.Lines[output](stdout) {
		switch line.Type {
		case "thread.started":
			report(driver.Step{Session: line.ThreadID})
		case "item.started", "item.completed":
			switch line.Item.Type {
			case "agent_message":
				answer = line.Item.Text
				report(driver.Step{Text: answer})
			case "reasoning":
				report(driver.Step{Reasoning: line.Item.Text})
			case "mcp_tool_call":
				answer = ""
			case "command_execution", "file_change":
				return "", orchestrator.Failf(orchestrator.CauseRoute, "it kept tools of its own, which dsr can't confine")
			}
		case "error":
			report(driver.Step{Notice: line.Message})
		case "turn.completed":
			u := line.Usage
			used := orchestrator.Usage{InputTokens: u.Input, CachedTokens: u.Cached, OutputTokens: u.Output}
			report(driver.Step{Usage: &used, Total: true})
			return answer, nil
		case "turn.failed":
			return "", explain(line.Error.Message, time.Now())
		}
	}
	return "", driver.ErrEnded
}

// explain reads why a turn failed. Codex gives nothing but this sentence.
func explain(message string, now time.Time) error {
	lower := strings.ToLower(message)
	failure := orchestrator.Failf(orchestrator.CauseRoute, "%s", message)
	switch {
	case strings.Contains(lower, "usage limit"):
		_, when, _ := strings.Cut(message, "ry again at ")
		return &driver.LimitError{Reset: resetTime(when, now)}
	case strings.Contains(lower, "401 unauthorized"), strings.Contains(lower, "sign in again"):
		failure.Message = "its login is missing or was refused: " + message
		return failure.WithHint("sign in with: codex login")
	}
	return failure
}

// resetTime reads "7:00 PM." or "Jan 5th, 2027 7:00 PM.", in local time. It
// returns the end of that minute, or zero for any other text.
func resetTime(text string, now time.Time) time.Time {
	text = strings.NewReplacer("st,", ",", "nd,", ",", "rd,", ",", "th,", ",", ".", "").Replace(text)
	for _, whole := range []string{text, now.Format("Jan 2, 2006 ") + text} {
		at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", whole, now.Location())
		if err == nil {
			return at.Add(time.Minute)
		}
	}
	return time.Time{}
}
