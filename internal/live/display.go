package live

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/render"
)

const (
	frameTime = 100 * time.Millisecond
	// erase clears the cursor's line and all below it. It steps aside first: from
	// the top left corner, some terminals would keep the screen in their history.
	erase = "\r" + ansi.EraseEntireLine + " " + ansi.EraseScreenBelow + "\r"
)

// display keeps a board under the lines that are written to it.
//
// Between frames the cursor rests on a blank line above the board, so that one
// erase removes the board however a resize has rewrapped it.
type display struct {
	terminal io.Writer
	board    *board
	stop     chan struct{}
	done     chan error
	drawn    bool

	mu      sync.Mutex
	pending []byte
}

func newDisplay(terminal io.Writer, b *board) *display {
	d := &display{terminal: terminal, board: b, stop: make(chan struct{}), done: make(chan error)}
	go d.run()
	return d
}

// Write queues lines for the next frame. It drops them if the terminal has long
// stopped taking any.
func (d *display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.pending) <= spoolLimit {
		d.pending = append(d.pending, p...)
	}
	return len(p), nil
}

func (d *display) run() {
	ticker := time.NewTicker(frameTime)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			_ = d.frame(d.board.draw(render.ScreenOf(d.terminal), now)) // Close reports a lasting error.
		case <-d.stop:
			d.done <- d.frame(nil)
			return
		}
	}
}

func (d *display) frame(board []string) error {
	d.mu.Lock()
	lines := d.pending
	d.pending = nil
	d.mu.Unlock()

	var out strings.Builder
	if d.drawn {
		out.WriteString(erase)
	}
	out.Write(lines)
	d.drawn = len(board) > 0
	if d.drawn {
		// Without wrapping, a line that is wider than it was measured takes no second row.
		out.WriteString(ansi.ResetModeAutoWrap + "\n" + strings.Join(board, "\n") + ansi.SetModeAutoWrap)
		out.WriteString("\r" + ansi.CursorUp(len(board)))
	}
	if out.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(d.terminal, out.String())
	return err
}

func (d *display) Close() error {
	close(d.stop)
	return <-d.done
}
