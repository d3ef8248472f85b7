// Package live shows a run while it goes on: as lines of a log, and on a
// terminal also as a board of what is running.
//
// Start with [Open]. Nothing here reads from the terminal or changes its mode,
// so Ctrl-C, job control and stdin work as they would without it.
package live

import (
	"io"

	"dsr/internal/render"
	"dsr/orchestrator"
)

// Options say how much to show.
type Options struct {
	// Verbose adds each reply, each failed tool call and what it all cost.
	Verbose bool
	// Quiet leaves only warnings and refusals.
	Quiet bool
	// Plain draws no board, even on a terminal.
	Plain bool
}

// Progress shows one run. Call its methods one at a time.
type Progress struct {
	board *board
	lines *lines
	out   io.WriteCloser
}

// Open starts to show a run on w.
func Open(w io.Writer, options Options) *Progress {
	screen := render.ScreenOf(w)
	p := &Progress{board: newBoard()}
	drawn := screen.Color && !options.Plain && !options.Quiet
	if drawn {
		p.out = newDisplay(w, p.board)
	} else {
		p.out = NewSpool(w, true)
	}
	p.lines = newLines(p.out, screen, p.board, options, drawn)
	return p
}

// Replay takes in an event from before a resume, without a word.
func (p *Progress) Replay(e orchestrator.Event) { p.board.apply(e) }

// Observe shows an event. It does not wait for the writer.
func (p *Progress) Observe(e orchestrator.Event) {
	p.lines.show(e)
	p.board.apply(e)
}

// Close writes what is left, and takes the board away.
func (p *Progress) Close() error { return p.out.Close() }
