package orchestrator

import "dsr/tiers"

// Trial makes a task a measurement: one route's attempt at a commit from the repository's
// history. Its work is graded and never merged, and failing it spoils no run.
type Trial struct {
	// Base is the commit that the work starts from, and Commit the one that really did it.
	Base   string `json:"base" mask:"no"`
	Commit string `json:"commit" mask:"no"`
	// Grader is the command that passes only if the work is right, once it has Commit's tests.
	Grader string `json:"grader"`
	// Scored is the tier that the prompt scores.
	Scored tiers.Tier `json:"scored"`
	// Task and Route are the names under which the outcome is kept.
	Task  string `json:"task" mask:"no"`
	Route string `json:"route" mask:"no"`
}

// Evaluation holds what the trials of a plan share. Either all of a plan's tasks are trials, or none is.
type Evaluation struct {
	// Origin is a commit in the past of every trial.
	Origin string `json:"origin" mask:"no"`
	// Catch, if set, is the share of wrong work that checks are taken to catch, in place of the measured one.
	Catch *float64 `json:"catch,omitempty"`
	// Outcomes names the file to keep the outcomes in, if any.
	Outcomes string `json:"outcomes,omitempty" mask:"no"`
}

// OnTheMerits reports whether a failure of this cause says something of the model that worked.
func (c Cause) OnTheMerits() bool {
	return !c.Suspends() && c != CauseNeeds && c != CauseDropped || c == CauseTimeout || c == CauseTaskBudget
}

// spoilsRun reports whether a task's failure counts towards the run's exit code.
func (s *State) spoilsRun(t *task) bool {
	if t.failure == nil || t.isCandidate() {
		return false
	}
	return !s.evaluates || !t.failure.Cause.OnTheMerits()
}
