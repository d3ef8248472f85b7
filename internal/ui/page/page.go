// Package page holds the web page of dsr ui, and writes its run view as a file.
//
// Both are one document that loads nothing. Its content security policy allows
// only its own script and style, and lets no string become markup.
//
// The folders under assets hold what both share, and what is the app's or the report's
// alone. Their scripts are joined into one module, so they share their top-level names.
package page

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"

	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/secret"
)

//go:embed assets
var assets embed.FS

// Preferences are the user's choices of how the page looks. An empty one follows the browser.
type Preferences struct {
	Language string `json:"language,omitempty"`
	Theme    string `json:"theme,omitempty"`
}

// WriteApp writes the page of dsr ui.
func WriteApp(w io.Writer, preferences Preferences) error {
	return write(w, "app", "connect-src 'self'; ", valueBlock("preferences", preferences))
}

// WriteReport writes a run as one self-contained file. With the zero Run, for a
// result that has no journal here, it holds no transcript and no diff.
func WriteReport(w io.Writer, result *report.Result, run journal.Run, masker *secret.Masker) error {
	details, err := allDetails(result, run, masker)
	if err != nil {
		return err
	}
	return write(w, "report", "", valueBlock("run", RunOf(result)), listBlock("details", details))
}

const (
	head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>dsr</title>
<link rel="icon" href="data:image/svg+xml,%s">
<style>%s</style>
<div id="app"><p>This page needs JavaScript. If a CI server forbids it, save the file and open that.</p></div>
`
	policy = `default-src 'none'; %sscript-src '%s'; style-src '%s'; img-src data:; base-uri 'none'; ` +
		`form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'`
	icon = `%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E` +
		`%3Cpath fill='%230a7c86' d='M0 10h4v6H0z'/%3E%3Cpath fill='%232f5fd6' d='M6 5h4v11H6z'/%3E` +
		`%3Cpath fill='%238240c9' d='M12 0h4v16h-4z'/%3E%3C/svg%3E`
)

// write writes the document made of the shared assets and those in folder. Allow adds to its policy.
func write(w io.Writer, folder, allow string, blocks ...block) error {
	style := join("shared/*.css", folder+"/*.css")
	script := append(join("shared/*.js", folder+"/*.js"), "start();\n"...)
	document := bufio.NewWriter(w) // It keeps the first error for Flush.
	fmt.Fprintf(document, head, fmt.Sprintf(policy, allow, digest(script), digest(style)), icon, style)
	for _, block := range blocks {
		fmt.Fprintf(document, `<script type="application/json" id="%s">`, block.id)
		if err := block.encode(document); err != nil {
			return err
		}
		fmt.Fprintln(document, "</script>")
	}
	fmt.Fprintf(document, "<script type=\"module\">%s</script>\n</html>\n", script)
	return document.Flush()
}

func digest(source []byte) string {
	sum := sha256.Sum256(source)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// join returns the assets that some patterns match, each pattern's in the order of their names.
func join(patterns ...string) []byte {
	var all []byte
	for _, pattern := range patterns {
		names, _ := fs.Glob(assets, "assets/"+pattern) // The patterns are constants, and the files embedded.
		for _, name := range names {
			data, _ := assets.ReadFile(name)
			all = append(all, data...)
		}
	}
	// A browser hashes the text after it has dropped the carriage returns that a checkout may add.
	return bytes.ReplaceAll(all, []byte("\r"), nil)
}
