package scoring

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// tally is a sum that remembers what went into it.
type tally struct {
	total   float64
	reasons []reason
}

type reason struct {
	label  string
	words  string // those of the task that the label is about, if any
	points float64
}

func (t *tally) add(label string, points float64) {
	t.total += points
	t.reasons = append(t.reasons, reason{label: label, points: points})
}

// enoughWords is the length, in bytes, at which a reason gathers no more words.
const enoughWords = 24

// note records a reason for points that the total already has. Reasons of one
// label and sign become one.
func (t *tally) note(r reason) {
	at := slices.IndexFunc(t.reasons,
		func(other reason) bool { return other.label == r.label && other.points*r.points > 0 })
	if at < 0 {
		t.reasons = append(t.reasons, r)
		return
	}
	same := &t.reasons[at]
	same.points += r.points
	if len(same.words) < enoughWords && !strings.Contains(same.words, r.words) {
		same.words += ", " + r.words
	}
}

// explain gives each reason as "refactor +1" or "light work (typo) -2.5".
func (t tally) explain() []string {
	lines := make([]string, len(t.reasons))
	for i, r := range t.reasons {
		if r.words != "" {
			r.label += " (" + r.words + ")"
		}
		lines[i] = fmt.Sprintf("%s %+g", r.label, round(r.points))
	}
	return lines
}

// supporters returns the labels of the few reasons that most agree with the total.
func (t tally) supporters() []string {
	var labels []string
	for _, r := range slices.SortedStableFunc(slices.Values(t.reasons), byWeight) {
		if r.points*t.total > 0 && len(labels) < 3 && !slices.Contains(labels, r.label) {
			labels = append(labels, r.label)
		}
	}
	if labels == nil {
		return []string{wordingLabel}
	}
	return labels
}

func byWeight(a, b reason) int { return cmp.Compare(math.Abs(b.points), math.Abs(a.points)) }

// round keeps two decimals, and never returns a negative zero.
func round(x float64) float64 { return float64(int64(math.Round(x*100))) / 100 }
