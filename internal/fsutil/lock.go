package fsutil

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// NewLock returns a lock, not yet held, on a file or folder that exists. A lock
// ends when it is closed or its process dies.
func NewLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_RDONLY))
}

// Lock waits until it alone holds a file or folder.
func Lock(path string) (*flock.Flock, error) {
	lock := NewLock(path)
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock, nil
}

const scratchPrefix = "scratch"

// Scratch is a temporary folder that does not outlast its process for long.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

// NewScratch makes a scratch folder in parent, and removes those that dead processes left there.
func NewScratch(parent string) (*Scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	// Without this, another process could remove the new folder before it is locked.
	guard, err := Lock(parent)
	if err != nil {
		return nil, err
	}
	defer guard.Close()
	if err := removeStale(parent); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return nil, err
	}
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	return &Scratch{Dir: dir, lock: lock}, nil
}

// Close removes the folder.
func (s *Scratch) Close() error {
	return errors.Join(RemoveAll(s.Dir), s.lock.Close())
}

func removeStale(parent string) error {
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		lock := NewLock(filepath.Join(parent, entry.Name()))
		stale, _ := lock.TryLock() // one that can't be locked is left alone
		if stale {
			Discard(lock.Path())
			_ = lock.Close()
		}
	}
	return err
}
