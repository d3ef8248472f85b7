package tune

import (
	"slices"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// History labels each past task with the tier on which it first passed a check.
// A journal that can't be read to its end is reported to warn, and gives the
// tasks that came before the damage.
func History(store journal.Store, warn func(error)) ([]Task, error) {
	runs, err := store.Runs()
	var tasks []Task
	for _, run := range slices.Backward(runs) {
		open := map[string]*Task{}
		_, err := run.Read(0, func(e orchestrator.Event) {
			switch task := open[e.Task]; {
			case e.Kind == orchestrator.KindStarted && e.Plan != nil && e.Plan.Evaluation == nil: // A trial's tier says nothing.
				for _, planned := range e.Plan.Tasks {
					open[planned.ID] = &Task{Text: planned.Prompt}
				}
			case task == nil:
			case e.Kind == orchestrator.KindAttempt:
				task.Tier = e.Tier
			case e.Kind == orchestrator.KindFollowUp:
				delete(open, e.Task) // from here on it is more than its prompt
			case e.Kind == orchestrator.KindOutcome && e.Outcome != nil && e.Outcome.Verified:
				if task.Tier != "" && e.Outcome.Reused == "" && e.Outcome.Failure == nil {
					tasks = append(tasks, *task)
				}
				delete(open, e.Task)
			}
		})
		if err != nil {
			warn(err)
		}
	}
	return tasks, err
}
