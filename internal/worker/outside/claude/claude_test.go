package claude

import (
	"errors"
	"io"
	"strings"
	"testing"

	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

func converse(t *testing.T, output string) (string, error) {
	job := driver.Job{Tools: []string{"bash"}}
	return Driver{}.Converse(t.Context(), job, discard{io.Discard}, strings.NewReader(output), func(driver.Step) {})
}

func TestEndingsThatAreNoAnswer(t *testing.T) {
	for output, want := range map[string]orchestrator.Cause{
		`{"type":"result","subtype":"success","is_error":true,"result":"API Error: 500"}`: orchestrator.CauseRoute,
		`{"type":"result","subtype":"success","stop_reason":"refusal"}`:                   orchestrator.CauseFiltered,
		`{"type":"system","subtype":"init","tools":["mcp__dsr__bash","Bash"]}`:            orchestrator.CauseRoute,
		`{"type":"system","subtype":"api_retry","attempt":2,"error_status":401}`:          orchestrator.CauseRoute,
	} {
		_, err := converse(t, output)
		if failure, ok := errors.AsType[*orchestrator.Failure](err); !ok || failure.Cause != want {
			t.Errorf("%s: got %v, want the cause %s", output, err, want)
		}
	}
}

// FuzzOutput checks that nothing but a result is taken for an answer.
func FuzzOutput(f *testing.F) {
	f.Add(`{"type":"assistant","message":{"content":"text"}}` + "\nnoise\n" + `{"type":"result","result":"a"}`)
	f.Add(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1}}`)
	f.Fuzz(func(t *testing.T, output string) {
		_, err := converse(t, output)
		if err == nil && !strings.Contains(output, "result") && !strings.Contains(output, `\u`) {
			t.Errorf("%q was an answer", output)
		}
	})
}
