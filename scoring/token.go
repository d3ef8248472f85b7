package scoring

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// shape says what sort of thing a token is.
type shape uint8

const (
	word       shape = iota
	ideograph        // one character of a script that has no spaces
	identifier       // snake_case or dotted.name
	path             // a file, a folder or a URL
	number
	version // 1.2 or v1.2.3
	comma
	stop // the end of a sentence
	newline
)

// token is a word, a character of Chinese, or a mark that parts clauses.
type token struct {
	key        uint64 // the hash of its stem
	start, end int
	shape      shape
	inflected  bool
	quoted     bool // in quotation marks: mentioned, not asked for
	fenced     bool // in a block of code
}

func (t token) isMark() bool { return t.shape >= comma }

// longestQuote bounds, in bytes, the search for a closing quotation mark.
const longestQuote = 160

// tokenize appends the tokens of text to tokens.
func tokenize(tokens []token, text string) []token {
	quoteEnd, fenced := 0, false
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		t := token{key: uint64(r), start: i, end: i + size, quoted: i < quoteEnd, fenced: fenced}
		i = t.end
		switch {
		case r == ' ':
			continue
		case isIdeograph(r):
			t.shape = ideograph
		case isWordRune(r):
			i = chunkEnd(text, i)
			t.end = i
			tokens = appendChunk(tokens, text, t)
			continue
		case r == '\n':
			t.shape = newline
		case strings.ContainsRune(",、:()—", r):
			t.shape = comma
		case strings.ContainsRune(".!?;。", r):
			t.shape = stop
		case strings.HasPrefix(text[t.start:], "```"):
			fenced, i = !fenced, t.start+3
			continue
		default:
			if !t.quoted {
				quoteEnd = closingQuote(text, r, t.start, i)
			}
			continue
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// closingQuote returns where the quotation that r opens at text[start:from]
// ends, or 0. Marks around the whole text quote nothing.
func closingQuote(text string, r rune, start, from int) int {
	closer := r
	switch r {
	case '"', '\'', '`':
	case '“', '「', '《':
		closer++
	default:
		return 0
	}
	line, _, _ := strings.Cut(text[from:min(len(text), from+longestQuote)], "\n")
	at := strings.IndexRune(line, closer)
	end := from + at + utf8.RuneLen(closer)
	if at < 0 || start == 0 && end == len(text) {
		return 0
	}
	return end
}

func isIdeograph(r rune) bool {
	return r >= 0x4e00 && r <= 0x9fff || r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsDigit(r) || unicode.IsLetter(r) && !isIdeograph(r)
}

// chunkEnd returns the end of the run of letters, digits and inner punctuation
// that goes on at text[i].
func chunkEnd(text string, i int) int {
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isWordRune(r):
		case strings.HasPrefix(text[i:], "://"):
			size = 3
		case strings.HasPrefix(text[i:], "++"):
			return i + 2
		case r == '.' || r == '/' || r == '-' || r == '\'':
			if next, _ := utf8.DecodeRuneInString(text[i+1:]); !isWordRune(next) {
				return i
			}
		default:
			return i
		}
		i += size
	}
	return i
}

// appendChunk appends a name as one token, and "thread-safe" or "read/write"
// as their words.
func appendChunk(tokens []token, text string, t token) []token {
	chunk := text[t.start:t.end]
	t.shape = shapeOf(chunk)
	if t.shape != word {
		t.key, _ = hashWord(chunk, false)
		return append(tokens, t)
	}
	for end := t.end; t.start < end; t.start = t.end + 1 {
		t.end = end
		if at := strings.IndexAny(text[t.start:end], "-/"); at >= 0 {
			t.end = t.start + at
		}
		t.key, t.inflected = hashWord(text[t.start:t.end], true)
		tokens = append(tokens, t)
	}
	return tokens
}

func shapeOf(chunk string) shape {
	dot := strings.LastIndexByte(chunk, '.')
	digits := strings.TrimPrefix(chunk, "v")
	numeric := digits != "" && digits[0] >= '0' && digits[0] <= '9'
	switch {
	case numeric && dot >= 0:
		return version
	case numeric && strings.Trim(digits, "0123456789") == "":
		return number
	case strings.Count(chunk, "/") > 1, dot > 1 && len(chunk)-dot <= 5:
		return path
	case dot >= 0, strings.Contains(chunk, "_"):
		return identifier
	}
	return word
}

// hashWord hashes s in lower case, with FNV-1a. Stored weights are keyed by it.
func hashWord(s string, stemmed bool) (key uint64, inflected bool) {
	w := make([]byte, 0, 64)
	for _, r := range s {
		if r != '\'' {
			w = utf8.AppendRune(w, unicode.ToLower(r))
		}
	}
	if stemmed {
		w, inflected = uninflect(w)
		w = respell(w)
	}
	key = 14695981039346656037
	for _, b := range w {
		key = (key ^ uint64(b)) * 1099511628211
	}
	return key, inflected
}

// uninflect takes the ending off an English plural, past tense or participle.
func uninflect(w []byte) (stem []byte, inflected bool) {
	n := len(w)
	switch {
	case n < 4:
		return w, false
	case n > 4 && (ends(w, "ies") || ends(w, "ied")):
		return append(w[:n-3], 'y'), true
	case ends(w, "xes"):
		return w[:n-2], true
	case ends(w, "s") && !ends(w, "ss") && !ends(w, "us"):
		stem, _ = uninflect(w[:n-1]) // "warnings"
		return stem, true
	case ends(w, "ing"):
		stem = w[:n-3]
	case ends(w, "ed") && !ends(w, "eed"):
		stem = w[:n-2]
	}
	n = len(stem)
	switch {
	case n < 2 || !bytes.ContainsAny(stem, "aeiouy"):
		return w, false
	case n > 3 && stem[n-1] == stem[n-2] && !among(stem[n-1], "flsz"):
		return stem[:n-1], true // "debugging"
	case n == 2, n == 3 && among(stem[1], "aeiouy") && !among(stem[2], "wxy"):
		return append(stem, 'e'), true // "racing"
	}
	return stem, true
}

// respell makes "migrate" meet the stem of "migrated", and British spelling American.
func respell(w []byte) []byte {
	if len(w) > 4 && ends(w, "e") {
		w = w[:len(w)-1]
	}
	if n := len(w); n > 5 && (ends(w, "is") || ends(w, "ys")) {
		w[n-1] = 'z'
	} else if ends(w, "isation") {
		w[n-6] = 'z'
	}
	return w
}

func ends(w []byte, suffix string) bool {
	return len(w) >= len(suffix) && string(w[len(w)-len(suffix):]) == suffix
}

func among(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }

// chain hashes a sequence one key at a time.
func chain(sofar, key uint64) uint64 {
	h := (sofar*31 ^ key) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

// normalize trims text, composes its accents, and gives full-width forms and apostrophes their ASCII shape.
func normalize(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r >= '!'+0xfee0 && r <= '~'+0xfee0:
			return r - 0xfee0
		case r == '‘' || r == '’':
			return '\''
		case r == '\r' || r == 0xfeff:
			return -1
		}
		return r
	}, norm.NFC.String(text)))
}
