package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"dsr/internal/sandbox"
	"dsr/internal/text"
	"dsr/orchestrator"
)

const (
	// The default and the longest timeout, in seconds.
	defaultTimeout, maxTimeout = 300, 3600
	// maxArgument is below the 128 KiB that Linux allows one argument of a program.
	maxArgument = 100 << 10
	// maxKept is how much of a long output is kept for the agent to search.
	maxKept = 4 << 20
)

type bashInput struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty"`
}

func (b *builtin) bash(ctx context.Context, in bashInput) Result {
	if strings.TrimSpace(in.Command) == "" {
		return Failf("bash: the command is empty")
	}
	script, err := b.startable(in.Command)
	if err != nil {
		return Failf("bash: %v", err)
	}
	seconds := min(cmp.Or(max(in.Timeout, 0), defaultTimeout), maxTimeout)
	timeout := max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
	var whole outputHead
	ran, err := b.cell.Run(ctx, sandbox.Command{Script: script, Timeout: timeout, Tee: &whole})

	result := Result{Failed: err != nil || ran.TimedOut || ran.ExitCode != 0 || ran.Blocked != "", Refusal: ran.Refusal()}
	if ran.NeedsRegistry {
		result.Refused = orchestrator.RefusedRegistry
	}
	result.Text = describeRun(ran, err, seconds)
	if ran.Cut {
		result.Whole = whole.String()
	}
	return result
}

// startable returns a command as it is or, if it is too long for that, one that reads it from a file.
func (b *builtin) startable(command string) (string, error) {
	if len(command) <= maxArgument {
		return command, nil
	}
	path := "$TMPDIR/command-" + rand.Text() + ".sh"
	return `. "` + path + `"`, b.cell.WriteFile(path, []byte(command))
}

func describeRun(ran sandbox.Result, err error, seconds float64) string {
	var lines []string
	note := func(format string, args ...any) { lines = append(lines, "bash: "+fmt.Sprintf(format, args...)) }
	if output := strings.TrimRight(text.Plain(ran.Output), "\n"); output != "" {
		lines = append(lines, output)
	}
	switch {
	case err != nil:
		note("%v", err)
	case ran.TimedOut:
		note("timed out after %g seconds and was killed; timeout may be up to %d", seconds, maxTimeout)
	case ran.ExitCode != 0:
		note("exit code %d", ran.ExitCode)
	case len(lines) == 0:
		note("exit code 0, no output")
	}
	if refusal := cmp.Or(ran.Blocked, ran.Hint); refusal != "" {
		note("%s", refusal)
	}
	if strings.Contains(ran.Blocked, "/index.lock") {
		note("git can only read here; use mv and rm, and to restore a file, git show HEAD:./FILE > FILE")
	}
	if strings.Contains(ran.Output, "apply_patch: command not found") {
		note("the patch was not applied; apply_patch works only as the whole of a command")
	}
	return strings.Join(lines, "\n")
}

// outputHead keeps the first maxKept bytes that are written to it.
type outputHead struct {
	kept []byte
	lost int64
}

func (h *outputHead) Write(p []byte) (int, error) {
	n := min(len(p), maxKept-len(h.kept))
	h.kept = append(h.kept, p[:n]...)
	h.lost += int64(len(p) - n)
	return len(p), nil
}

func (h *outputHead) String() string {
	if h.lost == 0 {
		return string(h.kept)
	}
	return fmt.Sprintf("%s\n[%d more bytes were not kept]\n", h.kept, h.lost)
}
