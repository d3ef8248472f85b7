package scoring

import (
	"math"
	"strings"
)

const lengthMeasure = "length"

// structure counts what a task is made of.
type structure struct {
	words, code              int // tokens outside and inside blocks of code
	steps, demands, joins    int
	files, names, quantities int
	versions, targets        int
}

func (d *document) structure() (s structure) {
	terms := opening(d.terms)
	for i, t := range terms {
		if i > 0 && terms[i-1].is(limit) && !t.fenced && (t.shape == number || t.shape == version) {
			s.targets++
		}
		switch {
		case t.isMark():
			if t.shape == comma && !t.fenced {
				s.joins++
			}
			if t.shape == newline && !t.fenced && isListItem(d.text[t.end:]) {
				s.steps++
			}
			continue
		case t.fenced:
			s.code++
			continue
		case t.is(demand):
			s.demands++
		case t.is(and):
			s.joins++
		case t.shape == path:
			s.files++
		case t.shape == identifier, t.quoted:
			s.names++
		case t.shape == number:
			s.quantities++
		case t.shape == version:
			s.versions++
		}
		s.words++
	}
	return s
}

func isListItem(line string) bool {
	line = strings.TrimLeft(line, " \t")
	if rest := strings.TrimLeft(line, "0123456789"); rest != line {
		return strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ") || strings.HasPrefix(rest, "、")
	}
	return strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ")
}

// appendMeasures adds the task's size and structure, with a weight for each genre.
func (d *document) appendMeasures(features []feature, g genre) []feature {
	s := d.structure()
	log := func(n int) float64 { return math.Log1p(float64(n)) }
	features = append(features,
		feature{value: g.line}.as(familyBase, 0, weight{}),
		feature{value: g.report}.as(familyBase, 1, weight{}),
		feature{value: g.brief}.as(familyMeasure, 0, weight{}))
	// A length counts from what is usual for the genre. A brief's counts from a
	// sentence, so that the score goes on rising as a line grows into one.
	usual := g.line*log(7) + g.report*log(130) + g.brief*log(30)
	for _, m := range []struct {
		label         string
		value         float64
		report, brief float64 // priors
	}{
		{lengthMeasure, log(s.words) - usual, 1, 0.9},
		{"steps", log(s.steps), 0, 0.1},
		{"requirements", log(s.demands), 0.3, 0.2},
		{"targets to meet", log(s.targets), 0, 1},
		{"several parts", log(s.joins) * g.line, 0, 0},
		{"files named", log(s.files) / 2, 0, 0},
		{"names from the code", log(s.names) / 2, 0, 0},
		{"numbers", log(s.quantities) * g.line, 0, 0},
		{"version numbers", log(s.versions) / 2, 0, 0},
		{"quoted code", log(s.code) / 2, 0, 0},
	} {
		name, _ := hashWord(m.label, false)
		priors := [...]float64{0, m.report, m.brief}
		for i, share := range [...]float64{g.line, g.report, g.brief} {
			if f := (feature{value: m.value * share, cause: cause{measure: m.label}}); f.value != 0 {
				features = append(features, f.as(familyMeasure, name+uint64(i), weight{difficulty: priors[i]}))
			}
		}
	}
	return features
}
