package codex

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"dsr/internal/worker/outside/driver"
)

func TestResetOfALimit(t *testing.T) {
	zone := time.FixedZone("east", 8*3600)
	now := time.Date(2027, 1, 4, 17, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"You've hit your usage limit. Upgrade, or try again at 7:00 PM.":     time.Date(2027, 1, 4, 19, 1, 0, 0, zone),
		"You've hit your usage limit. Try again at Aug 21st, 2027 12:05 AM.": time.Date(2027, 8, 21, 0, 6, 0, 0, zone),
		"You've hit your usage limit. Try again later.":                      {},
	} {
		limit, ok := errors.AsType[*driver.LimitError](explain(message, now))
		if !ok || !limit.Reset.Equal(want) {
			t.Errorf("%s: got %+v, want %v", message, limit, want)
		}
	}
}

func TestAnotherVersionIsGivenOnlyTheFeaturesThatItKnows(t *testing.T) {
	printed := map[string]string{
		"--version": "codex-cli 0.200.0", "exec": "--ignore-user-config --ignore-rules --disable <FEATURE>",
		"features": "shell_tool stable\nhooks stable\nplugins stable\napps stable\ngoals stable",
	}
	run := func(args ...string) (string, error) { return printed[args[0]], nil }
	var d Driver
	if err := d.Check(run); err != nil || !slices.Equal(d.disabled, strings.Fields(unsafeFeatures+" goals")) {
		t.Errorf("got %v, and %q", err, d.disabled)
	}
	printed["features"] = "hooks stable\nplugins stable\napps stable"
	if d.Check(run) == nil {
		t.Error("a version whose shell can't be switched off was taken")
	}
}

func TestLongInstructionsStayOutOfTheArguments(t *testing.T) {
	job := driver.Job{System: strings.Repeat("\"\n", 100<<10), Prompt: "the task"}
	args, _ := new(Driver).Command(job)
	_, prompt := split(job)
	if len(strings.Join(args, " ")) > 128<<10 || !strings.HasPrefix(prompt, job.System) {
		t.Errorf("the arguments have %d bytes, and the prompt %d", len(strings.Join(args, " ")), len(prompt))
	}
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

// FuzzOutput checks that nothing but the end of a turn is taken for an answer.
func FuzzOutput(f *testing.F) {
	f.Add(`{"type":"item.completed","item":{"type":"agent_message","text":"a"}}` + "\nnoise\n" +
		`{"type":"turn.completed"}`)
	f.Add(`{"type":"turn.failed","error":{"message":"usage limit; try again at 9:99"}}`)
	f.Fuzz(func(t *testing.T, output string) {
		_, err := new(Driver).Converse(t.Context(), driver.Job{}, discard{io.Discard}, strings.NewReader(output),
			func(driver.Step) {})
		if err == nil && !strings.Contains(output, "turn.completed") && !strings.Contains(output, `\u`) {
			t.Errorf("%q was an answer", output)
		}
	})
}
