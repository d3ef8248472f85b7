// Package render writes the folds of package report for people and for CI: as
// terminal text, JSON, JUnit and GitHub's summaries and annotations.
//
// Start with [ScreenOf] for a terminal. Text from a model stays text in
// everything that this package writes.
package render

import (
	"io"
	"math"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"dsr/internal/report"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Screen says what a stream can show. The zero Screen is a file or a pipe.
type Screen struct {
	Terminal bool
	// Color allows colour and cursor codes.
	Color bool
	// Width and Height are 0 off a terminal.
	Width, Height int
}

// ScreenOf describes w as it is now. It sends the terminal no query.
func ScreenOf(w io.Writer) Screen {
	f, ok := w.(*os.File)
	if !ok {
		return Screen{}
	}
	width, height, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return Screen{}
	}
	if width == 0 || height == 0 { // Nobody has given this pseudo-terminal a size.
		width, height = 80, 24
	}
	color := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return Screen{Terminal: true, Color: color, Width: width, Height: height}
}

// Ink is a colour or a weight. The colours are the terminal's own, so that they
// suit a light theme and a dark one.
type Ink string

// The inks.
const (
	Bold    Ink = "1"
	Faint   Ink = "2"
	Red     Ink = "31"
	Green   Ink = "32"
	Yellow  Ink = "33"
	Blue    Ink = "34"
	Magenta Ink = "35"
	Cyan    Ink = "36"
)

// Paint returns text in an ink, if the screen shows any.
func (s Screen) Paint(ink Ink, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + string(ink) + "m" + text + ansi.ResetStyle
}

// Status returns a status in its colour.
func (s Screen) Status(status orchestrator.Status) string {
	ink := Yellow
	switch status {
	case orchestrator.Passed:
		ink = Green
	case orchestrator.Failed:
		ink = Red
	case report.Running:
		ink = Blue
	case report.Pending:
		ink = Faint
	}
	return s.Paint(ink, Line(string(status), nameWidth))
}

// Ending is [Screen.Status], but gives a reviewer's decision in place of "passed", which would read as an approval.
func (s Screen) Ending(status orchestrator.Status, decision *orchestrator.Review) string {
	switch {
	case decision == nil || status != orchestrator.Passed:
		return s.Status(status)
	case decision.Approved:
		return s.Paint(Green, "approved")
	}
	return s.Paint(Red, "vetoed")
}

// Tier returns a tier in its colour.
func (s Screen) Tier(tier tiers.Tier) string {
	switch tier {
	case tiers.Easy:
		return s.Paint(Cyan, string(tier))
	case tiers.Hard:
		return s.Paint(Magenta, string(tier))
	}
	return s.Paint(Blue, string(tier))
}

// Bar draws a share, from 0 to 1, of width columns.
func (s Screen) Bar(ink Ink, share float64, width int) string {
	full := min(max(int(math.Round(share*float64(width))), 0), width)
	return s.Paint(ink, strings.Repeat("━", full)) + s.Paint(Faint, strings.Repeat("─", width-full))
}
