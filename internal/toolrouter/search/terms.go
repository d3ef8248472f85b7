package search

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// maxQueryTerms bounds the work for a query that is a whole essay.
const maxQueryTerms = 64

// words splits text into lower-case words: at anything but a letter or a digit,
// inside camelCase, and around runs of Chinese.
func words(text string) []string {
	var list []string
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for field := range strings.FieldsFuncSeq(text, separates) {
		runes, start := []rune(field), 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				list, start = append(list, strings.ToLower(string(runes[start:i]))), i
			}
		}
	}
	return list
}

func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	if isHan(before) != isHan(r) {
		return true
	}
	// "HTMLParser" is two words, but "URLs" is one.
	beforeLower := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && (runes[i+1] != 's' || i+2 < len(runes))
	return unicode.IsUpper(r) && (unicode.IsLower(before) || beforeLower)
}

func isHan(r rune) bool { return r >= 0x2e80 && unicode.Is(unicode.Han, r) }

// terms returns what is indexed of a text: stems, and Chinese words. Two words
// that are also written as one, as in "GitHub" or "look up", become that one.
func terms(text string) []string {
	lex, all := loadLexicon(), words(text)
	var list []string
	for i := 0; i < len(all); i++ {
		word := all[i]
		if i+1 < len(all) && lex.words[word+all[i+1]] {
			word, i = word+all[i+1], i+1
		}
		if runes := []rune(word); isHan(runes[0]) {
			list = append(list, lex.segment(runes)...)
		} else if !lex.stop[word] {
			list = append(list, stem(word))
		}
	}
	return list
}

func queryTerms(query string) []string {
	// To name a file is to speak of a file.
	if slices.ContainsFunc(strings.Fields(query), isFileName) {
		query += " file"
	}
	var list []string
	for _, term := range terms(query) {
		if len(list) < maxQueryTerms && !slices.Contains(list, term) {
			list = append(list, term)
		}
	}
	return list
}

func isFileName(word string) bool {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(strings.TrimRight(word, `.,;:?!)"'`)), "."))
	known := strings.Fields("txt md json yaml yml toml xml csv log go py js ts rs java c h png jpg pdf")
	return slices.Contains(known, extension) && !strings.Contains(word, "://")
}

// segment splits Chinese into the longest words that the lexicon knows, and
// what lies between them into overlapping pairs of characters.
func (lex *lexicon) segment(run []rune) []string {
	const longestWord = 5
	var list []string
	unknown := 0 // where the characters that no word has claimed begin
	flush := func(end int) {
		if end-unknown == 1 {
			list = append(list, string(run[unknown]))
		}
		for i := unknown; i+2 <= end; i++ {
			list = append(list, string(run[i:i+2]))
		}
	}
	for i := 0; i < len(run); i++ {
		for end := min(i+longestWord, len(run)); end > i; end-- {
			if word := string(run[i:end]); lex.words[word] || lex.stop[word] {
				flush(i)
				if !lex.stop[word] {
					list = append(list, word)
				}
				unknown, i = end, end-1
				break
			}
		}
	}
	flush(len(run))
	return list
}

// stem gives the forms of an English word one spelling, which need not be a word.
func stem(word string) string {
	cut := func(keep int, suffixes ...string) {
		for _, suffix := range suffixes {
			if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= keep && strings.ContainsAny(rest, "aeiouy") {
				word = rest
				return
			}
		}
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") && word != "news" {
		cut(3, "s")
		// "PRs" is "PR", which has no vowel.
		if len(word) > 2 && !strings.ContainsAny(word, "aeiouy") {
			word = strings.TrimSuffix(word, "s")
		}
	}
	cut(3, "ing", "ed")
	cut(5, "ion", "ly")
	cut(3, "e")
	cut(5, "at", "iv")
	if n := len(word); n > 3 && word[n-1] == 'y' {
		word = word[:n-1] + "i"
	} else if n > 3 && word[n-1] == word[n-2] && unicode.IsLetter(rune(word[n-1])) && word[n-1] < unicode.MaxASCII {
		word = word[:n-1]
	}
	return word
}
