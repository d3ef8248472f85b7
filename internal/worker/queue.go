package worker

import "context"

type pauseKey struct{}

// WithClock returns a context in which [Queued] calls pause.
func WithClock(ctx context.Context, pause func() (resume func())) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}

// Queued stops the clock of the task that ctx is for, while a worker waits for its turn. Call end when it has come.
func Queued(ctx context.Context) (end func()) {
	if pause, ok := ctx.Value(pauseKey{}).(func() func()); ok {
		return pause()
	}
	return func() {}
}
