package scoring

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// document is a task's text, taken apart.
type document struct {
	text   string
	length int // in characters
	terms  []term
	own    []term // the user's signal words, each once
}

// parse reads text with the built-in lexicon and the user's, which overrules it.
func parse(text string, own lexicon) *document {
	d := &document{text: normalize(text)}
	d.length = utf8.RuneCountInString(d.text)
	tokens := tokenize(make([]token, 0, len(d.text)/4+4), d.text)
	d.terms = builtin().terms(tokens)
	for i, t := range d.terms {
		switch {
		case t.shape == path && isProseFile(d.spelling(t)):
			d.terms[i].class |= prose
		case own[t.key]&easy != 0:
			d.terms[i].class &^= hardClasses
		case own[t.key]&hard != 0:
			d.terms[i].class &^= easyClasses
		}
	}
	if d.length <= instructionLength {
		d.markRespellings()
	}
	if len(own) > 0 {
		d.own = distinct(own.terms(tokens), term.isSignal)
	}
	return d
}

// markRespellings finds the typo that "change dedlock to deadlock" does not name.
func (d *document) markRespellings() {
	for i := range len(d.terms) - 2 {
		wrong, joint, right := d.terms[i], d.terms[i+1], d.terms[i+2]
		if wrong.shape != word || right.shape != word || wrong.class != 0 || wrong.key == right.key ||
			!joint.is(link|change) {
			continue
		}
		a, b := d.spelling(wrong), d.spelling(right)
		if len(a) >= 6 && a[0] == b[0] && levenshtein.ComputeDistance(a, b) <= 2 {
			d.terms[i].class, d.terms[i].quoted = slip, false
		}
	}
}

func isProseFile(name string) bool {
	return strings.HasSuffix(name, ".md") || strings.HasSuffix(name, ".rst") || strings.HasSuffix(name, ".mdx")
}

// spelling returns a term as the text has it, in lower case.
func (d *document) spelling(t term) string { return strings.ToLower(d.text[t.start:t.end]) }

// isSmallTalk reports whether the text holds nothing but greetings and courtesies.
func (d *document) isSmallTalk() bool {
	return !slices.ContainsFunc(d.terms, func(t term) bool { return !t.isMark() && !t.is(greeting|filler) })
}

// distinct returns the first use of each term that is wanted.
func distinct(terms []term, wanted func(term) bool) []term {
	var found []term
	seen := map[uint64]bool{}
	for _, t := range terms {
		if wanted(t) && !seen[t.key] {
			seen[t.key] = true
			found = append(found, t)
		}
	}
	return found
}

// opening returns the terms from the first that is no courtesy, mark or list number.
func opening(terms []term) []term {
	for len(terms) > 0 && (terms[0].isMark() || terms[0].shape == number || terms[0].is(greeting|filler|and)) {
		terms = terms[1:]
	}
	return terms
}
