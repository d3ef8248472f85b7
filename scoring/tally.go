package scoring

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// tally is a sum that remembers what went into it.
type tally struct {
	total   float64
	reasons []reason
}

type reason struct {
	label  string
	points float64
}

func (t *tally) add(label string, points float64) {
	t.total += points
	t.reasons = append(t.reasons, reason{label, points})
}

// explain gives each reason as "refactor +1".
func (t tally) explain() []string {
	lines := make([]string, len(t.reasons))
	for i, r := range t.reasons {
		sign := " "
		if r.points > 0 {
			sign = " +"
		}
		lines[i] = r.label + sign + strconv.FormatFloat(round(r.points), 'f', -1, 64)
	}
	return lines
}

// supporters returns the labels of the few reasons that most agree with the total.
func (t tally) supporters() []string {
	var labels []string
	for _, r := range slices.SortedStableFunc(slices.Values(t.reasons), byWeight) {
		if r.points*t.total > 0 && len(labels) < 3 && (r.label != phrasingLabel || labels == nil) {
			labels = append(labels, r.label)
		}
	}
	return labels
}

func byWeight(a, b reason) int { return cmp.Compare(math.Abs(b.points), math.Abs(a.points)) }

// round keeps two decimals, and never returns a negative zero.
func round(x float64) float64 { return float64(int64(math.Round(x*100))) / 100 }
