package render

import (
	"bytes"
	"encoding/json"
	"io"
)

// WriteJSON writes v as an indented document.
func WriteJSON(w io.Writer, v any) error { return writeJSON(w, v, "  ") }

// WriteJSONLine writes v on one line.
func WriteJSONLine(w io.Writer, v any) error { return writeJSON(w, v, "") }

func writeJSON(w io.Writer, v any, indent string) error {
	encoder := json.NewEncoder(defusedJSON{w})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(v)
}

// defusedJSON escapes "##[command]", which CI runners obey anywhere in a line of their log.
// An encoder gives it each document in one Write.
type defusedJSON struct{ w io.Writer }

func (d defusedJSON) Write(document []byte) (int, error) {
	defused := document
	if command := []byte("##["); bytes.Contains(document, command) { // ReplaceAll always copies.
		defused = bytes.ReplaceAll(document, command, []byte(`##\u005b`))
	}
	if _, err := d.w.Write(defused); err != nil {
		return 0, err
	}
	return len(document), nil
}
