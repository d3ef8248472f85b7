package tune

import (
	"cmp"
	"math"
	"slices"

	"dsr/scoring"
	"dsr/tiers"
)

// Accuracy says how well a scorer's results agree with the labels.
type Accuracy struct {
	// Spearman is the rank correlation of score and tier.
	Spearman float64 `json:"spearman"`
	// Tier is the share of tasks that land on their own tier.
	Tier float64 `json:"tierAccuracy"`
	// Mode is the balanced accuracy between fix and build, with weak counted as
	// half right. It is nil unless there are labels of both kinds.
	Mode *float64 `json:"modeAccuracy"`
	// ModePrecision is how often spec or react, when chosen for a fix or a build,
	// is the right one. It is nil if Mode is, or if neither was chosen.
	ModePrecision *float64 `json:"modePrecision"`
}

// agreement holds, for each measure of [Accuracy], a term for each task whose
// mean is that measure. Two scorers can so be compared task by task.
type agreement struct {
	rank, tier, mode []float64
	// chosen has a term only for each task that was given a mode.
	chosen []float64
}

// Measure compares each result with the labels of the task in the same place.
func Measure(tasks []Task, results []scoring.Result, table tiers.Table) Accuracy {
	return agree(tasks, results, table).accuracy()
}

func (a agreement) accuracy() Accuracy {
	accuracy := Accuracy{Spearman: mean(a.rank), Tier: mean(a.tier)}
	if a.mode != nil {
		accuracy.Mode = new(mean(a.mode))
	}
	if a.chosen != nil {
		accuracy.ModePrecision = new(mean(a.chosen))
	}
	return accuracy
}

func agree(tasks []Task, results []scoring.Result, table tiers.Table) (a agreement) {
	var scores, levels []float64
	count := map[scoring.Mode]float64{}
	for i, task := range tasks {
		scores, levels = append(scores, results[i].Score), append(levels, level(task.Tier))
		count[task.Mode]++
	}
	scores, levels = standardRanks(scores), standardRanks(levels)
	fixes, builds := count[scoring.Spec], count[scoring.React]
	for i, task := range tasks {
		a.rank = append(a.rank, scores[i]*levels[i])
		a.tier = append(a.tier, point(table.Tier(results[i].Score) == task.Tier))
		if fixes > 0 && builds > 0 && isDecided(task.Mode) {
			credit := point(results[i].Mode == task.Mode) + point(!isDecided(results[i].Mode))/2
			a.mode = append(a.mode, credit*(fixes+builds)/2/count[task.Mode])
			if isDecided(results[i].Mode) {
				a.chosen = append(a.chosen, point(results[i].Mode == task.Mode))
			}
		}
	}
	return a
}

func isDecided(mode scoring.Mode) bool { return mode == scoring.Spec || mode == scoring.React }

func point(earned bool) float64 {
	if earned {
		return 1
	}
	return 0
}

// standardRanks ranks values, ties sharing their mean rank, and scales the ranks
// to a mean of 0 and a deviation of 1. Equal values all get 0.
func standardRanks(values []float64) []float64 {
	sorted := slices.Sorted(slices.Values(values))
	ranks := make([]float64, len(values))
	for i, v := range values {
		below, _ := slices.BinarySearch(sorted, v)
		upTo, _ := slices.BinarySearch(sorted, math.Nextafter(v, math.Inf(1)))
		ranks[i] = float64(below+upTo-len(values)) / 2
	}
	spread := cmp.Or(deviation(ranks), 1)
	for i := range ranks {
		ranks[i] /= spread
	}
	return ranks
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(max(len(values), 1))
}

func deviation(values []float64) float64 {
	centre, sum := mean(values), 0.0
	for _, v := range values {
		sum += (v - centre) * (v - centre)
	}
	return math.Sqrt(sum / float64(max(len(values), 1)))
}

// gain returns how far after exceeds before, in standard errors.
func gain(before, after []float64) float64 {
	differences := make([]float64, len(before))
	for i := range differences {
		differences[i] = after[i] - before[i]
	}
	return mean(differences) * math.Sqrt(float64(len(differences))) / max(deviation(differences), 1e-9)
}
