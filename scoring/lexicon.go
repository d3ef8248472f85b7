package scoring

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// class is a set of the roles that a phrase can play. lexicon.txt explains each.
type class uint64

const (
	hard class = 1 << iota
	grave
	stakes
	deep
	easy
	chore
	slip
	trifle
	prose
	setting
	verb
	fix
	build
	change
	ask
	maintain
	insert
	relocate
	platform
	symptom
	puzzle
	fault
	artefact
	small
	large
	tooling
	tests
	care
	offer
	scope
	demand
	limit
	link
	topic
	and
	not
	article
	filler
	greeting
	plain
	unfinished // the start of a longer phrase
)

// classNames follows the order of the bits.
var classNames = [...]string{
	"hard", "grave", "stakes", "deep", "easy", "chore", "slip", "trifle", "prose", "setting",
	"verb", "fix", "build", "change", "ask", "maintain", "insert", "relocate", "platform", "symptom", "puzzle", "fault",
	"artefact",
	"small", "large", "tooling", "tests", "care", "offer",
	"scope", "demand", "limit", "link", "topic", "and", "not", "article", "filler", "greeting", "plain",
}

const (
	hardClasses = hard | grave | deep
	easyClasses = easy | chore | slip | trifle | prose | setting
)

// lexicon holds the classes of phrases, by the chained keys of their tokens.
type lexicon map[uint64]class

//go:embed lexicon.txt
var lexiconText string

var builtin = sync.OnceValue(func() lexicon { return parseLexicon(lexiconText) })

func parseLexicon(text string) lexicon {
	lex := make(lexicon, len(text)/9)
	var classes class
	for line := range strings.Lines(text) {
		switch line[0] {
		case '#':
		case '[':
			classes = 0
			for name := range strings.FieldsSeq(strings.Trim(line, "[]\r\n")) {
				classes |= 1 << slices.Index(classNames[:], name)
			}
		default:
			for phrase := range strings.SplitSeq(strings.TrimSpace(line), ", ") {
				lex.add(phrase, classes)
			}
		}
	}
	return lex
}

func (lex lexicon) add(phrase string, classes class) {
	var key uint64
	tokens := tokenize(make([]token, 0, 8), phrase)
	for i, t := range tokens {
		key = chain(key, t.key)
		if i < len(tokens)-1 {
			lex[key] |= unfinished
		} else {
			lex[key] |= classes
		}
	}
}

// term is a phrase of a lexicon, or a token that starts none.
type term struct {
	token
	class class
}

func (t term) is(classes class) bool { return t.class&classes != 0 }

func (t term) isSignal() bool { return t.is(hard | easy) }

// terms groups tokens into the longest phrases that lex knows, left to right.
func (lex lexicon) terms(tokens []token) []term {
	terms := make([]term, 0, len(tokens))
	for i := 0; i < len(tokens); {
		found, length := term{token: tokens[i]}, 1
		var key uint64
		for n, t := range tokens[i:] {
			key = chain(key, t.key)
			classes := lex[key]
			if classes&^unfinished != 0 {
				found.key, found.end, found.class, length = key, t.end, classes&^unfinished, n+1
			}
			if classes&unfinished == 0 {
				break
			}
		}
		terms = append(terms, found)
		i += length
	}
	return terms
}

func has(terms []term, classes class) bool {
	return slices.ContainsFunc(terms, func(t term) bool { return t.is(classes) })
}
