package report

import (
	"slices"

	"dsr/orchestrator"
	"dsr/tiers"
)

// Cohort sums up the tasks of a run that began in the same way.
type Cohort struct {
	Origin
	Tally
}

// Origin is how a task began.
type Origin struct {
	Tier     tiers.Tier         `json:"tier"`
	Model    string             `json:"model"`
	Mode     string             `json:"mode"`
	Start    orchestrator.Start `json:"start"`
	HasCheck bool               `json:"hasCheck"`
}

// Tally counts what became of some tasks.
type Tally struct {
	Tasks int `json:"tasks"`
	// Judged counts the tasks whose end says something of the model: not those
	// that a signal, a budget, a route or their setup stopped.
	Judged int `json:"judged"`
	// FirstTry tasks passed with no repair, and FirstTier ones with no escalation.
	FirstTry  int     `json:"firstTry"`
	FirstTier int     `json:"firstTier"`
	Escalated int     `json:"escalated"`
	Verified  int     `json:"verified"`
	Seconds   float64 `json:"seconds"`
	// Usage is of all attempts, and LastUsage of each task's last alone.
	Usage     orchestrator.Usage `json:"usage"`
	LastUsage orchestrator.Usage `json:"lastUsage"`
}

// Add adds other to t.
func (t *Tally) Add(other Tally) {
	t.Tasks += other.Tasks
	t.Judged += other.Judged
	t.FirstTry += other.FirstTry
	t.FirstTier += other.FirstTier
	t.Escalated += other.Escalated
	t.Verified += other.Verified
	t.Seconds += other.Seconds
	t.Usage.Add(other.Usage)
	t.LastUsage.Add(other.LastUsage)
}

func (r *Result) cohorts() []Cohort {
	var cohorts []Cohort
	index := map[Origin]int{}
	for _, task := range r.Tasks {
		if len(task.Attempts) == 0 || task.Open() || task.Trial != nil { // A trial was not routed.
			continue
		}
		first := task.Attempts[0]
		origin := Origin{first.Tier, first.Provider + "/" + first.Model, first.Mode, task.Start, task.HasCheck}
		i, ok := index[origin]
		if !ok {
			i, index[origin] = len(cohorts), len(cohorts)
			cohorts = append(cohorts, Cohort{Origin: origin})
		}
		cohorts[i].Add(task.tally())
	}
	return cohorts
}

func (t *Task) tally() Tally {
	one := func(yes bool) int {
		if yes {
			return 1
		}
		return 0
	}
	passed := t.Status == orchestrator.Passed && !t.Unchanged
	escalated := slices.ContainsFunc(t.Attempts, func(a Attempt) bool { return a.Action == orchestrator.Escalate })
	return Tally{
		Tasks:     1,
		Judged:    one(escalated || t.OnItsMerits() && !t.Unchanged && t.Cause != orchestrator.CauseBaseline),
		FirstTry:  one(passed && len(t.Attempts) == 1 && t.Attempts[0].Repairs == 0),
		FirstTier: one(passed && !escalated),
		Escalated: one(escalated),
		Verified:  one(t.Verified),
		Seconds:   t.Seconds,
		Usage:     t.Usage,
		LastUsage: t.Attempts[len(t.Attempts)-1].Usage,
	}
}

// OnItsMerits reports whether work ended in a way that says something of the model.
func (v Verdict) OnItsMerits() bool {
	switch v.Cause {
	case orchestrator.CauseRoute, orchestrator.CauseBudget, orchestrator.CauseSetup,
		orchestrator.CauseSandbox, orchestrator.CauseInternal:
		return false
	}
	return v.Status == orchestrator.Passed || v.Status == orchestrator.Failed
}
