package report

import (
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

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
	return Screen{true, os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", width, height}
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
	case Running:
		ink = Blue
	case Pending:
		ink = Faint
	}
	return s.Paint(ink, Line(string(status), nameWidth))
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

const gap = "  "

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	return widths
}

// Columns lines up rows of painted cells. Align has an "r" for each column that
// is set to the right. A line too long for the screen is cut.
func (s Screen) Columns(align string, rows [][]string) []string {
	widths := columnWidths(rows)
	lines := make([]string, len(rows))
	for y, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			switch {
			case widths[i] == 0:
			case i < len(align) && align[i] == 'r':
				line.WriteString(pad + cell + gap)
			default:
				line.WriteString(cell + pad + gap)
			}
		}
		lines[y] = s.Fit(strings.TrimRight(line.String(), " "))
	}
	return lines
}

// Fit cuts a line to the screen's width.
func (s Screen) Fit(line string) string {
	if s.Width == 0 {
		return line
	}
	return ansi.Truncate(line, s.Width, "…")
}

// Table is [Screen.Columns] under a header, as lines of text. Rather than cut a
// figure, it leaves out the spare columns, in their order, until the last column has room.
func (s Screen) Table(align string, header []string, rows [][]string, spare ...string) string {
	head := make([]string, len(header))
	for i, name := range header {
		head[i] = s.Paint(Faint, strings.ToUpper(name))
	}
	rows = append([][]string{head}, rows...)
	const lastColumn = 8
	widths := columnWidths(rows)
	needed := lastColumn
	for _, width := range widths[:len(widths)-1] {
		needed += width + len(gap)
	}
	for _, name := range spare {
		if s.Width == 0 || needed <= s.Width {
			break
		}
		i := slices.Index(header, name)
		needed -= widths[i] + len(gap)
		for _, row := range rows {
			row[i] = ""
		}
	}
	return strings.Join(s.Columns(align, rows), "\n") + "\n"
}
