package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"dsr/internal/sandbox"
	"dsr/internal/text"
)

// The default and the longest timeout, in seconds.
const defaultTimeout, maxTimeout = 300, 3600

type bashInput struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty"`
}

func (b *builtin) bash(ctx context.Context, in bashInput) Result {
	if strings.TrimSpace(in.Command) == "" {
		return Failf("bash: the command is empty")
	}
	seconds := min(cmp.Or(max(in.Timeout, 0), defaultTimeout), maxTimeout)
	ran, err := b.cell.Run(ctx, sandbox.Command{Script: in.Command, Timeout: max(time.Duration(seconds*float64(time.Second)), time.Millisecond)})
	var lines []string
	if output := strings.TrimRight(text.Plain(ran.Output), "\n"); output != "" {
		lines = append(lines, output)
	}
	if strings.Contains(ran.Output, " bytes left out]\n") {
		lines = append(lines, "bash: for the rest, send the output to a file in $TMPDIR and search that")
	}
	switch {
	case err != nil:
		lines = append(lines, "bash: "+err.Error())
	case ran.TimedOut:
		lines = append(lines, fmt.Sprintf("bash: timed out after %g seconds and was killed; timeout may be up to %d", seconds, maxTimeout))
	case ran.ExitCode != 0:
		lines = append(lines, fmt.Sprint("bash: exit code ", ran.ExitCode))
	case len(lines) == 0:
		lines = append(lines, "bash: exit code 0, no output")
	}
	if refusal := cmp.Or(ran.Blocked, ran.Hint); refusal != "" {
		lines = append(lines, "bash: "+refusal)
	}
	if strings.Contains(ran.Blocked, "/index.lock") {
		lines = append(lines, "bash: git can only read here; use mv and rm, and to restore a file, git show HEAD:./FILE > FILE")
	}
	failed := err != nil || ran.TimedOut || ran.ExitCode != 0 || ran.Blocked != ""
	return Result{Text: strings.Join(lines, "\n"), Failed: failed, Refusal: ran.Refusal()}
}
