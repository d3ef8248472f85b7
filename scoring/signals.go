package scoring

import (
	"fmt"
	"slices"
)

// The lengths, in characters, that earn points under [Signals].
const (
	shortText    = 120
	longText     = 800
	veryLongText = 2000
)

// signalScore gives a point for each hard word, takes one for each easy word,
// and adds the points for length.
func signalScore(d *document) tally {
	var score tally
	words := distinct(slices.Concat(d.own, d.terms), term.isSignal)
	for _, t := range words {
		score.add(d.spelling(t), signalPoints(t))
	}
	switch {
	case d.length >= veryLongText:
		score.add(fmt.Sprintf("very long (%d characters)", d.length), 2)
	case d.length >= longText:
		score.add(fmt.Sprintf("long (%d characters)", d.length), 1)
	case d.length <= shortText && !has(words, hard):
		score.add("short", -1)
	}
	return score
}

func signalPoints(t term) float64 {
	if t.is(hard) {
		return 1
	}
	return -1
}

// signalLean weighs words of building (positive) against words of fixing
// (negative). The verb that opens the task outweighs any two others.
func signalLean(d *document) tally {
	var lean tally
	terms := opening(d.terms)
	for _, t := range distinct(terms, func(t term) bool { return t.is(fix | fault | maintain | build) }) {
		points := 1.0
		if t.start == terms[0].start && t.is(verb) {
			points = 3
		}
		if !t.is(build) {
			points = -points
		}
		lean.add(d.spelling(t), points)
	}
	return lean
}
