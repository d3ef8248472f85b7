// Package ladder chooses the routes that a task should climb, from the recorded
// outcomes of each route on the same tasks.
//
// Start with [Read] and [Propose]. [Ladder.Replay] is the one model of escalation
// behind every figure. All of it is pure: equal outcomes give equal answers.
package ladder

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/jsonl"
	"dsr/tiers"
)

// MaxRoutes is the most routes that one set of outcomes may name.
const MaxRoutes = 100

// Task is a task with what each route made of it. A file of outcomes holds one to a line.
type Task struct {
	ID       string             `json:"id"`
	Text     string             `json:"text"`
	Outcomes map[string]Outcome `json:"outcomes"`
	// Tier is where the task's score would start it. It is empty if that is unknown.
	Tier tiers.Tier `json:"-"`
}

// Outcome is the result of one attempt.
type Outcome struct {
	Resolved bool `json:"resolved"`
	// Cost is in US dollars, and nil if the route has no price.
	Cost *float64 `json:"cost"`
	// Refused says whether the gates refused this very work. Where it is nil, [Gates] has the chance.
	Refused *bool `json:"-"`
}

func (o Outcome) equal(other Outcome) bool {
	if o.Cost == nil || other.Cost == nil {
		return o == other
	}
	return o.Resolved == other.Resolved && *o.Cost == *other.Cost
}

// line is a task as a file has it. Other programs number their tasks, and write null for an attempt not made.
type line struct {
	ID       json.RawMessage `json:"id"`
	Text     string          `json:"text"`
	Outcomes map[string]*struct {
		Resolved *bool    `json:"resolved"`
		Cost     *float64 `json:"cost"`
	} `json:"outcomes"`
}

const lineHint = `write lines like {"id": "t1", "outcomes": {"lab/small": {"resolved": true, "cost": 0.02}}}`

// Read reads a file of outcomes, gzipped or not. Lines with one id are one task, so the
// files of shards can be joined end to end. Lines with no outcomes are left out.
func Read(name string, r io.Reader) ([]Task, error) {
	r, err := jsonl.Gunzip(name, r)
	if err != nil {
		return nil, err
	}
	var set taskSet
	err = jsonl.Read(name, r, func(l line) error {
		task, err := l.task()
		if err != nil {
			return err
		}
		return set.add(task)
	})
	if err != nil {
		return nil, err
	}
	if len(set.tasks) == 0 {
		return nil, fault.Errorf("%s holds no outcomes", name).WithHint(lineHint)
	}
	return set.tasks, nil
}

func (l line) task() (Task, error) {
	task := Task{Text: l.Text, Outcomes: map[string]Outcome{}}
	if len(l.ID) > 0 && json.Unmarshal(l.ID, &task.ID) != nil {
		task.ID = string(l.ID)
	}
	for _, route := range slices.Sorted(maps.Keys(l.Outcomes)) {
		switch outcome := l.Outcomes[route]; {
		case outcome == nil:
		case strings.TrimSpace(route) == "":
			return task, fault.Errorf("an outcome names no route").WithHint(lineHint)
		case outcome.Resolved == nil:
			return task, fault.Errorf(`the outcome of %q lacks "resolved"`, route).WithHint(lineHint)
		case outcome.Cost != nil && (*outcome.Cost < 0 || *outcome.Cost > maxCost):
			return task, fmt.Errorf("the cost of %q is %g, which is no amount of US dollars", route, *outcome.Cost)
		default:
			task.Outcomes[route] = Outcome{Resolved: *outcome.Resolved, Cost: outcome.Cost}
		}
	}
	return task, nil
}

// maxCost keeps sums of costs finite.
const maxCost = 1e9

// taskSet joins the lines that share an id.
type taskSet struct {
	tasks  []Task
	index  map[string]int
	routes map[string]bool
}

func (s *taskSet) add(task Task) error {
	if len(task.Outcomes) == 0 {
		return nil
	}
	if s.index == nil {
		s.index, s.routes = map[string]int{}, map[string]bool{}
	}
	for route := range task.Outcomes {
		s.routes[route] = true
	}
	if len(s.routes) > MaxRoutes {
		return fault.Errorf("more than %d routes are named", MaxRoutes).WithHint("keep those that you could use")
	}
	i, seen := s.index[task.ID]
	if !seen || task.ID == "" {
		s.index[task.ID] = len(s.tasks)
		s.tasks = append(s.tasks, task)
		return nil
	}
	first := &s.tasks[i]
	first.Text = cmp.Or(first.Text, task.Text)
	for _, route := range slices.Sorted(maps.Keys(task.Outcomes)) {
		earlier, repeated := first.Outcomes[route]
		if repeated && !earlier.equal(task.Outcomes[route]) {
			return fault.Errorf("task %q has another outcome for %q on an earlier line", task.ID, route).
				WithHint("keep one, or give each attempt an id of its own")
		}
		first.Outcomes[route] = task.Outcomes[route]
	}
	return nil
}

// Write writes tasks as [Read] reads them.
func Write(w io.Writer, tasks []Task) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, task := range tasks {
		if err := encoder.Encode(task); err != nil {
			return err
		}
	}
	return nil
}
