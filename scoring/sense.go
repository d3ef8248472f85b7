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

// subject names what a verdict rests on. Reasons are logged, so it repeats no
// word that the lexicon lacks: that could be a secret.
func (d *document) subject(v verdict) string {
	switch {
	case v.term.class != 0:
		return d.spelling(v.term)
	case v.ruling == demanding:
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
	clauses := d.clauses(d.terms)
	var slight, order, worry verdict
	var asides []clause
	otherWork := false
	for i, c := range clauses {
		if d.length > instructionLength && i > 0 && (slight.ruling == undecided || !c.isOrder()) {
			continue
		}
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
	if at := slices.IndexFunc(d.terms, func(t term) bool { return t.is(hardClasses | symptom) }); at >= 0 {
		return verdict{demanding, d.terms[at]}
	}
	if d.describesAtLength() {
		return verdict{ruling: demanding}
	}
	return verdict{}
}

// describesAtLength reports whether the task takes a full sentence and names
// nothing trivial. It may then be hard in words that the lexicon lacks.
func (d *document) describesAtLength() bool {
	terms, sentence := opening(d.terms), 8
	if len(terms) < sentence {
		return false
	}
	if terms[0].is(verb) {
		sentence += 4
	}
	if terms[0].shape == ideograph {
		sentence += 3
	}
	return len(terms) >= sentence && !has(terms, easyClasses|tooling)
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
	for i := range c.terms {
		c.terms[i].class &^= hardClasses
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
