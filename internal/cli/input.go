package cli

import (
	"context"
	"io"
	"os"
)

// OpenInput opens a file, or Stdin for "-", and returns its name for messages.
func (a *App) OpenInput(path string) (name string, in io.ReadCloser, err error) {
	if path == "-" {
		return "standard input", io.NopCloser(a.Stdin), nil
	}
	in, err = os.Open(path)
	return path, in, err
}

// Interruptibly returns as soon as ctx ends, even while work waits on a read.
// The process then exits under work, which must have nothing to clean up.
func (a *App) Interruptibly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
