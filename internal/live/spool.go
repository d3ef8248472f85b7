package live

import (
	"io"
	"sync"
)

// spoolLimit is how far a reader may fall behind.
const spoolLimit = 8 << 20

// Spool is a writer that hands its bytes on from a goroutine of its own, so
// that a slow reader does not hold a run up.
type Spool struct {
	lossy   bool
	changed sync.Cond
	pending []byte
	closed  bool
	done    chan struct{}
	err     error
}

// NewSpool returns a spool in front of w. When the reader falls far behind, a
// lossy spool drops what it is given, and any other waits.
func NewSpool(w io.Writer, lossy bool) *Spool {
	s := &Spool{lossy: lossy, changed: sync.Cond{L: new(sync.Mutex)}, done: make(chan struct{})}
	go s.drain(w)
	return s
}

// Write never fails: [Spool.Close] reports what went wrong.
func (s *Spool) Write(p []byte) (int, error) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for len(s.pending) > spoolLimit {
		if s.lossy {
			return len(p), nil
		}
		s.changed.Wait()
	}
	s.pending = append(s.pending, p...)
	s.changed.Broadcast()
	return len(p), nil
}

func (s *Spool) drain(w io.Writer) {
	defer close(s.done)
	var batch []byte
	for {
		s.changed.L.Lock()
		for len(s.pending) == 0 && !s.closed {
			s.changed.Wait()
		}
		batch, s.pending = s.pending, batch[:0]
		s.changed.Broadcast()
		s.changed.L.Unlock()
		if len(batch) == 0 {
			return
		}
		if s.err == nil {
			_, s.err = w.Write(batch)
		}
	}
}

// Close waits until all is written, and returns the first error.
func (s *Spool) Close() error {
	s.changed.L.Lock()
	s.closed = true
	s.changed.Broadcast()
	s.changed.L.Unlock()
	<-s.done
	return s.err
}
