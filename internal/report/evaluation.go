package report

import (
	"cmp"
	"fmt"
	"slices"

	"dsr/internal/ladder"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Evaluation is what some routes made of the same tasks, and the ladder that follows from it.
type Evaluation struct {
	ladder.Proposal
	// Tiers holds the route that the proposal gives each tier, as a config has it.
	Tiers map[tiers.Tier]tiers.Route `json:"tiers"`
	// Pace and Refusals are measured by a run. A file of outcomes has neither.
	Pace     map[string]Pace `json:"pace,omitempty"`
	Refusals *Refusals       `json:"refusals,omitempty"`
}

// Pace is how long a route took over a task, on average.
type Pace struct {
	Seconds float64 `json:"seconds"`
	Turns   float64 `json:"turns"`
}

// Refusals says what the gates made of the work that the hidden tests found wrong, and of that which they found right.
type Refusals struct {
	Wrong Refused `json:"wrong"`
	Right Refused `json:"right"`
}

// Refused counts pieces of work, and those of them that were refused.
type Refused struct {
	Total    int `json:"total"`
	ByCheck  int `json:"byCheck"`
	ByReview int `json:"byReview"`
	// ByOther counts work that failed otherwise, as when the agent gave up or changed nothing.
	ByOther int `json:"byOther"`
}

// Share estimates the share of the work that is refused.
func (r Refused) Share() ladder.Estimate {
	return ladder.Share(r.ByCheck+r.ByReview+r.ByOther, r.Total)
}

func (r *Refused) add(cause orchestrator.Cause) {
	r.Total++
	switch cause {
	case "":
	case orchestrator.CauseCheck:
		r.ByCheck++
	case orchestrator.CauseReview:
		r.ByReview++
	default:
		r.ByOther++
	}
}

// Trial is what a task measured.
type Trial struct {
	// Task is the id that the trials of one commit share, and Text their whole prompt.
	Task string `json:"task"`
	Text string `json:"text"`
	// Route names the route among the outcomes, and Pin is that route in full.
	Route string      `json:"route"`
	Pin   tiers.Route `json:"pin"`
	// Scored is the tier that the prompt scores.
	Scored tiers.Tier `json:"scored"`
	// Resolved is the verdict of the hidden tests. It is nil until they have run.
	Resolved *bool `json:"resolved"`
	// AsOnBase says that the check refused the work, and fails in the same way without it.
	AsOnBase bool `json:"asOnBase,omitempty"`
	// Catch is the catch rate that the user gave, if any.
	Catch *float64 `json:"catch,omitempty"`
}

func newTrial(task orchestrator.Task, evaluation *orchestrator.Evaluation) *Trial {
	if task.Trial == nil || evaluation == nil {
		return nil
	}
	return &Trial{
		Task:   task.Trial.Task,
		Text:   task.Prompt,
		Route:  task.Trial.Route,
		Pin:    task.Pin,
		Scored: task.Trial.Scored,
		Catch:  evaluation.Catch,
	}
}

// Measured reports whether the task is a trial that has a verdict. Failing one is a finding, not a fault.
func (t *Task) Measured() bool {
	return t.Trial != nil && t.Trial.Resolved != nil && !t.Open() && t.Cause.OnTheMerits()
}

// Evaluate proposes a ladder from outcomes. Resolve returns the route that a name among them stands for.
func Evaluate(tasks []ladder.Task, gates ladder.Gates, resolve func(name string) tiers.Route) *Evaluation {
	e := &Evaluation{Proposal: ladder.Propose(tasks, gates), Tiers: map[tiers.Tier]tiers.Route{}}
	for _, tier := range tiers.All {
		e.Tiers[tier] = resolve(e.Route(tier))
	}
	return e
}

func (r *Result) measured() []*Task {
	return slices.DeleteFunc(slices.Clone(r.Tasks), func(t *Task) bool { return !t.Measured() })
}

// Outcomes returns what the run's trials have measured, with one entry for each commit.
func (r *Result) Outcomes() []ladder.Task {
	var tasks []ladder.Task
	index := map[string]int{}
	for _, t := range r.measured() {
		i, seen := index[t.Trial.Task]
		if !seen {
			i = len(tasks)
			index[t.Trial.Task] = i
			tasks = append(tasks, ladder.Task{
				ID: t.Trial.Task, Text: t.Trial.Text, Tier: t.Trial.Scored, Outcomes: map[string]ladder.Outcome{},
			})
		}
		outcome := ladder.Outcome{Resolved: *t.Trial.Resolved}
		if !t.Usage.Unpriced {
			outcome.Cost = new(t.Usage.CostUSD)
		}
		if t.Trial.Catch == nil {
			outcome.Refused = new(t.Cause != "")
		}
		tasks[i].Outcomes[t.Trial.Route] = outcome
	}
	return tasks
}

// evaluate returns nil for a run that has measured nothing.
func (r *Result) evaluate() *Evaluation {
	if !slices.ContainsFunc(r.Tasks, (*Task).Measured) {
		return nil
	}
	trials := r.measured()
	var refusals Refusals
	pins, asOnBase := map[string]tiers.Route{}, 0
	for _, t := range trials {
		pins[t.Trial.Route] = t.Trial.Pin
		if t.Trial.AsOnBase {
			asOnBase++
		}
		if *t.Trial.Resolved {
			refusals.Right.add(t.Cause)
		} else {
			refusals.Wrong.add(t.Cause)
		}
	}
	gates := ladder.Gates{Catch: ladder.DefaultCatch, Refuse: refusals.Right.Share().Value}
	if refusals.Wrong.Total > 0 {
		gates.Catch = refusals.Wrong.Share().Value
	}
	gates.Catch = *cmp.Or(trials[0].Trial.Catch, &gates.Catch)
	e := Evaluate(r.Outcomes(), gates, func(name string) tiers.Route { return pins[name] })
	e.Pace, e.Refusals = paceOf(trials), &refusals
	if asOnBase > 0 {
		e.Caveats = append(e.Caveats, fmt.Sprintf("in %d of %d trials the check failed just as it does without the work, "+
			"so the catch rate may be too high; older commits may need older tools", asOnBase, len(trials)))
	}
	if missing := len(r.Tasks) - len(trials); missing > 0 {
		e.Caveats = append(e.Caveats, fmt.Sprintf("%d of %d trials have no verdict, and are left out", missing, len(r.Tasks)))
	}
	return e
}

func paceOf(trials []*Task) map[string]Pace {
	counts := map[string]float64{}
	for _, t := range trials {
		counts[t.Trial.Route]++
	}
	paces := map[string]Pace{}
	for _, t := range trials {
		route := t.Trial.Route
		pace := paces[route]
		pace.Seconds += t.Seconds / counts[route]
		for _, attempt := range t.Attempts {
			pace.Turns += float64(attempt.Turns) / counts[route]
		}
		paces[route] = pace
	}
	return paces
}
