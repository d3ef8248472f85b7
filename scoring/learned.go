package scoring

import (
	"slices"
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
	return score, d.settleLean(d.leanTally(effects))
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
