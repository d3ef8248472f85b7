package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"dsr/internal/fault"
	"dsr/internal/sandbox"
	"dsr/internal/taskfile"
)

const listTimeout = 15 * time.Minute

// List runs the command that lists a task file's items. It can't change the checkout, and
// has no network or secret, whatever the run's agents are allowed.
func (r *Runner) List(ctx context.Context, command string) (output taskfile.Output, err error) {
	allowed := SandboxOptions(r.opts.Config, r.opts.StateDir)
	box, err := sandbox.New(sandbox.Options{Off: allowed.Off, SecretEnv: allowed.SecretEnv, Hide: allowed.Hide})
	if err != nil {
		return output, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	cell, err := box.Open(sandbox.Area{Dir: r.opts.Dir, Root: r.settings.Project.Root, ReadOnly: true})
	if err != nil {
		return output, err
	}
	// A result holds only the ends of a long output, and mixes stderr into it.
	// The command is cut off just past the limit, so that it can't fill the disk.
	const file = "$TMPDIR/items"
	script := fmt.Sprintf("set -o pipefail; { :; %s\n} | head -c %d >\"%s\"", command, taskfile.MaxSize+1, file)
	result, err := cell.Run(ctx, sandbox.Command{Script: script, Timeout: listTimeout})
	if err != nil {
		return output, err
	}
	if result.TimedOut {
		return output, fault.Errorf("the command did not end within %v", listTimeout).
			WithHint("save its output first, and use {file: PATH}")
	}
	stdout, err := cell.Open(file)
	if err != nil {
		return output, err
	}
	defer stdout.Close()
	output = taskfile.Output{Stderr: r.Mask(result.Output), ExitCode: result.ExitCode}
	output.Stdout, err = io.ReadAll(io.LimitReader(stdout, taskfile.MaxSize+1))
	if len(output.Stdout) > taskfile.MaxSize {
		return output, fault.Errorf("the command printed more than the limit of %d MiB", taskfile.MaxSize>>20).
			WithHint("have it print fewer items, or fewer fields")
	}
	return output, err
}

// Mask hides the secrets of the environment and the checkout, for text that is read before a run starts.
func (r *Runner) Mask(text string) string { return r.opts.Config.Masker(r.opts.Dir).Mask(text) }
