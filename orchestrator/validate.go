package orchestrator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The limits of a plan.
const (
	MaxTasks  = 100_000
	MaxPrompt = 4 << 20 // bytes
)

// PlanError is one fault in a plan.
type PlanError struct {
	// Task is the index of the task at fault, and Field its field as task files spell it.
	Task  int
	Field string
	// Need is the entry at fault when Field is "needs".
	Need    string
	Message string
}

func (e *PlanError) Error() string { return e.Message }

// Validate returns every fault of the plan at once, each a [*PlanError].
func (p Plan) Validate() error {
	if len(p.Tasks) > MaxTasks {
		return fmt.Errorf("a plan holds at most %d tasks, not %d", MaxTasks, len(p.Tasks))
	}
	var faults []error
	fault := func(task int, field, need, format string, args ...any) {
		faults = append(faults, &PlanError{task, field, need, fmt.Sprintf(format, args...)})
	}
	index := p.index()
	for i, t := range p.Tasks {
		switch {
		case t.ID == "" || strings.Contains(t.ID, "/"):
			fault(i, "id", "", "id %q must be a name with no slash", t.ID)
		case index[t.ID] != i:
			fault(i, "id", "", "duplicate id %q", t.ID)
		}
		switch {
		case strings.TrimSpace(t.Prompt) == "":
			fault(i, "prompt", "", "task %q has no prompt", t.ID)
		case len(t.Prompt) > MaxPrompt:
			fault(i, "prompt", "", "the prompt of task %q is over the limit of %d MiB", t.ID, MaxPrompt>>20)
		}
		switch {
		case t.Candidates < 0 || t.Candidates > MaxCandidates:
			fault(i, "candidates", "", "task %q may have from 1 to %d candidates, not %d", t.ID, MaxCandidates, t.Candidates)
		case t.Candidates > 1 && p.Workspace == Shared:
			fault(i, "candidates", "", "the candidates of task %q need worktrees, so it can't run in place", t.ID)
		}
		if (t.Trial != nil) != (p.Evaluation != nil) {
			fault(i, "id", "", "either all tasks are trials or none is, unlike task %q", t.ID)
		}
		for _, need := range t.Needs {
			if _, ok := index[need]; !ok {
				fault(i, "needs", need, "task %q needs unknown task %q", t.ID, need)
			}
		}
	}
	for _, cycle := range p.cycles(index) {
		fault(index[cycle[0]], "needs", cycle[1], "cycle: %s", strings.Join(cycle, " -> "))
	}
	return errors.Join(faults...)
}

// index maps each id to the first task that has it.
func (p Plan) index() map[string]int {
	index := make(map[string]int, len(p.Tasks))
	for i, t := range slices.Backward(p.Tasks) {
		index[t.ID] = i
	}
	return index
}

// cycles returns some cycles, as ids from a task round to itself: at least one
// if there is any, and never so many that listing them outgrows the plan.
func (p Plan) cycles(index map[string]int) (cycles [][]string) {
	const most, finished = 20, -1
	var path []string
	depth := make([]int, len(p.Tasks)) // place on the path, from 1
	var visit func(int)
	visit = func(i int) {
		path = append(path, p.Tasks[i].ID)
		depth[i] = len(path)
		for _, need := range p.Tasks[i].Needs {
			switch j, ok := index[need]; {
			case ok && depth[j] == 0:
				visit(j)
			case ok && depth[j] != finished && len(cycles) < most:
				cycles = append(cycles, append(slices.Clone(path[depth[j]-1:]), need))
			}
		}
		path, depth[i] = path[:len(path)-1], finished
	}
	for i := range p.Tasks {
		if depth[i] == 0 {
			visit(i)
		}
	}
	return cycles
}
