package correct

import (
	"maps"
	"slices"
	"strings"
)

// inferTool picks the tool for a name that nothing has, by the arguments and the words of the name.
func (c *call) inferTool() {
	words := wordsIn(c.name)
	if slices.ContainsFunc(words, func(word string) bool { return among(word, otherDeeds) }) {
		return
	}
	names := slices.Collect(maps.Keys(c.arguments))
	for _, s := range shapes {
		named := s.words == "" || slices.ContainsFunc(words, func(word string) bool { return among(word, s.words) })
		lacks := func(needed string) bool {
			return !slices.ContainsFunc(names, func(name string) bool { return isCalled(name, needed) })
		}
		if named && !slices.ContainsFunc(s.arguments, lacks) {
			c.name = s.tool
			return
		}
	}
}

func isCalled(name, others string) bool {
	_, found := lookupLoosely([]alias{{strings.Fields(others)[0], others}}, name, argumentFillers)
	return found
}
