package scoring

import (
	"math"
	"strings"
)

// structure counts what a task is made of.
type structure struct {
	words, code              int // tokens outside and inside blocks of code
	steps, demands, joins    int
	files, names, quantities int
	versions                 int
}

func (d *document) structure() (s structure) {
	for _, t := range d.terms {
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
		feature{label: baseLabel, value: g.line}.as(familyBase, 0, weight{}),
		feature{label: baseLabel, value: g.report}.as(familyBase, 1, weight{}),
		feature{label: baseLabel, value: g.brief}.as(familyMeasure, 0, weight{difficulty: 0.3}))
	// A length counts from what is usual for the genre.
	usual := g.line*log(7) + (g.report+g.brief)*log(130)
	for _, m := range []struct {
		label         string
		value         float64
		report, brief float64 // priors
	}{
		{"length", log(s.words) - usual, 1, 1.4},
		{"steps", log(s.steps), 0, 0.1},
		{"requirements", log(s.demands), 0.3, 0.2},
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
			if f := (feature{label: m.label, value: m.value * share}); f.value != 0 {
				features = append(features, f.as(familyMeasure, name+uint64(i), weight{difficulty: priors[i]}))
			}
		}
	}
	return features
}
