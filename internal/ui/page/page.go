// Package page holds the web page of dsr ui, and writes its run view as a file.
//
// Both are one document that loads nothing. Its content security policy allows
// only its own script and style, and lets no string become markup.
package page

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/secret"
)

//go:embed assets
var assets embed.FS

// EntryLimit is about the most bytes that a page shows of one entry of a transcript.
const EntryLimit = 32 << 10

// Details is what the run view asks for when a task is opened.
type Details struct {
	ID         string         `json:"id"`
	Transcript []report.Entry `json:"transcript,omitempty"`
	Diff       string         `json:"diff,omitempty"`
	// Error says why there is no diff.
	Error string `json:"error,omitempty"`
}

// ReadDiff sets the diff of a task, or the reason why there is none.
func (d *Details) ReadDiff(ctx context.Context, diffs *report.Diffs, task *report.Task) {
	var err error
	if d.Diff, err = diffs.Of(ctx, task); err != nil {
		d.Error = fault.Text(err)
	}
}

// WriteApp writes the page of dsr ui.
func WriteApp(w io.Writer) error {
	style := concat("style.css", "app.css")
	script := concat("zh.js", "base.js", "run.js", "task.js", "history.js", "routing.js", "tools.js", "app.js")
	return write(w, "connect-src 'self'; ", style, script, nil)
}

// WriteReport writes a run as one self-contained file. With the zero Run, for a
// result that has no journal here, it holds no transcript and no diff.
func WriteReport(w io.Writer, result *report.Result, run journal.Run, masker *secret.Masker) error {
	details, err := readDetails(result, run, masker)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	for _, block := range []struct {
		id    string
		value any
	}{{"result", result}, {"details", details}} {
		// The encoder escapes each "<", so no text can end the element.
		fmt.Fprintf(&data, `<script type="application/json" id="%s">`, block.id)
		if err := json.NewEncoder(&data).Encode(block.value); err != nil {
			return err
		}
		data.WriteString("</script>\n")
	}
	return write(w, "", concat("style.css"), concat("zh.js", "base.js", "run.js", "task.js", "report.js"), data.Bytes())
}

func readDetails(result *report.Result, run journal.Run, masker *secret.Masker) ([]*Details, error) {
	all := []*Details{}
	if run.Dir == "" {
		return all, nil
	}
	transcripts := report.Transcripts{Limit: EntryLimit}
	if _, err := run.Read(0, transcripts.Apply); err != nil {
		return nil, err
	}
	diffs := report.OpenDiffs(result, masker)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for task := range result.All() {
		details := &Details{ID: task.ID, Transcript: transcripts.Of(task.ID)}
		all = append(all, details)
		group.Go(func() error {
			// The report is written after a signal too, so no context ends this.
			details.ReadDiff(context.Background(), diffs, task)
			return nil
		})
	}
	return all, errors.Join(group.Wait(), diffs.Close())
}

const (
	head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; %sscript-src '%s'; style-src '%s'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>dsr</title>
<link rel="icon" href="data:image/svg+xml,%s">
<style>%s</style>
<div id="app"><p>This page needs JavaScript. If a CI server forbids it, save the file and open that.</p></div>
`
	icon = `%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%230a7c86' d='M0 10h4v6H0z'/%3E` +
		`%3Cpath fill='%232f5fd6' d='M6 5h4v11H6z'/%3E%3Cpath fill='%238240c9' d='M12 0h4v16h-4z'/%3E%3C/svg%3E`
)

func write(w io.Writer, allow string, style, script, data []byte) error {
	if _, err := fmt.Fprintf(w, head, allow, digest(script), digest(style), icon, style); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "<script type=\"module\">%s</script>\n</html>\n", script)
	return err
}

func digest(source []byte) string {
	sum := sha256.Sum256(source)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func concat(names ...string) []byte {
	var all []byte
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // The files are embedded, so only a wrong name gets here.
		}
		all = append(all, data...)
	}
	// A browser hashes the text after it has dropped the carriage returns that a checkout may add.
	return bytes.ReplaceAll(all, []byte("\r"), nil)
}
