package report

import "dsr/orchestrator"

// Corrected counts, by model, the tool calls that were taken as they were meant.
type Corrected map[string]Slips

// Slips counts corrected calls, and what was wrong with them. One call may have several slips.
type Slips struct {
	Calls  int            `json:"calls"`
	ByKind map[string]int `json:"byKind"`
}

// Add adds other's counts.
func (m *Corrected) Add(other Corrected) {
	for model, more := range other {
		if *m == nil {
			*m = Corrected{}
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

// countCorrected charges a call's slips to the model that last answered.
func (n *node) countCorrected(call orchestrator.Event) {
	if len(call.Corrected) == 0 {
		return
	}
	slips := Slips{Calls: 1, ByKind: map[string]int{}}
	for _, kind := range call.Corrected {
		slips.ByKind[kind]++
	}
	var sum Corrected // A result that was handed out keeps its own.
	sum.Add(n.Corrected)
	sum.Add(Corrected{n.Provider + "/" + n.Model: slips})
	n.Corrected = sum
}

func correctedIn(tasks []*Task) (sum Corrected) {
	for _, task := range tasks {
		sum.Add(task.Corrected)
		sum.Add(correctedIn(task.Children))
	}
	return sum
}
