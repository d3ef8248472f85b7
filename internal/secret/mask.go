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
	return (*Masker)(nil).With(values...)
}

// ForMessages returns a Masker for text that holds no code, such as an error. It also masks values that
// could be words, though not one as short as the key "x" of a local server.
func ForMessages(values ...string) *Masker {
	const shortest = 7
	m := NewMasker(values...)
	for _, value := range values {
		if len(value) >= shortest {
			m.values = append(m.values, value)
		}
	}
	return m.With()
}

// With returns a Masker that knows more values than m.
func (m *Masker) With(values ...string) *Masker {
	var known []string
	if m != nil {
		known = slices.Clone(m.values)
	}
	for _, value := range values {
		value = strings.TrimSpace(value)
		if maskable(value) {
			known = append(append(known, value), escapedForms(value)...)
		}
		// A value of many lines is also printed with the lines numbered.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= minKeyLine && !strings.Contains(line, " ") {
				known = append(known, line)
			}
		}
	}
	slices.Sort(known)
	return &Masker{values: slices.Compact(known)}
}

// escapedForms returns a value as it stands within a JSON string, since programs print JSON and tool calls are JSON.
func escapedForms(value string) []string {
	if !strings.ContainsAny(value, "\"\\<>&\n\t") {
		return nil
	}
	plain := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(value)
	forHTML := strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(plain)
	return []string{plain, forHTML}
}

// A span is a range of bytes in a text.
type span struct{ start, end int }

// Mask returns text with each known secret, and each line of any PEM private key, replaced by [Placeholder].
// Secrets that overlap become one placeholder.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	spans := privateKeyLines(text)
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
