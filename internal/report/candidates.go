package report

import (
	"slices"

	"dsr/orchestrator"
)

// Candidates returns those of a task's children that are its candidates, in the order of their numbers.
func (t *Task) Candidates() []*Task {
	return slices.DeleteFunc(slices.Clone(t.Children), func(child *Task) bool { return child.Candidate == 0 })
}

// adopt makes the latest attempt of the chosen candidate the task's own, so that a
// task's attempts tell its way up the tiers whether or not it has candidates.
func (n *node) adopt(choice *orchestrator.Choice) {
	n.Choice = choice
	i := slices.IndexFunc(n.children, func(child *node) bool { return child.ID == choice.Candidate })
	if i < 0 || n.children[i].attempt() == nil {
		return
	}
	chosen := n.children[i]
	n.Attempts = append(n.Attempts, *chosen.attempt())
	n.Tier, n.Route, n.Mode, n.round = chosen.Tier, chosen.Route, chosen.Mode, n.step.Round
}
