package scoring

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"
)

// feature is one measurement of a task. It adds value × (prior + learned weight)
// to each head.
type feature struct {
	key    uint32
	family family
	value  float64
	prior  weight
	cause  cause
}

// family is a kind of feature. Its number is part of the keys of stored weights,
// so a new family goes last.
type family uint8

const (
	familyBase family = iota
	familyMeasure
	familyRuling
	familyTerm
	familyPair
	familyForm
	familyClass
	familyClassAfterOpener
	familyOpeningTerm
	familyOpeningClass
	familyBodyTerm
	familyBodyClass
	familyBriefTerm
	familySignal
	familyTermAfterOpener
)

// freedom says how readily [Fit] moves each family's weights from their priors.
// The values were chosen by cross-validation.
var freedom = [...]weight{
	familyBase:             {0.15, 0},
	familyMeasure:          {0.1, 0},
	familyRuling:           {0.3, 0},
	familyTerm:             {0.08, 0.2},
	familyPair:             {0.13, 0.2},
	familyForm:             {0.08, 0.2},
	familyClass:            {0.2, 0.4},
	familyClassAfterOpener: {0.07, 0.1},
	familyOpeningTerm:      {0.1, 0.25},
	familyOpeningClass:     {0.2, 0.4},
	familyBodyTerm:         {0.12, 0.15},
	familyBodyClass:        {0.1, 0.15},
	familyBriefTerm:        {0.05, 0.1},
	familySignal:           {0.04, 0.25},
	familyTermAfterOpener:  {0.14, 0.2},
}

// as returns f as one feature of a family.
func (f feature) as(family family, key uint64, prior weight) feature {
	f.key, f.family, f.prior = uint32(chain(uint64(family), key)>>32), family, prior
	return f
}

// genre is the blend of three sorts of text that a task is. Its parts add up to 1.
type genre struct {
	line   float64 // a sentence or two
	report float64 // a title, then a body, as an issue has
	brief  float64 // long, with no title
}

func (d *document) genre() genre {
	// Between 100 and 400 characters a line turns into a report. It turns into a
	// brief sooner, as what is known of lines comes from commit subjects.
	grown := func(from, to float64) float64 {
		return max(0, min(1, math.Log(float64(d.length+1)/from)/math.Log(to/from)))
	}
	if hasTitle(d.text) {
		return genre{line: 1 - grown(100, 400), report: grown(100, 400)}
	}
	return genre{line: 1 - grown(80, 240), brief: grown(80, 240)}
}

// hasTitle reports whether the first line of text stands apart from the rest,
// and is no sentence that the second carries on.
func hasTitle(text string) bool {
	title, body, found := strings.Cut(text, "\n")
	next, _, _ := strings.Cut(body, "\n")
	title = strings.TrimSpace(title)
	switch {
	case !found || len(title) > 200 || strings.HasSuffix(title, ":") || strings.HasSuffix(title, ","):
		return false
	case strings.HasSuffix(title, ".") || strings.HasSuffix(title, "。"):
		return next != "" && len(next) < 25 // a heading
	}
	return next == "" || next[0] < 'a' || next[0] > 'z'
}

// headlineTerms is the most terms that count as a task's headline.
const headlineTerms = 40

// features measures the task. Its headline is read word by word, and its body
// more lightly. The public data has no briefs, so a brief is judged mostly by
// priors: its length, its requirements and its demanding words.
func (d *document) features(v verdict) []feature {
	g, terms := d.genre(), opening(d.terms)
	end := min(len(terms), headlineTerms)
	if at := slices.IndexFunc(terms[:end], func(t term) bool { return t.shape == newline }); at > 0 && g.report > 0 {
		end = at
	}
	features := make([]feature, 0, 8*end+32)
	features = d.appendHeadline(features, terms[:end], g.line+0.5*g.report+0.15*g.brief)
	if g.brief > 0 {
		features = appendBrief(features, vocabulary(terms), g.brief)
	} else {
		features = appendBody(features, vocabulary(terms[end:]))
	}
	if v.ruling != undecided {
		f := feature{value: 1 - g.brief, cause: causeOf(v.term, v.term)}
		features = append(features, f.as(familyRuling, uint64(v.ruling), weight{}))
	}
	return d.appendMeasures(features, g)
}

// qualifierShare is how much a term counts once a link has ended the object, as
// in "fix the title of the settings page".
const qualifierShare = 0.8

