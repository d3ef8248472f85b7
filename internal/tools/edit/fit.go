package edit

import (
	"slices"
	"strings"
	"sync"
)

// style is how a file is written.
type style struct {
	// step returns the file's usual step of indentation, or "" if it has none.
	step func() string
}

func newStyle(content string) style {
	return style{step: sync.OnceValue(func() string { return usualStep(content) })}
}

// fit rewrites new for the place where old loosely matched found: with the file's
// indentation, and its quotes and spaces. It reports false unless it can be sure.
func (s style) fit(found, old, new string, startsLine bool) (fitted string, ok bool) {
	// The indentation of the line after a match is not part of the match.
	if last := old[strings.LastIndexByte(old, '\n')+1:]; isBlank(last) && last != "" {
		old = strings.TrimSuffix(old, last)
		if !strings.HasSuffix("\n"+new, "\n"+last) {
			return "", false
		}
		new = strings.TrimSuffix(new, last)
	}
	m := match{found: strings.Split(found, "\n"), old: strings.Split(old, "\n"), new: strings.Split(new, "\n")}
	if len(m.found) != len(m.old) || !startsLine && indentOf(old) != "" {
		return "", false
	}
	indents, ok := m.indents(startsLine, s.step)
	if !ok {
		return "", false
	}
	bodies, ok := m.bodies()
	if !ok {
		return "", false
	}
	for i := range bodies {
		bodies[i] = indents[i] + bodies[i]
	}
	fitted = strings.Join(bodies, "\n")
	return fitted, fitted != found
}

// match is the lines of a loose match. Each of old is like the same line of found.
type match struct{ found, old, new []string }

// body returns a line without its indentation.
func body(line string) string { return line[len(indentOf(line)):] }

// bodies returns the new lines without indentation. One that the edit leaves alone is the file's own.
func (m match) bodies() (bodies []string, ok bool) {
	places := map[string][]int{}
	for i, line := range m.old {
		places[body(line)] = append(places[body(line)], i)
	}
	kept, doubtful := make([]bool, len(m.old)), m.doubtfulQuotes()
	for _, line := range m.new {
		text := body(line)
		if at := places[text]; len(at) > 0 {
			places[text] = at[min(1, len(at)-1):]
			text, kept[at[0]] = body(m.found[at[0]]), true
		} else if strings.ContainsAny(text, doubtful) {
			text = m.requote(text)
			if text == "" {
				return nil, false
			}
		}
		bodies = append(bodies, text)
	}
	for i := range m.old {
		if !kept[i] && spacesMayMatter(m.old[i], m.found[i]) {
			return nil, false
		}
	}
	return bodies, true
}

// spacesMayMatter reports whether two lines differ in spaces that may be within a string.
func spacesMayMatter(a, b string) bool {
	fromFirstQuote := func(line string) string {
		line = strings.Map(straight, strings.TrimSpace(line))
		if first := strings.IndexAny(line, "\"'`"); first >= 0 {
			return line[first:]
		}
		return ""
	}
	return fromFirstQuote(a) != fromFirstQuote(b)
}

const curlyQuotes, quotes = "‘’“”", `‘’“”'"`

func quotesOf(line string) []rune {
	return slices.DeleteFunc([]rune(line), func(r rune) bool { return !strings.ContainsRune(quotes, r) })
}

// doubtfulQuotes returns the quotes that the model may have written for others.
func (m match) doubtfulQuotes() (doubtful string) {
	old, found := quotesOf(strings.Join(m.old, "")), quotesOf(strings.Join(m.found, ""))
	if !slices.ContainsFunc(found, isCurly) {
		doubtful = curlyQuotes
	}
	for i, quote := range old[:min(len(old), len(found))] {
		switch {
		case quote == found[i] || strings.ContainsRune(doubtful, quote):
		case isCurly(quote):
			doubtful += curlyQuotes
		default:
			doubtful += string(quote)
		}
	}
	return doubtful
}

// requote gives a changed line the quotes of the file's line that it replaces: the one
// that has the same quotes in old, and the same text up to the first. It returns "" if none has.
func (m match) requote(text string) string {
	opening, written := text[:strings.IndexAny(text, quotes)+1], quotesOf(text)
	var actual []rune
	for i, line := range m.old {
		if !strings.HasPrefix(body(line), opening) || !slices.Equal(quotesOf(line), written) {
			continue
		}
		if actual != nil && !slices.Equal(actual, quotesOf(m.found[i])) {
			return ""
		}
		actual = quotesOf(m.found[i])
	}
	if len(actual) != len(written) {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(quotes, r) {
			r, actual = actual[0], actual[1:]
		}
		return r
	}, text)
}
