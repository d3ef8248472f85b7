package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Command is a shell script to run in a cell.
type Command struct {
	Script  string
	Env     []string      // NAME=value
	Timeout time.Duration // zero leaves it to the context
	Network bool          // for setup, which fetches dependencies
}

// A Result is how a command ended.
type Result struct {
	Output   string // stdout and stderr; if long, the head, the tail and the size left out
	ExitCode int    // 128 plus the number of a signal that killed it
	TimedOut bool
	Blocked  string // what the sandbox evidently refused, and the flag that opens it
}

// A launch is a command as a host starts it.
type launch struct {
	argv, env []string
	dir       string
	rules     rules
	network   bool
	output    int // descriptor for stdout and stderr
}

// Run returns when the command's shell exits. What it left in the background
// goes on until the cell closes, but a timeout or a cancel ends all that it
// started. The error is nil unless it could not start or ctx ended.
func (c *Cell) Run(ctx context.Context, cmd Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	proc, out, err := c.launch(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("can't start the command: %w", err)
	}
	limit := ctx
	if cmd.Timeout > 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, cmd.Timeout)
		defer cancel()
	}
	killed := make(chan struct{})
	stop := context.AfterFunc(limit, func() {
		proc.kill()
		close(killed)
	})
	status := proc.wait()
	cut := !stop()
	if cut {
		<-killed
	}

	result := Result{Output: out.finish(), ExitCode: exitCode(status), TimedOut: cut && ctx.Err() == nil}
	lingers := proc.lingers()
	undone, err := c.guard.undo()
	if lingers {
		c.lingering.Add(1)
	} else {
		c.guard.leave(1)
	}
	switch {
	case len(undone) > 0:
		for _, u := range undone {
			result.Blocked += u.String() + "; "
		}
		result.Blocked += "to allow it, run dsr " + c.layout().opener(c.guard.owner(undone[0].path))
	case c.sandbox.opts.Off:
	case result.ExitCode != 0, hidesRefusal(cmd.Script, result.Output):
		result.Blocked = c.diagnose(result.Output, cmd.Network)
	}
	if cut && ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, err
}

func (c *Cell) launch(cmd Command) (*process, *capture, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return nil, nil, errClosed
	}
	if slices.ContainsFunc(append([]string{cmd.Script}, cmd.Env...), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, nil, errors.New("it holds a NUL byte")
	}
	if cmd.Network {
		c.fetches.Store(true)
	}
	if err := c.start(); err != nil {
		return nil, nil, err
	}
	opts, common, temp := c.sandbox.opts, c.sandbox.shared(), *c.temp.Load()
	if cmd.Network && !opts.Off {
		common.caches.create(true)
	}
	out, pipe, err := newCapture()
	if err != nil {
		return nil, nil, err
	}
	defer closeFD(pipe)
	network := cmd.Network || opts.AllowNetwork
	c.guard.enter(cmd.Script)
	proc, err := c.jail.start(launch{
		argv:    []string{common.shell, "-c", cmd.Script},
		env:     lastOfEach(slices.Concat(common.env, common.caches.env, c.env, []string{"PWD=" + c.dir, "TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}, cmd.Env)),
		dir:     c.dir,
		rules:   c.rules(network),
		network: network,
		output:  pipe,
	})
	if err != nil {
		c.guard.leave(1)
	}
	return proc, out, err
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// reap waits for a child to end.
func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != syscall.EINTR {
			if err != nil {
				return syscall.WaitStatus(syscall.SIGKILL) // an unknown end is no success
			}
			return status
		}
	}
}
