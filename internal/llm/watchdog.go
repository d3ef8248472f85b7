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

// watchdog cancels a request that has gone too long without a byte, or without
// output from the model.
type watchdog struct {
	opts               *Options
	idle, output, hush *time.Timer

	// mu keeps a notice from outliving its request.
	mu      sync.Mutex
	stopped bool
}

func newWatchdog(opts *Options, cancel context.CancelCauseFunc, notify func(string)) *watchdog {
	giveUp := func(limit time.Duration, complaint string) *time.Timer {
		return time.AfterFunc(limit, func() {
			cancel(&requestError{kind: transient, text: fmt.Sprintf("%s for %v", complaint, limit), stalledFor: limit})
		})
	}
	w := &watchdog{
		opts:   opts,
		idle:   giveUp(opts.IdleTimeout, "nothing came from the server"),
		output: giveUp(opts.OutputTimeout, "no output came from the model"),
	}
	w.hush = time.AfterFunc(longSilence, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.stopped {
			notify(fmt.Sprintf("no output for %v; still waiting", longSilence))
		}
	})
	return w
}

func (w *watchdog) sawBytes() { w.idle.Reset(w.opts.IdleTimeout) }

func (w *watchdog) sawOutput() {
	w.output.Reset(w.opts.OutputTimeout)
	w.hush.Reset(longSilence)
}

// allow gives the response so long to end.
func (w *watchdog) allow(grace time.Duration) { w.output.Reset(min(grace, w.opts.OutputTimeout)) }

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.idle.Stop()
	w.output.Stop()
	w.hush.Stop()
}

// stalled returns the watchdog's complaint in place of the fault that it caused.
func stalled(ctx context.Context, f *requestError) *requestError {
	if complaint, ok := errors.AsType[*requestError](context.Cause(ctx)); ok && f.status == 0 {
		complaint.free = f.free
		return complaint
	}
	return f
}

// fedReader tells a watchdog of every byte, comments included.
type fedReader struct {
	io.Reader
	dog *watchdog
}

func (r fedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.dog.sawBytes()
	}
	return n, err
}
