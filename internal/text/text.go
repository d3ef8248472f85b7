// Package text reads the files that people write, and makes text from models
// and commands fit to show.
package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dsr/internal/fault"
)

// Decode returns r as UTF-8, going by its byte-order mark if it has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, xunicode.BOMOverride(transform.Nop))
}

// Read decodes all of r. It refuses more than limit bytes, and text that is not
// Unicode. Errors begin with name.
func Read(name string, r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(Decode(r), int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(data) > limit:
		return nil, fmt.Errorf("%s: larger than the limit of %d KiB", name, limit>>10)
	case !utf8.Valid(data):
		return nil, fault.Errorf("%s: not UTF-8 or UTF-16 text", name).WithHint("save it as UTF-8")
	}
	return data, nil
}

// ReadFile is [Read] for a file.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f, limit)
}

// Plain removes terminal control codes from s. It keeps newlines and tabs.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(s))
}

// Line returns s as one plain line of at most width columns.
func Line(s string, width int) string {
	return ansi.Truncate(strings.Join(strings.Fields(Plain(s)), " "), width, "…")
}

// Clip keeps the head and the tail of s, about limit bytes in all, and says how
// much it left out between them.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := strings.ToValidUTF8(s[:limit/2], ""), strings.ToValidUTF8(s[len(s)-limit/2:], "")
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(s)-len(head)-len(tail), tail)
}
