// Package scoring estimates from a task's text, in English or Chinese, how hard
// it is and which way of reasoning suits it.
//
// Start with [New] and [Scorer.Score]. Equal text gives equal results, each with
// its reasons, and nothing uses the network. [Fit] adapts the scorer to labelled
// tasks.
package scoring

import "cmp"

// The values of [Options.Method].
const (
	Learned = "learned" // a fitted model, held to common sense
	Signals = "signals" // a point for each signal word, and for length
)

// The default thresholds, which set the scale of a score.
const (
	hardScore = 3
	easyScore = -1
)

// Options configures a [Scorer]. The zero Options is the default.
type Options struct {
	// Method is [Learned] (also when empty) or [Signals].
	Method string
	// Hard and Easy are further signal words and phrases, worth +1 and -1.
	Hard, Easy []string
	// Weights replaces the shipped weights of [Learned].
	Weights *Weights
}

// Scorer classifies tasks. It is safe for concurrent use.
type Scorer struct {
	signals bool
	own     lexicon
	weights *Weights
}

// New returns a Scorer. It is cheap.
func New(opts Options) *Scorer {
	s := &Scorer{signals: opts.Method == Signals, own: lexicon{}, weights: cmp.Or(opts.Weights, Shipped())}
	for _, phrase := range opts.Hard {
		s.own.add(normalize(phrase), hard)
	}
	for _, phrase := range opts.Easy {
		s.own.add(normalize(phrase), easy)
	}
	return s
}

// Result is what a [Scorer] makes of a task.
type Result struct {
	// Score is hard from 3 up and easy from -1 down, at the default thresholds.
	Score float64
	// Why holds the reasons for Score, such as "refactor +1" or "light work (typo) -2.5".
	Why []string
	// Mode is [Spec], [React], [Weak], or [None] for text that holds no task.
	Mode Mode
	// ModeWhy holds the reasons for Mode.
	ModeWhy []string
	// Complex says that the task calls for thought about structure and edge
	// cases, where a simple one should converge fast.
	Complex bool
}

// Score classifies a task, in time proportional to its length.
func (s *Scorer) Score(text string) Result {
	d := parse(text, s.own)
	var score, lean tally
	if s.signals {
		score, lean = signalScore(d), signalLean(d)
	} else {
		score, lean = s.weights.learned(d)
	}
	result := Result{Score: round(score.total), Why: score.explain()}
	involved := d.length > shortText || has(d.terms, hard|grave)
	result.Complex = result.Score >= hardScore || result.Score > easyScore && involved
	switch {
	case d.isSmallTalk():
		result.Mode, result.ModeWhy = None, []string{"a greeting, or no task"}
	case lean.total <= -1:
		result.Mode, result.ModeWhy = Spec, lean.supporters()
	case lean.total >= 1:
		result.Mode, result.ModeWhy = React, lean.supporters()
	default:
		result.Mode, result.ModeWhy = Weak, []string{"no clear sign of a fix or a build"}
	}
	return result
}
