package scoring

import (
	"slices"
	"strings"
)

// clause is one thing that a task asks for or states.
type clause struct {
	terms []term
	// verb is the verb that opens it; the zero term in a mere statement.
	verb    term
	chinese bool
}

// clauses splits terms at marks, and at each "and" that a verb follows. It
// leaves out code, and what the task says not to do.
func (d *document) clauses(terms []term) []clause {
	var clauses []clause
	for len(terms) > 0 {
		terms = opening(terms)
		end := 0
		for end < len(terms) && !partsClauses(terms[end:]) {
			end++
		}
		c := clause{terms: terms[:end]}
		if terms = terms[end:]; end == 0 || c.terms[0].fenced || c.terms[0].is(not) && end > 1 && c.terms[1].is(verb) {
			continue
		}
		// "Renaming a folder loses its tags" asks for no renaming.
		if first := c.terms[0]; first.is(verb) && !strings.HasSuffix(d.text[first.start:first.end], "ing") {
			c.verb = first
		}
		c.chinese = slices.ContainsFunc(c.terms, func(t term) bool { return d.text[t.end-1] >= 0x80 && !t.quoted })
		clauses = append(clauses, c)
	}
	return clauses
}

// partsClauses reports whether a clause ends before terms.
func partsClauses(terms []term) bool {
	if terms[0].quoted || !terms[0].is(and) {
		return terms[0].isMark() && !terms[0].quoted
	}
	next := opening(terms[:min(len(terms), 4)])
	return len(next) > 0 && next[0].is(verb|not) && !next[0].inflected
}

// judge says whether a clause is plainly trivial or plainly hard, going by what
// it acts on rather than by all that it mentions.
func (c clause) judge() verdict {
	slight, isSlight := c.find(c.isSlight)
	serious, isSerious := c.find(c.isSerious)
	switch {
	case isSlight && has(c.terms, stakes):
		return verdict{torn, c.terms[slight]}
	case isSlight && isSerious:
		return c.weigh(slight, serious)
	case isSlight:
		return verdict{trivial, c.terms[slight]}
	case isSerious && c.verb.is(ask) && !c.verb.is(deep):
		return verdict{demanding, c.terms[serious]}
	case isSerious:
		return verdict{severe, c.terms[serious]}
	}
	return verdict{}
}

// find returns the matching term that is nearest to the heart of the clause: its
// verb, or else the first in English and the last in Chinese.
func (c clause) find(matches func(int) bool) (at int, ok bool) {
	for i := range c.terms {
		if matches(i) {
			at, ok = i, true
			if !c.chinese || i == 0 && c.verb.is(verb) {
				break
			}
		}
	}
	return at, ok
}

func (c clause) isSerious(i int) bool { return c.terms[i].is(grave) && !c.terms[i].quoted }

// isSlight reports whether the term at i names a trivial change.
func (c clause) isSlight(i int) bool {
	t, after := c.terms[i], c.terms[i+1:]
	nearby := after[:min(len(after), 12)]
	switch {
	case t.quoted && t.shape != path, len(after) > 0 && after[0].is(artefact) && !t.is(verb):
		return false // "the comment parser"
	case t.is(slip):
		return true
	case t.is(chore) && (i == 0 && c.verb.is(chore) || c.chinese && !c.verb.is(fix|build)):
		porting := t.is(easy) && slices.ContainsFunc(nearby[min(len(nearby), 2):], func(t term) bool { return t.is(language) })
		return !porting && (!c.chinese || !has(nearby, fault))
	case c.verb.is(build) && !c.verb.is(insert):
		return false // "implement comments"
	case t.is(prose):
		return c.endsPhrase(i) || !c.chinese && c.isInObject(i) && c.verb.is(change)
	case t.is(trifle):
		return c.endsPhrase(i) && c.isInObject(i)
	case t.is(setting):
		return c.endsPhrase(i) && c.isInObject(i) && c.setsValue(i)
	}
	return t.shape == version && c.setsValue(i)
}

// setsValue reports whether a verb of changing governs the term at i alone.
func (c clause) setsValue(i int) bool {
	nearby := c.terms[max(i-12, 0):min(i+4, len(c.terms))]
	return (c.verb.is(change) || c.chinese && has(nearby, change)) && !has(nearby, scope)
}

// endsPhrase reports whether the noun at i is the thing itself, as in "a
// comment", and does not describe another, as in "comment moderation".
func (c clause) endsPhrase(i int) bool {
	if i+1 == len(c.terms) {
		return true
	}
	next := c.terms[i+1]
	return next.is(link|and|easyClasses) || next.quoted || next.shape > ideograph || c.chinese && next.is(verb|fault|filler)
}

// isInObject reports whether the term at i belongs to what the verb acts on,
// which in English ends at the first preposition.
func (c clause) isInObject(i int) bool {
	return c.chinese || i < 12 && !has(c.terms[:i], link)
}

// weigh settles a clause that has both a trivial and a grave term.
func (c clause) weigh(slight, serious int) verdict {
	small, big := c.terms[slight], c.terms[serious]
	switch {
	case slight == 0 && c.verb.is(chore):
		return verdict{trivial, small}
	case serious == 0 && c.verb.is(grave):
		if c.isInObject(slight) && small.is(slip|prose) {
			return verdict{torn, small} // "migrate the docs"
		}
		return verdict{severe, big}
	case c.chinese:
		if slight > serious || small.is(prose|trifle) && c.endsPhrase(slight) && !c.verb.is(fix) {
			return verdict{trivial, small}
		}
	case slight < serious:
		// "The message is garbled under load" is about more than a message.
		if small.is(slip) || c.verb.is(verb) && (!small.is(setting) || !big.is(fault)) {
			return verdict{trivial, small}
		}
	case c.isInObject(slight), small.is(slip) && !c.verb.is(verb), !c.endsPhrase(serious), !c.isInObject(serious), c.verb.is(ask):
		return verdict{trivial, small} // "the deadlock guide"
	}
	return verdict{torn, small}
}
