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

// clauses splits the task at marks, at each "and" that a verb follows, and at an
// order that ends a preamble. It leaves out code, and what is not to be done.
func (d *document) clauses() []clause {
	var clauses []clause
	for terms := d.terms; len(terms) > 0; {
		terms = opening(terms)
		end := 0
		for end < len(terms) && !partsClauses(terms, end) {
			end++
		}
		c := clause{terms: terms[:end]}
		terms = terms[end:]
		if end == 0 || c.terms[0].fenced || c.terms[0].is(not) && end > 1 && c.terms[1].is(verb) {
			continue
		}
		// "Renaming a folder loses its tags" asks for no renaming.
		// Nor does "迁移文档" or "迁移做完了" ask for a migration.
		first, last := c.terms[0], c.terms[end-1]
		namesTopic := first.is(hardClasses) && end > 1 && (c.terms[1].is(prose) || d.spelling(last) == "了")
		isNoun := namesTopic || strings.HasSuffix(d.spelling(first), "ing")
		if first.is(verb) && !isNoun {
			c.verb = first
		}
		c.chinese = slices.ContainsFunc(c.terms, func(t term) bool { return d.text[t.end-1] >= 0x80 && !t.quoted })
		clauses = append(clauses, c)
	}
	return clauses
}

// partsClauses reports whether a clause ends before terms[i].
func partsClauses(terms []term, i int) bool {
	switch t := terms[i]; {
	case t.quoted:
		return false
	case i > 0 && t.is(chore|fix) && !t.inflected && terms[i-1].is(filler):
		return !terms[0].is(verb|not) && t.shape == word // "all that is left is to bump the version"
	case !t.is(and):
		return t.isMark()
	}
	next := opening(terms[i:min(len(terms), i+5)])
	if len(next) > 1 && terms[i-1].is(hardClasses) && next[1].is(artefact|prose|tests) {
		return false // "the security and audit modules"
	}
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
	case isSerious && c.onlyQualifies(serious):
		return verdict{torn, c.terms[serious]}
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

// isSerious reports whether the term at i makes for hard work, alone or with its neighbours.
func (c clause) isSerious(i int) bool {
	t, nearby := c.terms[i], c.around(i)
	switch {
	case t.quoted:
		return t.is(grave) && c.verb.is(fix) && has(c.terms[:min(len(c.terms), 12)], fault)
	case t.is(grave):
		return true
	case t.is(puzzle) && t.is(fault):
		return !c.verb.is(build) // "fails at random", but not "place the food at random"
	case t.is(symptom):
		return has(nearby, puzzle) || has(nearby, deep) && !has(nearby, small)
	case t.is(relocate) && (i == 0 || c.chinese):
		isMinor := func(t term) bool { return t.shape == version || t.is(prose|setting) && !t.is(relocate) }
		return has(nearby, platform) && !slices.ContainsFunc(nearby, isMinor)
	}
	return t.is(hard) && t.is(verb) && has(nearby, scope) // "refactor the whole system"
}

// onlyQualifies reports whether the grave term at i may only say where some small
// thing is, as in "give the flag of the encryption tool a better name".
func (c clause) onlyQualifies(i int) bool {
	t, after := c.terms[i], c.terms[i+1:]
	isOwnVerb := i == 0 && c.verb.is(verb)
	builds := c.verb.is(build) && !c.verb.is(insert)
	statesPuzzle := !c.verb.is(verb) && !c.chinese && has(c.terms, puzzle)
	isTheFault := t.is(fault|symptom) && (c.endsPhrase(i) || statesPuzzle)
	if t.quoted || isOwnVerb || builds || isTheFault {
		return false
	}
	isSmall := func(t term) bool {
		return t.is(slip|trifle|prose|setting) && !t.is(verb) || t.quoted && t.shape <= ideograph
	}
	if c.chinese {
		return slices.ContainsFunc(after, isSmall)
	}
	return slices.ContainsFunc(c.terms, isSmall) && (!c.isInObject(i) || !c.endsPhrase(i))
}

// around returns the terms within reach of the one at i.
func (c clause) around(i int) []term { return c.terms[max(i-12, 0):min(i+13, len(c.terms))] }

// isSlight reports whether the term at i names a trivial change.
func (c clause) isSlight(i int) bool {
	t, after := c.terms[i], c.terms[i+1:min(i+13, len(c.terms))]
	switch {
	case t.quoted && t.shape != path:
		// `change "Submit" to "Save"`
		return len(after) > 1 && !after[0].quoted && after[0].is(link|change) && after[1].quoted &&
			t.shape <= ideograph && (c.verb.is(fix) || c.setsValue(i)) && !t.is(hardClasses|platform) &&
			!after[1].is(hardClasses|platform)
	case len(after) > 0 && after[0].is(artefact) && !t.is(verb):
		return false // "the comment parser"
	case !c.verb.is(verb) && i > 1 && c.denies(i):
		return false
	case t.is(slip):
		return true
	case t.is(chore) && (i == 0 && c.verb.is(chore) || c.chinese && !c.verb.is(fix|build)):
		return !c.isSerious(i) && (!c.chinese || !has(after, fault))
	case c.verb.is(build) && !c.verb.is(insert):
		return false // "implement comments"
	case t.is(prose):
		return c.endsPhrase(i) || !c.chinese && c.isInObject(i) && c.verb.is(change|maintain)
	case t.is(trifle):
		return c.isInObject(i) && (c.endsPhrase(i) || len(after) > 1 && after[1].is(link) && c.verb.is(change))
	case t.is(setting):
		return c.endsPhrase(i) && c.isInObject(i) && c.setsValue(i)
	}
	bareSetting := c.terms[0].is(setting) && len(c.terms) <= 4 && !has(c.terms, fault) // "version 1.2 -> 1.3"
	return t.shape == version && (c.setsValue(i) || bareSetting)
}

// denies reports whether the term at i is what the task is said not to be, as in
// "it's not just a rename".
func (c clause) denies(i int) bool {
	before := c.terms[max(i-4, 0):i]
	at := slices.IndexFunc(before, func(t term) bool { return t.is(not) })
	return at >= 0 && has(before[at:], article) && !has(before[at:], link|verb)
}

// setsValue reports whether a verb of changing governs the term at i alone.
func (c clause) setsValue(i int) bool {
	nearby := c.around(i)
	return (c.verb.is(change) || c.chinese && has(nearby, change)) && !has(nearby, scope)
}

// endsPhrase reports whether the noun at i is the thing itself, as in "a
// comment", and does not describe another, as in "comment moderation".
func (c clause) endsPhrase(i int) bool {
	if i+1 == len(c.terms) {
		return true
	}
	next := c.terms[i+1]
	return next.is(link|and|easyClasses) || next.quoted || next.shape > ideograph ||
		c.chinese && next.is(verb|fault|filler)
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
		if slight > serious || small.is(prose|trifle) && (!big.is(fault) || has(c.terms, insert|change)) {
			return verdict{trivial, small}
		}
	case slight < serious:
		// A comment about a deadlock is trivial; comments that deadlock are not.
		joint := slices.IndexFunc(c.terms[slight:serious], func(t term) bool { return t.is(link) })
		onlySlip := small.is(slip) && (!big.is(fault) || !c.endsPhrase(serious))
		onlyAbout := c.verb.is(verb) && (joint < 0 || c.terms[slight+joint].is(topic))
		if onlySlip || onlyAbout && (!small.is(setting) || !big.is(fault)) {
			return verdict{trivial, small}
		}
	case !has(c.terms[serious:slight], link), small.is(slip) && !c.verb.is(verb), c.verb.is(ask):
		return verdict{trivial, small} // "the deadlock guide"
	}
	return verdict{torn, small}
}
