package search

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLiterals is how many literals are worth looking for, one after another.
const maxLiterals = 16

// matcher is a regular expression and a quick way to rule out most lines. A search
// of Go's own source takes 0.1 s of CPU if it has a literal, and 1.9 s if not.
type matcher struct {
	re *regexp.Regexp
	// Every matching line holds one of the literals, if there are any. With fold,
	// that is so of both after [appendFolded].
	literals []literal
	fold     bool
}

func compile(pattern string) (*matcher, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	need := required(tree)
	m := &matcher{re: re, fold: need.fold}
	for _, text := range need.anyOf {
		if m.fold {
			text = string(appendFolded(nil, []byte(text)))
		}
		m.literals = append(m.literals, newLiteral(text))
	}
	return m, nil
}

// requirement says that a match holds one of some strings. The zero value says nothing.
type requirement struct {
	anyOf    []string
	shortest int
	fold     bool
}

func required(re *syntax.Regexp) (need requirement) {
	switch re.Op {
	case syntax.OpLiteral:
		return requiredByLiteral(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := required(sub); other.shortest > need.shortest {
				need = other
			}
		}
	case syntax.OpAlternate:
		need = required(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			other := required(sub)
			need.anyOf = append(need.anyOf, other.anyOf...)
			need.shortest = min(need.shortest, other.shortest)
			need.fold = need.fold || other.fold
		}
		slices.Sort(need.anyOf)
		need.anyOf = slices.Compact(need.anyOf)
	}
	if need.shortest == 0 || len(need.anyOf) > maxLiterals {
		return requirement{}
	}
	return need
}

// requiredByLiteral keeps the longest run of runes that comparing bytes can find.
func requiredByLiteral(runes []rune, fold bool) requirement {
	var longest string
	for run := range strings.FieldsFuncSeq(string(runes), func(r rune) bool {
		return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	if longest == "" {
		return requirement{}
	}
	need := requirement{[]string{longest}, len(longest), fold}
	// Two letters of ASCII have a case outside it: the Kelvin sign and the long s.
	if fold && strings.ContainsAny(longest, "kK") {
		need.anyOf = append(need.anyOf, "\u212A")
	}
	if fold && strings.ContainsAny(longest, "sS") {
		need.anyOf = append(need.anyOf, "\u017F")
	}
	return need
}

// appendFolded sets the bit of each byte that tells ASCII's cases apart. That
// also confuses some other bytes, which the regular expression then tells apart.
func appendFolded(dst, src []byte) []byte {
	dst = append(dst, src...)
	rest := dst[len(dst)-len(src):]
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return dst
}

// literal is searched for from its rarest byte, since [bytes.Index] skips ahead to
// the first byte that it is given.
type literal struct{ head, tail []byte }

func newLiteral(text string) literal {
	const commonFirst = " \t,e0trnasiocdlu.p)(f1m\"g/_hxb=:2vy-SAETRCI{}*wkO"
	rarity := func(b byte) uint { return uint(strings.IndexByte(commonFirst, b)) }
	rarest := 0
	for i := range len(text) {
		if rarity(text[i]) > rarity(text[rarest]) {
			rarest = i
		}
	}
	return literal{[]byte(text[:rarest]), []byte(text[rarest:])}
}

// index returns a place within the first occurrence, or len(haystack).
func (l literal) index(haystack []byte) int {
	for at := 0; ; at++ {
		i := bytes.Index(haystack[at:], l.tail)
		if i < 0 {
			return len(haystack)
		}
		at += i
		if bytes.HasSuffix(haystack[:at], l.head) {
			return at
		}
	}
}
