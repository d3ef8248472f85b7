package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"
)

// maxChecked is the largest file whose syntax is checked.
const maxChecked = 1 << 20

// NewSyntaxError returns the first error in a file of Go, JSON, YAML or shell, unless it
// had one before. Before is empty for a new file.
func NewSyntaxError(name string, before, after []byte) error {
	if len(after) > maxChecked || len(before) > maxChecked {
		return nil
	}
	err := syntaxError(name, after)
	if err == nil || syntaxError(name, before) != nil {
		return nil
	}
	return err
}

func syntaxError(name string, content []byte) error {
	content = bytes.TrimPrefix(content, []byte(byteOrderMark))
	if len(bytes.TrimSpace(content)) == 0 {
		return nil
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		_, err := parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution)
		return err
	case ".json":
		return jsonError(content)
	case ".yaml", ".yml":
		return yamlError(content)
	case ".sh", ".bash":
		_, err := syntax.NewParser().Parse(bytes.NewReader(content), "")
		return err
	}
	return nil
}

func jsonError(content []byte) error {
	err := json.Unmarshal(content, new(json.RawMessage))
	invalid, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || content[max(invalid.Offset-1, 0)] == '/' { // Many tools allow comments.
		return nil
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(content[:max(invalid.Offset-1, 0)], []byte("\n")), err)
}

func yamlError(content []byte) error {
	if bytes.Count(content, []byte("{{")) > bytes.Count(content, []byte("${{")) { // a template
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		err := decoder.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// elision matches a line such as "// ... rest of the file unchanged ...".
var elision = sync.OnceValue(func() *regexp.Regexp {
	const (
		dots    = `(\.\.\.|…)`
		comment = `(//|#|/\*|\{/\*|<!--|--|;)`
		stands  = `(rest|remaining|remainder|existing|previous|other) \w`
		as      = `\b(unchanged|omitted|(stays?|remains?) the same|same as before)\b`
	)
	return regexp.MustCompile(`(?i)^` + comment + `?[ (\[]*` + dots + `[ (\[]*(` + stands + `|.*` + as + `)` +
		`|^` + comment + `[ (\[]*` + stands + `.*(` + as + `|` + dots + `)[^a-z]*$`)
})

// NewElision returns a line that a change adds and that seems to stand for text left out, or "".
func NewElision(before, after []byte) string {
	for line := range bytes.Lines(after) {
		line = bytes.TrimSpace(line)
		// Few lines start with one of these, and those that do are cheap to match.
		if len(line) < 120 && bytes.IndexAny(line, "./#{<-;([…") == 0 && elision().Match(line) &&
			!bytes.Contains(before, line) {
			return string(line)
		}
	}
	return ""
}
