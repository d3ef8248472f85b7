package ladder

import (
	"slices"

	"dsr/tiers"
)

// Label gives each task the lowest tier on which it was solved, or the hard tier
// if none solved it. Hard is the best route, easy the one that solves the most for
// its cost, and medium the best of those that cost something in between.
func Label(tasks []Task) []tiers.Tier {
	t := newTable(tasks)
	rungs := t.spread()
	labels := make([]tiers.Tier, len(tasks))
	for i, r := range t.rows {
		labels[i] = tiers.Hard
		lowest := slices.IndexFunc(rungs, func(column int) bool { return r.cells[column].solved == 1 })
		if lowest >= 0 {
			labels[i] = tiers.All[lowest]
		}
	}
	return labels
}

// spread returns the columns of the tiers below hard, as far as there are cheaper routes than the best.
func (t table) spread() []int {
	columns := t.comparable()
	if len(columns) == 0 {
		return nil
	}
	best := columns[0]
	cheaper := slices.DeleteFunc(columns[1:], func(c column) bool {
		return t.unpriced[c.index] || !t.unpriced[best.index] && c.cost.mean() >= best.cost.mean()
	})
	if len(cheaper) == 0 {
		return nil
	}
	easy := cheaper[0]
	for _, c := range cheaper {
		if c.solved.mean()*easy.cost.mean() > easy.solved.mean()*c.cost.mean() {
			easy = c
		}
	}
	return slices.Compact([]int{easy.index, cheaper[0].index})
}
