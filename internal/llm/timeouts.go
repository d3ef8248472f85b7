package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// longSilence is a wait for output that the user is told of, and that is not
// worth sitting through twice when there is a fallback.
const longSilence = time.Minute

// timeouts cancels a request that has gone too long without a byte, or without
// output from the model.
type timeouts struct {
	opts                 *Options
	idle, output, notice *time.Timer

	// mu keeps a notice from outliving its request.
	mu      sync.Mutex
	stopped bool
}

func startTimeouts(opts *Options, cancel context.CancelCauseFunc, notify func(string)) *timeouts {
	giveUp := func(limit time.Duration, complaint string) *time.Timer {
		return time.AfterFunc(limit, func() {
			f := errorf(transient, "%s for %v", complaint, limit)
			f.timeout = limit
			cancel(f)
		})
	}
	t := &timeouts{
		opts:   opts,
		idle:   giveUp(opts.IdleTimeout, "nothing came from the server"),
		output: giveUp(opts.OutputTimeout, "no output came from the model"),
	}
	t.notice = time.AfterFunc(longSilence, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.stopped {
			notify(fmt.Sprintf("no output for %v; still waiting", longSilence))
		}
	})
	return t
}

func (t *timeouts) sawBytes() { t.idle.Reset(t.opts.IdleTimeout) }

func (t *timeouts) sawOutput() {
	t.output.Reset(t.opts.OutputTimeout)
	t.notice.Reset(longSilence)
}

// allow gives the response so long to end.
func (t *timeouts) allow(grace time.Duration) { t.output.Reset(min(grace, t.opts.OutputTimeout)) }

func (t *timeouts) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.idle.Stop()
	t.output.Stop()
	t.notice.Stop()
}

// orTimeout returns the timeout that caused f, if one did, and otherwise f.
func orTimeout(ctx context.Context, f *requestError) *requestError {
	if timeout, ok := errors.AsType[*requestError](context.Cause(ctx)); ok && f.status == 0 {
		timeout.free = f.free
		return timeout
	}
	return f
}

// watchedReader tells the timers of every byte, comments included.
type watchedReader struct {
	io.Reader
	timers *timeouts
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.timers.sawBytes()
	}
	return n, err
}
