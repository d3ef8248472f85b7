// Package page holds the web page of dsr ui, and writes its run view as a file.
package page

import (
	"io"

	"dsr/internal/journal"
	"dsr/internal/report"
)

// WriteReport writes a run as one self-contained page.
func WriteReport(w io.Writer, result *report.Result, run journal.Run) error {
	return nil
}
