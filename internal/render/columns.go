package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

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
