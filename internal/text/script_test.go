package text_test

import (
	"testing"

	"dsr/internal/text"
)

func TestAScriptOnOneLineKeepsItsCommandsApart(t *testing.T) {
	for script, want := range map[string]string{
		"go vet\n\ngo test\n":              "go vet; go test",
		"go test \\\n  ./... &&\n  true":   "go test ./... && true",
		"for f in a; do\n  cat $f\ndone\n": "for f in a; do cat $f; done",
	} {
		if got := text.Script(script, 80); got != want {
			t.Errorf("Script(%q) = %q, want %q", script, got, want)
		}
	}
}
