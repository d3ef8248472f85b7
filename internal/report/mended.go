package report

import "dsr/orchestrator"

// Mended counts, by model, the tool calls that were taken as they were meant.
type Mended map[string]Slips

// Slips counts mended calls, and what was wrong with them. One call may have several slips.
type Slips struct {
	Calls  int            `json:"calls"`
	ByKind map[string]int `json:"byKind"`
}

// Add adds other's counts.
func (m *Mended) Add(other Mended) {
	for model, more := range other {
		if *m == nil {
			*m = Mended{}
		}
		sum := (*m)[model]
		sum.Calls += more.Calls
		if sum.ByKind == nil {
			sum.ByKind = map[string]int{}
		}
		for kind, count := range more.ByKind {
			sum.ByKind[kind] += count
		}
		(*m)[model] = sum
	}
}

// countMended charges a call's slips to the model that last answered.
func (n *node) countMended(call orchestrator.Event) {
	if len(call.Mended) == 0 {
		return
	}
	slips := Slips{Calls: 1, ByKind: map[string]int{}}
	for _, kind := range call.Mended {
		slips.ByKind[kind]++
	}
	var sum Mended // A result that was handed out keeps its own.
	sum.Add(n.Mended)
	sum.Add(Mended{n.Provider + "/" + n.Model: slips})
	n.Mended = sum
}

func mendedIn(tasks []*Task) (sum Mended) {
	for _, task := range tasks {
		sum.Add(task.Mended)
		sum.Add(mendedIn(task.Children))
	}
	return sum
}
