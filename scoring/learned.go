package scoring

import (
	"math"
	"slices"
	"strings"
)

const (
	// baseLabel names the score of a task that has nothing else to go by.
	baseLabel = "base"
	// phrasingLabel names what grammar and the form of words add up to.
	phrasingLabel = "phrasing"
	// mostReasons and leastPoints choose which of the model's reasons are given.
	mostReasons = 5
	leastPoints = 0.1
	// hintedLean is the lean that chooses a mode when words only hint at one.
	hintedLean = 1.5
)

// learned predicts a task's score and its lean towards a build or a fix, and
// holds both to common sense.
func (w *Weights) learned(d *document) (score, lean tally) {
	if d.isSmallTalk() {
		score.add("no task", 2*easyScore)
		return score, lean
	}
	v := d.judge()
	sums := w.predict(d, v)
	score, lean = sums[difficulty], sums[leaning]
	score.reasons = slices.DeleteFunc(score.reasons, func(r reason) bool { return r.label == baseLabel || math.Abs(r.points) < leastPoints })
	slices.SortStableFunc(score.reasons, byWeight)
	score.reasons = score.reasons[:min(len(score.reasons), mostReasons)]
	if bounded, why := v.ruling.bound(score.total); bounded != score.total {
		score.add(why+" ("+d.subject(v)+")", bounded-score.total)
	}
	for _, t := range d.own {
		score.add(d.spelling(t), signalPoints(t))
	}
	slices.SortStableFunc(score.reasons, byWeight)
	return score, d.heedOpening(lean)
}

// predict sums each head, with one reason for all the features of one label.
func (w *Weights) predict(d *document, v verdict) (sums [heads]tally) {
	features := d.features(v)
	places := make(map[string]int, len(features)/2)
	for _, f := range features {
		label := f.label
		if label == "" {
			label = d.text[f.start:f.end]
		}
		at, ok := places[label]
		if !ok {
			at = len(places)
			places[label] = at
			label = strings.ToLower(label)
		}
		for head, learned := range w.lookup(f.key) {
			if !ok {
				sums[head].add(label, 0)
			}
			points := f.value * (f.prior[head] + learned)
			sums[head].total += points
			sums[head].reasons[at].points += points
		}
	}
	return sums
}

func isQuestion(terms []term) bool {
	return terms[0].is(ask) || slices.ContainsFunc(terms, func(t term) bool { return t.is(ask) && t.shape == ideograph })
}

// heedOpening lets a task that says what it is overrule the model, and leaves a
// question, or a text with no word of fixing or building, undecided.
func (d *document) heedOpening(lean tally) tally {
	terms := opening(d.terms)
	if len(terms) == 0 {
		return tally{}
	}
	opener := terms[0]
	switch {
	case opener.is(verb) && opener.is(fix|maintain) && lean.total > -1 && !opener.is(change):
		lean.add(d.spelling(opener), -1.5-lean.total)
	case opener.is(verb) && opener.is(build) && lean.total < 1 && (!opener.is(insert) && !opener.is(offer) || !has(terms, fault|fix)):
		lean.add(d.spelling(opener), 1.5-lean.total)
	case has(terms, fault|fix|build|maintain):
	case d.length <= instructionLength && isQuestion(terms):
		return tally{}
	case !has(terms, symptom|care|offer|change|small|slip|tooling) || math.Abs(lean.total) < hintedLean:
		return tally{}
	}
	return lean
}