func (d *document) appendHeadline(features []feature, terms []term, share float64) []feature {
	share *= math.Sqrt(6 / float64(max(len(terms), 6)))
	firstLink := slices.IndexFunc(terms, func(t term) bool { return t.is(link) && t.shape == word })
	for i, t := range terms {
		if t.isMark() {
			continue
		}
		f := feature{value: share, cause: causeOf(t, t)}
		if i+1 < len(terms) && !terms[i+1].isMark() {
			pair := feature{value: share, cause: causeOf(t, terms[i+1])}
			features = append(features, pair.as(familyPair, chain(t.key, terms[i+1].key), weight{}))
			if t.shape == ideograph && t.class == 0 {
				f = pair // most Chinese words have two characters
			}
		}
		if !slices.ContainsFunc(terms[:i], func(earlier term) bool { return earlier.key == t.key }) {
			features = d.appendTerm(features, f, t, terms[0])
		}
		if i == firstLink {
			share *= qualifierShare
		}
	}
	return features
}

// appendTerm adds a term of the headline, by itself and beside the one that opens it.
func (d *document) appendTerm(features []feature, f feature, t, opener term) []feature {
	family, classes := familyTerm, t.class
	if t.is(hard) {
		// Fixes are small on the whole, which must not make "debug" look easy.
		family, classes = familySignal, classes&(hardClasses|large)
	}
	features = append(features, f.as(family, t.key, t.class.prior()),
		feature{value: f.value}.as(familyForm, d.form(t), weight{}))
	features = appendClasses(features, f, familyClass, classes, 0)
	if t == opener {
		features = append(features, f.as(familyOpeningTerm, t.key, weight{}))
		return appendClasses(features, f, familyOpeningClass, classes, 0)
	}
	features = append(features, f.as(familyTermAfterOpener, chain(opener.key, t.key), weight{}))
	return appendClasses(features, f, familyClassAfterOpener, classes, opener.key)
}

// form sums up how a term is written, which is all that is known of a rare name.
func (d *document) form(t term) uint64 {
	written := d.text[t.start:t.end]
	plural := t.inflected && strings.HasSuffix(written, "s")
	camel := t.shape == word && strings.ContainsFunc(written[1:], unicode.IsUpper)
	return uint64(t.shape)<<8 | flags(t.quoted, t.class == 0, t.inflected, plural, camel)
}

func flags(conditions ...bool) (set uint64) {
	for i, holds := range conditions {
		if holds {
			set |= 1 << i
		}
	}
	return set
}

// vocabulary returns each word outside code once.
func vocabulary(terms []term) []term {
	return distinct(terms, func(t term) bool { return (t.shape <= ideograph || t.class != 0) && !t.fenced })
}

func appendBody(features []feature, words []term) []feature {
	share := 3 / math.Sqrt(float64(max(len(words), 25)))
	for _, t := range words {
		f := feature{value: share, cause: causeOf(t, t)}
		features = append(features, f.as(familyBodyTerm, t.key, t.class.prior()))
		features = appendClasses(features, f, familyBodyClass, t.class&^(hardClasses|easy), 0)
	}
	return features
}

func appendBrief(features []feature, words []term, share float64) []feature {
	share *= 6 / math.Sqrt(float64(max(len(words), 60)))
	for _, t := range words {
		prior := t.class.prior()
		// A brief speaks of formats and comments in passing.
		prior[difficulty] = max(prior[difficulty], -0.25)
		f := feature{value: share, cause: causeOf(t, t)}
		features = append(features, f.as(familyBriefTerm, t.key, prior))
	}
	return features
}

// appendClasses adds a feature for each class, which both languages share.
func appendClasses(features []feature, f feature, family family, classes class, context uint64) []feature {
	for ; classes != 0; classes &= classes - 1 {
		name, _ := hashWord(classNames[bits.TrailingZeros64(uint64(classes))], false)
		features = append(features, f.as(family, chain(context, name), weight{}))
	}
	return features
}

// prior is what a word of these classes is worth before any data is seen.
func (c class) prior() (w weight) {
	switch {
	case c&(hard|grave) != 0:
		w[difficulty] = 1
	case c&deep != 0:
		w[difficulty] = 0.7
	case c&(easy|slip|chore) != 0:
		w[difficulty] = -1
	}
	switch {
	case c&(fix|fault) != 0:
		w[leaning] = -2
	case c&build != 0:
		w[leaning] = 2
	}
	return w
}
