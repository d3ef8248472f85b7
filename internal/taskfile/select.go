package taskfile

import (
	"cmp"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// only returns the tasks that [Options.Only] names, with all that they need.
func (l *loader) only() ([]orchestrator.Task, error) {
	s := newSelection(l.tasks, len(l.tasks))
	for _, id := range l.Only {
		members, isGroup := l.groups[id]
		i, isTask := s.index[id]
		if isTask {
			members = []int{i}
		}
		if !isTask && !isGroup {
			hint := cmp.Or(yamlfile.DidYouMean(id, l.names()), "--dry-run lists the ids")
			return nil, fault.Errorf("--only: %s has no task %q", l.file.Name, id).WithHint("%s", hint)
		}
		for _, member := range members {
			s.add(member)
		}
	}
	return s.chosenTasks(), nil
}

// Sample returns n of a valid plan's tasks, spread evenly over it. What they need is among the n.
func Sample(tasks []orchestrator.Task, n int) []orchestrator.Task {
	if n >= len(tasks) {
		return tasks
	}
	spread := make([]int, n)
	for i := range spread {
		spread[i] = (2*i + 1) * len(tasks) / (2 * n)
	}
	// Those with the fewest needs go first, so that one task's needs don't take up the whole sample.
	slices.SortStableFunc(spread, func(a, b int) int { return len(tasks[a].Needs) - len(tasks[b].Needs) })
	s := newSelection(tasks, n)
	for _, i := range spread {
		s.add(i)
	}
	return s.chosenTasks()
}

// selection is a part of a plan that holds the needs of all its tasks.
type selection struct {
	tasks  []orchestrator.Task
	index  map[string]int
	chosen []bool
	room   int
}

func newSelection(tasks []orchestrator.Task, room int) *selection {
	s := &selection{tasks: tasks, index: make(map[string]int, len(tasks)), chosen: make([]bool, len(tasks)), room: room}
	for i, t := range tasks {
		s.index[t.ID] = i
	}
	return s
}

// add chooses a task's needs and then the task, for as long as there is room.
func (s *selection) add(i int) {
	if s.chosen[i] || s.room == 0 {
		return
	}
	for _, need := range s.tasks[i].Needs {
		s.add(s.index[need])
	}
	if s.room > 0 {
		s.chosen[i] = true
		s.room--
	}
}

func (s *selection) chosenTasks() []orchestrator.Task {
	tasks := []orchestrator.Task{}
	for i, t := range s.tasks {
		if s.chosen[i] {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
