package correct

import (
	"slices"
	"strings"
	"unicode"
)

// lookup returns the own name for another.
func lookup(aliases []alias, name string) (own string, found bool) {
	for _, alias := range aliases {
		if among(name, alias.own) || among(name, alias.others) {
			return alias.own, true
		}
	}
	return name, false
}

// lookupLoosely also tries a name without those of its words that are fillers.
func lookupLoosely(aliases []alias, name, fillers string) (own string, found bool) {
	if own, found := lookup(aliases, name); found {
		return own, true
	}
	words := slices.DeleteFunc(wordsIn(name), func(word string) bool { return among(word, fillers) })
	return lookup(aliases, strings.Join(words, "_"))
}

// wordsIn splits a name in snake_case or camelCase.
func wordsIn(name string) []string {
	var spaced strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return strings.FieldsFunc(spaced.String(), isSeparator)
}

func isSeparator(r rune) bool { return strings.ContainsRune("_-. ", r) }

// among reports whether a name is one of some words, apart from case and separators.
func among(name, words string) bool {
	name = plain(name)
	for word := range strings.FieldsSeq(words) {
		if plain(word) == name {
			return true
		}
	}
	return false
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if isSeparator(r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
