package scoring

import (
	"math"
	"slices"
	"strings"
)

// Most of a learned score is the sum of many small weights, each of which is as
// much noise as signal. Only what a person could agree with is given as a reason.
const (
	mostReasons = 4
	// leastPoints is what a reason with a meaning must weigh.
	leastPoints = 0.3
	// strikingPoints is what any other must weigh, as a word does after tuning.
	strikingPoints = 1.5
)

// wordingLabel stands for all that has no name of its own.
const wordingLabel = "overall wording"

// cause is what a feature is put down to: a measure, or some words of the task.
// The zero cause is the wording at large.
type cause struct {
	measure    string
	start, end int
	class      class
}

// causeOf puts a feature down to its terms, less any that are mere grammar.
func causeOf(first, last term) cause {
	const grammar = link | and | article | filler | greeting
	switch {
	case first.is(grammar) && last.is(grammar):
		return cause{}
	case first.is(grammar):
		first = last
	case last.is(grammar):
		last = first
	}
	switch {
	case first != last:
		return cause{start: first.start, end: last.end}
	case first.shape == ideograph && first.class == 0:
		return cause{} // a character alone would explain nothing
	}
	return cause{start: first.start, end: first.end, class: first.class}
}

// effect is all that one cause adds to each head.
type effect struct {
	cause  cause
	points weight
}

// meanings says why words of some classes raise a score, or lower it. The first
// that fits is given.
var meanings = [...]struct {
	classes class
	raises  bool
	text    string
}{
	{hardClasses | symptom | puzzle, true, "demanding"},
	{scope, true, "wide scope"},
	{build, true, "new work"},
	{large | offer | artefact | platform, true, "sizeable"},
	{easy | chore | slip | trifle | prose, false, "light work"},
	{fix | fault, false, "fixes tend to be small"},
	{ask, false, "mostly reading"},
	{small | setting | change | tooling, false, "small change"},
}

// meaning returns "" when the classes give no ground for a move of that sign.
func (c class) meaning(points float64) string {
	if c&hardClasses != 0 && points < 0 {
		return ""
	}
	for _, m := range meanings {
		if c&m.classes != 0 && m.raises == (points > 0) {
			return m.text
		}
	}
	return ""
}

// scoreTally adds up the effects on difficulty, held within the bounds of the verdict.
func (d *document) scoreTally(effects []effect, v verdict) (score tally) {
	for _, e := range effects {
		points := e.points[difficulty]
		score.total += points
		// Tuning can teach a sign of small work that the lexicon lacks.
		if v == unmarked && points <= -strikingPoints && e.cause.end > 0 && e.cause.class.meaning(points) == "" {
			v = verdict{}
		}
	}
	bounded, ruled := v.ruling.bound(score.total)
	rule := reason{label: ruled, words: d.subject(v), points: bounded - score.total}
	for _, e := range effects {
		points := e.points[difficulty]
		if v.term.end > 0 && e.cause == causeOf(v.term, v.term) && points*rule.points > 0 {
			rule.points += points // the same point, made twice
		} else if r, ok := d.reason(e.cause, points); ok {
			score.note(r)
		}
	}
	slices.SortStableFunc(score.reasons, byWeight)
	score.total, score.reasons = bounded, score.reasons[:min(len(score.reasons), mostReasons)]
	if round(rule.points) != 0 {
		score.note(rule)
	}
	return score
}

// reason words a cause for people, if it is worth their while.
func (d *document) reason(c cause, points float64) (r reason, ok bool) {
	meaning, least := c.class.meaning(points), leastPoints
	switch {
	case math.Abs(points) < leastPoints:
		return r, false
	case c.measure == lengthMeasure && points > 0:
		r.label = "long"
	case c.measure == lengthMeasure:
		r.label = "short"
	case c.measure != "":
		r.label = c.measure
	case meaning != "":
		r.label, r.words = meaning, d.words(c)
	case c.end > 0:
		r.label, r.words, least = "learned from examples", d.words(c), strikingPoints
	default:
		r.label, least = wordingLabel, strikingPoints
	}
	r.points = points
	return r, math.Abs(points) >= least
}

// leanTally adds up the effects on the mode. Its reasons are words of fixing or building.
func (d *document) leanTally(effects []effect) (lean tally) {
	for _, e := range effects {
		points := e.points[leaning]
		lean.total += points
		if points < 0 && e.cause.class&(fix|fault|symptom|maintain) != 0 || points > 0 && e.cause.class&(build|offer) != 0 {
			lean.reasons = append(lean.reasons, reason{label: d.words(e.cause), points: points})
		}
	}
	return lean
}

func (d *document) words(c cause) string {
	return strings.ToLower(d.text[c.start:c.end])
}
