package orchestrator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// contests holds what the random world has seen of candidates, to check their rules against.
type contests struct {
	// steps and outcomes hold each candidate's latest. A step with no outcome is under way, or was cut off.
	steps    map[string]Step
	outcomes map[string]Outcome
	// chosen holds the tasks whose candidates' outcomes have been used.
	chosen map[string]bool
}

func (c *contests) check(w *world, e Event) {
	if c.steps == nil {
		*c = contests{map[string]Step{}, map[string]Outcome{}, map[string]bool{}}
	}
	switch isCandidate := CandidateNumber(e.Task) > 0; {
	case e.Kind == KindOutcome && isCandidate:
		c.outcomes[e.Task] = *e.Outcome
	case e.Kind == KindOutcome && !e.Outcome.Suspended():
		c.chosen[e.Task] = true
	case e.Kind == KindStep && isCandidate:
		c.checkStep(w, *e.Step)
	case e.Kind == KindStep && e.Step.Action == Choose:
		c.checkChoice(w, *e.Step)
	case e.Kind == KindStep && (e.Step.Action == Begin || e.Step.Action == Escalate):
		if w.plan.Tasks[w.plan.index()[e.Task]].Candidates > 1 {
			w.Fatalf("%s makes an attempt of its own", e.Task)
		}
	}
}

func (c *contests) entrants(w *world, id string) []Task {
	return w.plan.Tasks[w.plan.index()[RootOf(id)]].Entrants()
}

func (c *contests) checkStep(w *world, step Step) {
	owner := RootOf(step.Task)
	if w.status[owner] == Passed || w.awaiting[owner] {
		w.Fatalf("%s runs after its task has passed", step.Task)
	}
	for _, rival := range c.entrants(w, owner) {
		if c.chosen[owner] {
			delete(c.steps, rival.ID)
			delete(c.outcomes, rival.ID)
		}
		other, started := c.steps[rival.ID]
		if started && (other.From != step.From || other.Rung != step.Rung) {
			w.Fatalf("%+v starts unlike %+v", step, other)
		}
	}
	if last, ended := c.outcomes[step.Task]; ended && last.Failure == nil {
		w.Fatalf("%s passed and is paid for again", step.Task)
	}
	c.chosen[owner], c.steps[step.Task] = false, step
	delete(c.outcomes, step.Task)
}

func (c *contests) checkChoice(w *world, step Step) {
	var survivors, verified []string
	for _, entrant := range c.entrants(w, step.Task) {
		if slices.ContainsFunc(w.underWay, func(e Event) bool { return e.Task == entrant.ID }) {
			w.Fatalf("%s is chosen for while %s works", step.Task, entrant.ID)
		}
		outcome, ended := c.outcomes[entrant.ID]
		if ended && outcome.Failure == nil {
			survivors = append(survivors, entrant.ID)
			if outcome.Verified {
				verified = append(verified, entrant.ID)
			}
		}
	}
	want := survivors
	if len(verified) > 0 {
		want = verified
	}
	if len(want) > 0 && !slices.Equal(step.Finalists, want) || len(want) == 0 && len(step.Finalists) != 1 {
		w.Fatalf("the finalists are %v, of the survivors %v", step.Finalists, survivors)
	}
	if from := c.steps[step.Finalists[0]].From; step.From != from {
		w.Fatalf("%s measures from %q work that began at %q", step.Task, step.From, from)
	}
}

func throughSnapshot(t *testing.T, s *State) *State {
	data, err := s.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	restored := new(State)
	if err := restored.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	return restored
}

// stepsOf runs a plan one step at a time, and lists the steps. A step named in causes fails so.
func stepsOf(state *State, causes map[string]Cause) (steps []string) {
	outcomes := map[string]Outcome{}
	for e, ok := state.Next(1); ok; e, ok = state.Next(1) {
		state.Apply(e)
		if e.Kind == KindMerge {
			state.Apply(Event{Kind: KindMerged, Merged: &Merged{Tip: "tip"}})
		}
		if e.Kind != KindStep {
			continue
		}
		name := fmt.Sprint(e.Task, " ", e.Step.Action)
		outcome := Outcome{Rungs: 2, Work: e.Task}
		if causes[name] != "" {
			outcome.Failure = &Failure{Cause: causes[name]}
		}
		if e.Step.Action == Choose {
			name, outcome = fmt.Sprint(name, e.Step.Finalists), outcomes[e.Step.Finalists[0]]
		}
		steps, outcomes[e.Task] = append(steps, name+e.Step.From), outcome
		state.Apply(Event{Kind: KindOutcome, Task: e.Task, Outcome: &outcome})
	}
	state.Apply(Event{Kind: KindFinished})
	return steps
}

func TestCandidates(t *testing.T) {
	for _, c := range []struct {
		name   string
		causes map[string]Cause
		want   string
		exit   int
	}{
		{"both pass", nil, "a/c1 begin, a/c2 begin, a choose[a/c1 a/c2]", 0},
		{
			"one is repaired in vain", map[string]Cause{"a/c1 begin": CauseCheck, "a/c1 repair": CauseCheck},
			"a/c1 begin, a/c1 repair, a/c2 begin, a choose[a/c2]", 0,
		},
		{
			"none passes", map[string]Cause{"a/c1 begin": CauseTimeout, "a/c2 begin": CauseGaveUp, "a/c2 escalate": CauseStuck},
			"a/c1 begin, a/c2 begin, a choose[a/c2], a/c1 escalate, a/c2 escalate, a choose[a/c1]", 0,
		},
		{
			"the budget ends after one has passed", map[string]Cause{"a/c2 begin": CauseBudget},
			"a/c1 begin, a/c2 begin, a choose[a/c1]", 0,
		},
		{"the budget ends first", map[string]Cause{"a/c1 begin": CauseBudget}, "a/c1 begin", ExitBudget},
		{
			"no route serves", map[string]Cause{"a/c1 begin": CauseRoute, "a/c2 begin": CauseRoute},
			"a/c1 begin, a/c2 begin", ExitRoute,
		},
	} {
		state := NewState(Plan{Workspace: Worktree, Tasks: []Task{{ID: "a", Candidates: 2, Repairs: 1, Escalate: true}}})
		got := strings.Join(stepsOf(state, c.causes), ", ")
		if _, exit := state.Result(); got != c.want || exit != c.exit {
			t.Errorf("%s: got %s and exit code %d, want %s and %d", c.name, got, exit, c.want, c.exit)
		}
	}
}

func TestATrialIsTriedOnceFromItsBaseAndNeverMerged(t *testing.T) {
	plan := Plan{Workspace: Worktree, Evaluation: &Evaluation{}}
	for _, id := range []string{"right", "wrong", "unserved"} {
		plan.Tasks = append(plan.Tasks, Task{ID: id, Trial: &Trial{Base: "@old"}})
	}
	state := NewState(plan)
	stepsOf(state, map[string]Cause{"wrong begin": CauseCheck, "unserved begin": CauseRoute})
	if _, exit := state.Result(); exit != ExitRoute || state.Tip() != "" {
		t.Errorf("exit code %d, tip %q", exit, state.Tip())
	}
	state.Apply(Event{Kind: KindResumed})
	again := strings.Join(stepsOf(state, nil), ", ")
	if _, exit := state.Result(); again != "unserved begin@old" || exit != ExitPassed {
		t.Errorf("resumed %s, with exit code %d", again, exit)
	}
}
