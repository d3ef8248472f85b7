package taskfile

import (
	"regexp"
	"strings"
	"sync"

	"dsr/internal/text"
)

const placeholder = "{{item}}"

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{ *(items|item(?:\.[^{}\n]*[^{}\s])?) *\}\}`)
})

// template is text with placeholders. It is filled in one pass, so an item's own text is never taken for one.
type template struct {
	// literals has one more element than names: the text before each name, and after the last.
	literals []string
	// names holds "item", "items" or "item.FIELD".
	names []string
}

// parseTemplate finds {{item}} and, if the items are data, the other placeholders.
func parseTemplate(s string, data bool) template {
	var t template
	end := 0
	for _, match := range placeholderPattern().FindAllStringSubmatchIndex(s, -1) {
		name := s[match[2]:match[3]]
		if data || name == "item" {
			t.literals = append(t.literals, s[end:match[0]])
			t.names = append(t.names, name)
			end = match[1]
		}
	}
	t.literals = append(t.literals, s[end:])
	return t
}

// bare returns the text with one word in place of every placeholder.
func (t template) bare(word string) string { return strings.Join(t.literals, word) }

// fill returns the text with what value gives for each placeholder. It stops once the text is over limit bytes.
func (t template) fill(limit int, value func(name string) string) string {
	var b strings.Builder
	for i, literal := range t.literals {
		b.WriteString(literal)
		if i < len(t.names) && b.Len() <= limit {
			b.WriteString(value(t.names[i]))
		}
	}
	return b.String()
}

// asText returns what a placeholder stands for in prose.
func (it item) asText(name string) string {
	switch name {
	case "item":
		return it.text
	case "items":
		return it.rows
	}
	value, _ := it.field(strings.TrimPrefix(name, "item."))
	return value.text
}

// asTitle is [item.asText] for a commit's subject, where a stranger's words must not close an issue or skip CI.
func (it item) asTitle(name string) string { return text.Inert(text.Line(it.asText(name), 2*maxTitle)) }

// asID returns what a placeholder stands for in an id.
func (it item) asID(name string) string {
	if name == "item" {
		return it.name
	}
	return slug(it.asText(name), itemSlug)
}

// asGlob returns a glob that matches only what a placeholder stands for.
func (it item) asGlob(name string) string {
	var b strings.Builder
	for _, r := range it.asText(name) {
		if strings.ContainsRune(`\*?[]{}`, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
