package scoring

import "slices"

// ruling is what common sense makes of a task, whatever the model predicts.
type ruling uint8

const (
	undecided ruling = iota
	trivial          // easy
	modest           // never hard
	torn             // has signs of both: medium
	demanding        // never easy
	severe           // hard
)

// verdict is a ruling and the term that it rests on.
type verdict struct {
	ruling ruling
	term   term
}

// unmarked is the verdict on a task that shows no sign of being small.
var unmarked = verdict{ruling: demanding}

// subject names what a verdict rests on. Reasons are logged, so it repeats no
// word that the lexicon lacks: that could be a secret.
func (d *document) subject(v verdict) string {
	switch {
	case v.term.class != 0:
		return d.spelling(v.term)
	case v == unmarked:
		return "nothing trivial"
	}
	return "a new value"
}

// instructionLength is the most characters that are read as one instruction. A
// longer text is a report or a specification, and mentions much in passing.
const instructionLength = 400

// judge rules on the task. It also takes the weight off hard words that a trivial
// clause only mentions.
func (d *document) judge() verdict {
	if d.isSmallTalk() {
		return verdict{}
	}
	var slight, order, worry verdict
	var asides []clause
	otherWork := false
	for i, c := range d.deciding(d.clauses()) {
		switch v := c.judge(); {
		case v.ruling == trivial:
			slight = first(slight, v)
			c.mute()
		case v.ruling == severe && (c.isOrder() || i == 0 && c.verb.is(verb) && len(c.terms) > 1):
			order = first(order, v)
		case v.ruling == severe && c.isAside(v.term):
			asides = append(asides, c)
		case v.ruling != undecided:
			worry = first(worry, v)
		case c.isOrder() && c.verb.is(build|fix|hard):
			otherWork = true
		}
	}
	for _, c := range asides {
		if slight.ruling == undecided {
			worry = first(worry, c.judge())
		} else {
			c.mute()
		}
	}
	return d.rule(slight, order, worry, otherWork)
}

// deciding returns the clauses that have a say. In a long text they are the
// opening one and, unless that is a title, the first order. The other orders
// count only as they may show that a trivial task is not all there is.
func (d *document) deciding(clauses []clause) []clause {
	if d.length <= instructionLength || len(clauses) == 0 {
		return clauses
	}
	lead := 1
	if !clauses[0].isOrder() && !hasTitle(d.text) {
		lead = 2
	}
	orders := slices.DeleteFunc(clauses[1:],
		func(c clause) bool { return !c.isOrder() || c.verb.is(ask) && !c.verb.is(deep) })
	clauses = clauses[:1+len(orders)]
	leading := clauses[:min(lead, len(clauses))]
	if slices.ContainsFunc(leading, func(c clause) bool { return c.judge().ruling == trivial }) {
		return clauses
	}
	return leading
}

// rule combines the verdicts on the clauses: the first trivial one, the first
// order to do something hard, and the first other sign of difficulty.
func (d *document) rule(slight, order, worry verdict, otherWork bool) verdict {
	long := d.length > instructionLength
	switch {
	case order.ruling != undecided:
		return order
	case slight.ruling != undecided && worry.ruling != undecided:
		return verdict{torn, slight.term}
	case slight.ruling != undecided && (otherWork || long || d.isOpenEnded(slight.term)):
		return verdict{modest, slight.term}
	case slight.ruling != undecided:
		return slight
	case worry.ruling == severe && long:
		return verdict{demanding, worry.term}
	case worry.ruling != undecided || long:
		return worry
	}
	// "It hangs after a day. Find out why."
	if at := slices.IndexFunc(d.terms, func(t term) bool { return t.is(symptom) }); at >= 0 && has(d.terms, puzzle) {
		return verdict{severe, d.terms[at]}
	}
	if at := slices.IndexFunc(d.terms, func(t term) bool { return t.is(hardClasses | symptom) }); at >= 0 {
		return verdict{demanding, d.terms[at]}
	}
	if !d.mayBeTrivial() {
		return unmarked
	}
	return verdict{}
}

// mayBeTrivial reports whether anything says that the task is small. One without
// such a sign may be hard in words that the lexicon lacks. A hint will do in a
// few words, but not in a full sentence.
func (d *document) mayBeTrivial() bool {
	terms, sentence := opening(d.terms), 8
	if len(terms) == 0 || has(terms, easyClasses|tooling) {
		return true
	}
	if terms[0].is(verb) {
		sentence += 4
	}
	if terms[0].shape == ideograph {
		sentence += 3
	}
	isHint := func(t term) bool { return t.is(small) && !t.is(fault) || t.shape == version }
	return len(terms) < sentence && (isQuestion(terms) || slices.ContainsFunc(terms, isHint))
}

// isOpenEnded reports whether the task is to work on documents at large, which
// is never hard but can be more than a trifle.
func (d *document) isOpenEnded(subject term) bool {
	return subject.is(prose) && !subject.is(easy) && subject.shape != path && !has(d.terms, chore|slip|trifle|tooling)
}

// isOrder reports whether a clause surely tells the agent to do something. The
// tail of the list "security, audit and migration" does not.
func (c clause) isOrder() bool {
	return c.verb.is(verb) && len(c.terms) > 1 && !c.terms[1].is(and) && (len(c.terms) > 2 || !c.terms[1].is(artefact))
}

// isAside reports whether a clause names a grave subject only to say where the
// work is, as "security:" and "it's in the consensus module" do.
func (c clause) isAside(subject term) bool {
	if c.verb.is(verb) && len(c.terms) > 1 || has(c.terms, fault|symptom|demand) {
		return false
	}
	at := slices.Index(c.terms, subject)
	return len(c.terms) == 1 || has(c.terms[:at], link) || c.terms[len(c.terms)-1].is(artefact|tooling)
}

func (c clause) mute() {
	for i, t := range c.terms {
		if t.is(hardClasses) {
			c.terms[i].class &^= hardClasses | fault
		}
	}
}

func first(sofar, next verdict) verdict {
	if sofar.ruling != undecided {
		return sofar
	}
	return next
}

// margin keeps a bounded score clear of the threshold that it must not cross.
const margin = 0.1

// bound returns the nearest score that the ruling allows, and the reason for it.
func (r ruling) bound(score float64) (float64, string) {
	switch r {
	case trivial:
		return min(score, easyScore-margin), "plainly trivial"
	case modest:
		return min(score, hardScore-margin), "mostly trivial"
	case torn:
		return max(min(score, hardScore-margin), easyScore+margin), "part trivial, part hard"
	case demanding:
		return max(score, easyScore+margin), "not easy"
	case severe:
		return max(score, hardScore+margin), "plainly hard"
	}
	return score, ""
}
