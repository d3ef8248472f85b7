package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Command is a shell script to run in a cell.
type Command struct {
	Script  string
	Purpose string        // what sets it apart from other runs of the script, for a person
	Env     []string      // NAME=value
	Timeout time.Duration // zero leaves it to the context
	Tee     io.Writer     // if set, it gets all the output until the shell exits

	// Network gives the whole network, and the right to add to the user's own stores of packages.
	Network bool
	// Survey gives the whole network too, but with empty caches, so that [Result.Hosts] names all that it needs.
	Survey bool
	// Registries and Hosts open the package registries and more hosts, beside what the options open.
	Registries bool
	Hosts      []string

	streams streams
}

// A Result is how a command ended.
type Result struct {
	Output   string // stdout and stderr; if long, the head, the tail and the size left out
	Cut      bool   // some of the output was left out
	ExitCode int    // 128 plus the number of a signal that killed it
	TimedOut bool
	Took     time.Duration

	// Blocked is a refusal that dsr saw or confirmed, and the flag that opens it.
	Blocked string
	// Hint is set in place of Blocked where a refusal may be the cause, but only the output's words suggest it.
	Hint string
	// NeedsRegistry says that the refusal was of a package registry or store.
	NeedsRegistry bool
	// Hosts and RefusedHosts hold each HOST:PORT that the command asked the proxy for.
	Hosts, RefusedHosts []string
}

// Refusal returns what the sandbox is known to have refused, even if the command did without it.
func (r Result) Refusal() string {
	if r.Blocked == "" && len(r.RefusedHosts) > 0 {
		return r.Hint
	}
	return r.Blocked
}

// A launch is a command as a host starts it.
type launch struct {
	argv, env []string
	dir       string
	rules     rules
	network   bool     // the whole network
	gateway   *gateway // nil unless it has the network by host
	output    int      // descriptor for stdout and stderr
	streams   streams
}

// A running is a command that has started.
type running struct {
	process *process
	output  *capture
	gateway *gateway
	network bool
}

// Run returns when the command's shell exits. What it left in the background
// goes on until the cell closes, but a timeout or a cancel ends all that it
// started. The error is nil unless it could not start or ctx ended.
func (c *Cell) Run(ctx context.Context, cmd Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	noteCache := c.watchCache(cmd)
	defer noteCache()
	r, err := c.launch(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("can't start the command: %w", err)
	}
	began := time.Now()
	status, killed := r.wait(ctx, cmd.Timeout)
	result := Result{Output: r.output.finish(), ExitCode: exitCode(status), TimedOut: killed && ctx.Err() == nil}
	result.Cut, result.Took = r.output.clip.cut(), time.Since(began)
	r.gateway.report(&result)

	lingers := r.process.lingers()
	undone, err := c.guard.undo()
	c.finish(r, lingers)
	if len(undone) > 0 {
		for _, u := range undone {
			result.Blocked += u.String() + "; "
		}
		result.Blocked += "to allow it, run dsr " + allowWrite(c.guard.owner(undone[0].path))
	} else if !c.sandbox.opts.Off {
		c.diagnose(r, cmd.Script, &result)
	}
	if killed && ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, err
}

// wait waits for the shell, and kills all that it started if ctx ends or the time runs out first.
func (r running) wait(ctx context.Context, timeout time.Duration) (status syscall.WaitStatus, killed bool) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		r.process.kill()
		close(done)
	})
	status = r.process.wait()
	if stop() {
		return status, false
	}
	<-done
	return status, true
}

// finish gives up what a command held, but for what its background processes still need.
func (c *Cell) finish(r running, lingers bool) {
	if lingers {
		c.lingering.Add(1)
	} else {
		c.guard.leave(1)
	}
	if lingers && r.gateway != nil && !r.gateway.own {
		context.AfterFunc(c.jail.open, r.gateway.close)
	} else {
		r.gateway.close()
	}
	if r.network {
		c.sandbox.stores.outdate()
	}
}

func (c *Cell) launch(cmd Command) (running, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return running{}, errClosed
	}
	if strings.Contains(cmd.Script+strings.Join(cmd.Env, ""), "\x00") {
		return running{}, errors.New("it holds a NUL byte")
	}
	if cmd.Network {
		c.fetches.Store(true)
	}
	if err := c.start(); err != nil {
		return running{}, err
	}
	gateway, err := c.openGateway(cmd)
	if err != nil {
		return running{}, err
	}
	r, err := c.spawn(cmd, gateway)
	if err != nil {
		gateway.close()
	}
	return r, err
}

func (c *Cell) spawn(cmd Command, gateway *gateway) (running, error) {
	opts, common, temp := c.sandbox.opts, c.sandbox.shared(), *c.temp.Load()
	if cmd.Network && !opts.Off {
		common.caches.create(true)
	}
	folders := []string{"PWD=" + c.dir, "TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}
	l := launch{
		argv:    []string{common.shell, "-c", cmd.Script},
		env:     slices.Concat(common.env, c.caches().env, c.env, folders),
		dir:     c.dir,
		rules:   c.withCheckout(c.rules(cmd.Network || opts.AllowNetwork), cmd.Script),
		network: cmd.Network || cmd.Survey || opts.AllowNetwork,
		gateway: gateway,
		streams: cmd.streams,
	}
	if err := c.useStores(&l, cmd); err != nil {
		return running{}, err
	}
	l.env = lastOfEach(append(gateway.direct(l.env), cmd.Env...))

	r := running{gateway: gateway, network: l.network}
	var err error
	r.output, l.output, err = newCapture(cmd.Tee)
	if err != nil {
		return running{}, err
	}
	defer closeFD(l.output)
	c.guard.enter(cmd.Script)
	r.process, err = c.jail.start(l)
	if err != nil {
		c.guard.leave(1)
	}
	return r, err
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
