package scoring

import "slices"

// A lean is negative for a fix and positive for a build. A wrong mode is worse
// than none, so a predicted lean counts only past a margin. That of a build is
// the wider, since its mode also starts without the tools for searching.
const (
	fixMargin   = 5
	buildMargin = 7
	// longMargin is for both in a long text, whose many words each weigh less.
	longMargin = 3
	// statedLean is the lean of a task whose opening verb says what it is.
	statedLean = 1.5
)

// settleLean returns the lean that chooses the mode, which is none unless the
// task plainly says what it is or the prediction is clear.
func (d *document) settleLean(lean tally) tally {
	terms := opening(d.terms)
	if len(terms) == 0 {
		return tally{}
	}
	opener := terms[0]
	namesFault := has(terms, fault|fix|symptom)
	ordersBuild := opener.is(verb) && opener.is(build)
	switch {
	case opener.is(verb) && opener.is(fix|maintain) && !opener.is(change):
		if lean.total > -1 {
			lean.add(d.spelling(opener), -statedLean-lean.total)
		}
		return lean
	// "Add" and "allow" open many a fix, so they say less than "create" does.
	case ordersBuild && !opener.is(insert|offer) && !namesFault:
		if lean.total < 1 {
			lean.add(d.spelling(opener), statedLean-lean.total)
		}
		return lean
	case !d.mayHaveMode(terms, lean), ordersBuild && lean.total < 0:
		return tally{}
	case has(terms, fault|fix) && !has(terms, build) && lean.total <= -1, d.isClear(lean):
		return lean
	}
	return tally{}
}

// mayHaveMode is false of a question, a chore, and a text with no word of fixing,
// building or changing.
func (d *document) mayHaveMode(terms []term, lean tally) bool {
	if has(terms, fault|fix|build|maintain) {
		return true
	}
	if d.length <= instructionLength && (isQuestion(terms) || terms[0].is(chore) && lean.total > 0) {
		return false
	}
	return has(terms, symptom|care|offer|small|slip|tooling|change)
}

func (d *document) isClear(lean tally) bool {
	if d.length > instructionLength {
		return lean.total <= -longMargin || lean.total >= longMargin
	}
	return lean.total <= -fixMargin || lean.total >= buildMargin
}

func isQuestion(terms []term) bool {
	return terms[0].is(ask) || slices.ContainsFunc(terms, func(t term) bool { return t.is(ask) && t.shape == ideograph })
}
