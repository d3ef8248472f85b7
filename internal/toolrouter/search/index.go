// Package search finds tools by a plain-language need, in English or Chinese.
//
// Start with [NewIndex]. An exact name ranks first, then an exact alias, then an
// exact category, and the rest by BM25 over weighted fields, with synonyms.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Doc describes something that can be found.
type Doc struct {
	// Name is its own name, and FullNames are the longer ones that it goes by.
	Name      string
	FullNames []string
	Aliases   []string
	Category  string
	// Description says what it does. Context holds lesser words, such as its
	// server's name and its parameters.
	Description, Context string
}

// The weights of the fields, and BM25's constants.
const (
	nameWeight     = 3.0
	aliasWeight    = 3.0
	summaryWeight  = 1.5 // the first sentence of the description
	detailWeight   = 0.7
	categoryWeight = 1.0
	contextWeight  = 0.5

	saturation = 1.2
	lengthBias = 0.5

	// vagueWeight is for verbs such as "see" and "get", which needs use loosely.
	vagueWeight = 0.5
	// coverageBonus favours the document whose whole name a need accounts for.
	coverageBonus = 0.5
	// floor is the share of the best score under which a match is only noise.
	floor = 0.25
)

// exactness ranks the ways in which a whole query can equal a label.
type exactness int8

const (
	exactCategory exactness = iota + 1
	exactAlias
	exactName
)

type label struct {
	doc int
	how exactness
}

type posting struct {
	doc   int32
	score float32
	// ofName is the share of the document's name that the term makes up.
	ofName float32
}

// Index is a fixed set of documents. It is safe for concurrent use.
type Index struct {
	size     int
	postings map[string][]posting
	labels   map[string][]label
}

// NewIndex indexes docs.
func NewIndex(docs []Doc) *Index {
	ix := &Index{size: len(docs), postings: map[string][]posting{}, labels: map[string][]label{}}
	details, total := make([][]string, len(docs)), 1
	summaries := make([]string, len(docs))
	for i, doc := range docs {
		summaries[i] = Summary(doc.Description)
		details[i] = terms(strings.TrimPrefix(strings.TrimSpace(doc.Description), summaries[i]))
		total += len(details[i])
	}
	for i, doc := range docs {
		name := terms(doc.Name)
		weights := map[string]float64{}
		weigh := func(terms []string, weight float64) {
			for _, term := range terms {
				weights[term] += weight
			}
		}
		weigh(name, nameWeight)
		weigh(terms(strings.Join(doc.Aliases, " ")), aliasWeight)
		weigh(terms(summaries[i]), summaryWeight)
		weigh(details[i], detailWeight/(1-lengthBias+lengthBias*max(1, float64(len(details[i])*len(docs))/float64(total))))
		weigh(terms(doc.Category), categoryWeight)
		weigh(slices.Compact(slices.Sorted(slices.Values(terms(doc.Context)))), contextWeight)
		for term, weight := range weights {
			p := posting{doc: int32(i), score: float32(weight / (weight + saturation))}
			if slices.Contains(name, term) {
				p.ofName = 1 / float32(len(name))
			}
			ix.postings[term] = append(ix.postings[term], p)
		}
		ix.label(i, exactName, doc.Name)
		ix.label(i, exactName, doc.FullNames...)
		ix.label(i, exactAlias, doc.Aliases...)
		ix.label(i, exactCategory, doc.Category)
	}
	return ix
}

func (ix *Index) label(doc int, how exactness, texts ...string) {
	for _, text := range texts {
		if key := labelKey(text); key != "" {
			ix.labels[key] = append(ix.labels[key], label{doc, how})
		}
	}
}

func labelKey(text string) string { return strings.Join(words(text), " ") }

// match is how well a document meets a query.
type match struct {
	doc             int
	how             exactness
	score, coverage float32
	// best and bestOfName are what the query's current word has earned so far.
	best, bestOfName float32
}

// Search returns the positions of the best documents that keep accepts, best
// first and limit at most. Equal matches keep their order.
func (ix *Index) Search(query string, limit int, keep func(doc int) bool) []int {
	matches := make([]match, ix.size)
	for _, l := range ix.labels[labelKey(query)] {
		matches[l.doc].how = max(matches[l.doc].how, l.how)
	}
	for _, term := range queryTerms(query) {
		ix.score(matches, term)
	}
	found := matches[:0]
	for doc, m := range matches {
		if m.score > 0 || m.how > 0 {
			m.doc, m.score = doc, m.score*(1+coverageBonus*min(m.coverage, 1))
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.how, a.how), cmp.Compare(b.score, a.score), cmp.Compare(a.doc, b.doc))
	})
	var docs []int
	var best float32
	for _, m := range found {
		if len(docs) == limit || m.how == 0 && m.score < best*floor {
			break
		}
		if keep(m.doc) {
			docs, best = append(docs, m.doc), max(best, m.score)
		}
	}
	return docs
}

// score credits each document once for a word of the query: for the word itself
// or for its best synonym.
func (ix *Index) score(matches []match, term string) {
	lex, worth := loadLexicon(), float32(1)
	if lex.vague[term] {
		worth = vagueWeight
	}
	credit := func(term string, weight float32) {
		postings := ix.postings[term]
		rarity := float32(math.Log(1 + (float64(ix.size-len(postings))+0.5)/(float64(len(postings))+0.5)))
		for _, p := range postings {
			m := &matches[p.doc]
			m.best, m.bestOfName = max(m.best, worth*weight*rarity*p.score), max(m.bestOfName, p.ofName)
		}
	}
	credit(term, 1)
	for _, s := range lex.synonyms[term] {
		credit(s.term, s.weight)
	}
	for i := range matches {
		m := &matches[i]
		m.score, m.coverage = m.score+m.best, m.coverage+m.bestOfName
		m.best, m.bestOfName = 0, 0
	}
}

// Summary returns the first sentence of a description.
func Summary(description string) string {
	description = strings.TrimSpace(description)
	for _, end := range []string{"\n\n", ". ", ".\n", "。"} {
		if i := strings.Index(description, end); i > 0 && !strings.HasSuffix(description[:i], "e.g") {
			description = description[:i]
		}
	}
	return description
}
