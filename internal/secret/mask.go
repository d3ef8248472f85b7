// Package secret finds the keys and tokens within dsr's reach and masks them.
//
// Gather values with [FromEnv] and [FromCheckout], and give them to
// [NewMasker]. A value that could be an ordinary word is never masked, since
// that would corrupt the code that a model reads.
package secret

import (
	"slices"
	"strings"
	"unicode"
)

// Placeholder stands where a secret was.
const Placeholder = "[masked]"

// A Masker replaces known secrets in text. It is safe for concurrent use, and
// a nil Masker masks nothing.
type Masker struct {
	values []string
}

// NewMasker returns a Masker for those of the values that are safe to mask.
func NewMasker(values ...string) *Masker {
	var m Masker
	for _, value := range values {
		if value = strings.TrimSpace(value); maskable(value) {
			m.values = append(m.values, value)
		}
		// A PEM key is also printed with numbered or escaped lines.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 40 && !strings.Contains(line, " ") {
				m.values = append(m.values, line)
			}
		}
	}
	slices.Sort(m.values)
	m.values = slices.Compact(m.values)
	return &m
}

// Mask returns text with each secret replaced by [Placeholder]. Secrets that
// overlap become one placeholder.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	type span struct{ start, end int }
	var spans []span
	for _, value := range m.values {
		for at := 0; ; at += len(value) {
			i := strings.Index(text[at:], value)
			if i < 0 {
				break
			}
			at += i
			spans = append(spans, span{at, at + len(value)})
		}
	}
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var masked strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			masked.WriteString(text[done:s.start])
			masked.WriteString(Placeholder)
		}
		done = max(done, s.end)
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// maskable reports whether value is unlikely to turn up in text by chance, as
// "test", "postgres" and "12345678" do.
func maskable(value string) bool {
	return len(value) >= 12 || len(value) >= 8 && mixed(value)
}

// mixed reports whether value has both letters and digits.
func mixed(value string) bool {
	return strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
}
