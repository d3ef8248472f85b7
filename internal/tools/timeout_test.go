package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsr/internal/sandbox"
)

// ageing lets time pass while a timeout is being set on it. That is the last
// chance, since a fake clock stands still while a real process is waited for.
type ageing struct {
	context.Context
	by time.Duration
}

func (c ageing) Deadline() (time.Time, bool) {
	time.Sleep(c.by)
	return c.Context.Deadline()
}

func TestACommandHasFiveMinutesByDefaultAndAnHourAtMost(t *testing.T) {
	box, err := sandbox.New(sandbox.Options{Off: true}) // A broker would stop the fake clock too.
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	cell, err := box.Open(sandbox.Area{Dir: t.TempDir()})
	must(t, err)
	a := (&agent{TB: t, cell: cell}).another()
	a.passes("bash", bashInput{Command: "true"}, "exit code 0") // The cell starts on the real clock.
	bash := a.tools[slices.IndexFunc(a.tools, func(t Tool) bool { return t.Name == "bash" })]

	const hang = "trap '' TERM; sleep 30"
	for _, c := range []struct {
		in    bashInput
		after time.Duration
		want  string
	}{
		{bashInput{Command: "true"}, 5*time.Minute - time.Second, "exit code 0"},
		{bashInput{Command: hang}, 5 * time.Minute, "timed out after 300 seconds"},
		{bashInput{Command: hang, Timeout: 1e9}, time.Hour, "timed out after 3600 seconds"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.in.Command = "exec >&- 2>&-; " + c.in.Command // Reading its output would stop the clock.
			arguments, _ := json.Marshal(c.in)
			if got := bash.Run(ageing{t.Context(), c.after}, arguments); !strings.Contains(got.Text, c.want) {
				t.Errorf("%s after %v: got %q, want %q", arguments, c.after, got.Text, c.want)
			}
		})
	}
}
