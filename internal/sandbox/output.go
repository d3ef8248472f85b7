package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	headSize = 10 << 10
	tailSize = 20 << 10 // the larger part, since failures come last
)

// A clip keeps the head and the tail of what is written to it.
type clip struct {
	head, tail []byte
	total      int64
}

func (c *clip) write(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), headSize-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	if len(c.tail) > 2*tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailSize:]...)
	}
}

func (c *clip) cut() bool { return c.total > headSize+tailSize }

func (c *clip) String() string {
	if !c.cut() {
		return strings.ToValidUTF8(string(c.head)+string(c.tail), "\uFFFD")
	}
	// Cutting between lines also keeps a secret whole, so that it can be masked.
	head, tail := c.head, c.tail[len(c.tail)-tailSize:]
	if i := bytes.LastIndexByte(head, '\n'); i > headSize/2 {
		head = head[:i]
	}
	if i := bytes.IndexByte(tail, '\n'); i < tailSize/2 {
		tail = tail[i+1:]
	}
	text := fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, c.total-int64(len(head)+len(tail)), tail)
	return strings.ToValidUTF8(text, "\uFFFD")
}

// A capture reads a command's output.
type capture struct {
	pipe *os.File
	clip clip
	tee  io.Writer // may be nil
	done chan struct{}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// newCapture also returns the descriptor to write to, which the caller closes.
func newCapture(tee io.Writer) (*capture, int, error) {
	r, w, err := newPipe()
	if err != nil {
		return nil, 0, err
	}
	_ = syscall.SetNonblock(r, true) // can't fail on a new pipe
	c := &capture{pipe: os.NewFile(uintptr(r), "output"), tee: tee, done: make(chan struct{})}
	go c.collect(r)
	return c, w, nil
}

func (c *capture) keep(p []byte) {
	c.clip.write(p)
	if c.tee != nil && len(p) > 0 {
		_, _ = c.tee.Write(p) // the command must not stop for it
	}
}

func (c *capture) collect(fd int) {
	buf := buffers.Get().(*[32 << 10]byte)
	var n int
	var err error
	for err == nil {
		n, err = c.pipe.Read(buf[:])
		c.keep(buf[:n])
	}
	held := errors.Is(err, os.ErrDeadlineExceeded)
	// The shell has gone, and no more than a full pipe of its output is unread.
	for left := 1 << 20; held && left > 0; left -= n {
		n, _ = syscall.Read(fd, buf[:])
		if n <= 0 {
			break
		}
		c.keep(buf[:n])
	}
	buffers.Put(buf)
	close(c.done)
	if held { // a server in the background must not block or die when it logs
		_ = c.pipe.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.pipe)
	}
	_ = c.pipe.Close()
}

// finish returns the output so far, though a background process may hold the pipe.
func (c *capture) finish() string {
	_ = c.pipe.SetReadDeadline(time.Unix(1, 0)) // fails if collect has already ended
	<-c.done
	return c.clip.String()
}
