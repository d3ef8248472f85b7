package search

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed synonyms.txt
	synonymsText string
	//go:embed categories.txt
	categoriesText string
	//go:embed stopwords.txt
	stopwordsText string
)

const vagueWords = "see look show view check get give tell find make open read put take start go 查看 获取 看"

// What a synonym is worth, against the word itself.
const (
	headWeight  = 0.8 // the first word of a line: the one that tools tend to use
	otherWeight = 0.5
)

type synonym struct {
	term   string
	weight float32
}

type category struct {
	name  string
	terms []string
}

type lexicon struct {
	words, stop, vague map[string]bool
	synonyms           map[string][]synonym
	categories         []category
}

var loadLexicon = sync.OnceValue(func() *lexicon {
	lex := &lexicon{words: map[string]bool{}, stop: map[string]bool{}, vague: map[string]bool{},
		synonyms: map[string][]synonym{}}
	for _, row := range rows(stopwordsText) {
		for _, word := range row {
			lex.stop[word] = true
		}
	}
	for _, term := range lex.learn(strings.Fields(vagueWords)) {
		lex.vague[term] = true
	}
	for _, row := range rows(synonymsText) {
		lex.addSynonyms(row)
	}
	for _, row := range rows(categoriesText) {
		lex.categories = append(lex.categories, category{row[0], lex.learn(row)})
	}
	return lex
})

func rows(text string) [][]string {
	var list [][]string
	for line := range strings.Lines(text) {
		if row := strings.Fields(line); len(row) > 0 && row[0][0] != '#' {
			list = append(list, row)
		}
	}
	return list
}

// learn adds words to the dictionary and returns their stems.
func (lex *lexicon) learn(words []string) []string {
	stems := make([]string, len(words))
	for i, word := range words {
		lex.words[word], stems[i] = true, stem(word)
	}
	return stems
}

func (lex *lexicon) addSynonyms(row []string) {
	row = lex.learn(row)
	targets := row
	if bar := slices.Index(row, "<"); bar >= 0 {
		chinese := slices.DeleteFunc(slices.Clone(row[bar:]), func(word string) bool { return !isHan([]rune(word)[0]) })
		targets = slices.Concat(row[:bar], chinese)
	}
	for _, from := range row {
		for i, to := range targets {
			weight := float32(otherWeight)
			if i == 0 {
				weight = headWeight
			}
			lex.synonyms[from] = append(lex.synonyms[from], synonym{to, weight})
		}
	}
}

// Categorize returns the category that a tool's name, its server's name and its
// description suggest, or "".
func Categorize(name, server, description string) string {
	fields := []struct {
		terms  []string
		weight int
	}{{terms(name), 3}, {terms(server), 3}, {terms(Summary(description)), 1}}
	found, best := "", 0
	for _, c := range loadLexicon().categories {
		score := 0
		for _, field := range fields {
			for _, term := range c.terms {
				if slices.Contains(field.terms, term) {
					score += field.weight
				}
			}
		}
		if score > best {
			found, best = c.name, score
		}
	}
	return found
}

// Aliases returns the other names that a tool gets unasked: the words of its
// name, and those words after its server's name.
func Aliases(name, server string) []string {
	aliases := slices.Compact([]string{labelKey(name), labelKey(server + " " + name)})
	return slices.DeleteFunc(aliases, func(alias string) bool { return alias == name })
}
