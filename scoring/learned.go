package scoring

import (
	"math"
	"slices"
)

// The leans that choose a mode when words only hint at one, and when they say no
// more than that something is to change.
const (
	hintedLean = 1.5
	changeLean = 4
)

// learned predicts a task's score and its lean towards a build or a fix, and
// holds both to common sense.
func (w *Weights) learned(d *document) (score, lean tally) {
	if d.isSmallTalk() {
		score.add("no task", 2*easyScore)
		return score, lean
	}
	v := d.judge()
	effects := w.effects(d.features(v))
	score = d.scoreTally(effects, v)
	for _, t := range d.own {
		score.add(d.spelling(t), signalPoints(t))
	}
	slices.SortStableFunc(score.reasons, byWeight)
	return score, d.heedOpening(d.leanTally(effects))
}

// effects weighs the features, and sums those of each cause.
func (w *Weights) effects(features []feature) []effect {
	effects := make([]effect, 0, len(features)/4)
	places := make(map[cause]int, len(features)/4)
	for _, f := range features {
		at, ok := places[f.cause]
		if !ok {
			at, places[f.cause] = len(effects), len(effects)
			effects = append(effects, effect{cause: f.cause})
		}
		for head, learned := range w.lookup(f.key) {
			effects[at].points[head] += f.value * (f.prior[head] + learned)
		}
	}
	return effects
}

func isQuestion(terms []term) bool {
	return terms[0].is(ask) || slices.ContainsFunc(terms, func(t term) bool { return t.is(ask) && t.shape == ideograph })
}

// heedOpening lets a task that says what it is overrule the model, and leaves a
// question, a chore, or a text with no word of fixing or building, undecided.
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
	case d.length <= instructionLength && (isQuestion(terms) || opener.is(chore) && lean.total > 0):
		return tally{}
	case has(terms, symptom|care|offer|small|slip|tooling) && math.Abs(lean.total) >= hintedLean:
	case !has(terms, change) || math.Abs(lean.total) < changeLean:
		return tally{}
	}
	return lean
}
