package toolrouter

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// TaskStates holds the last state of each tool, skill and server that the agent
// of a task has met.
type TaskStates struct {
	Task   string            `json:"task"`
	States map[string]string `json:"states"`
}

// RunStates reads the states of a run's tasks, and then of their children.
// A [Change] that is still waiting counts as made.
func RunStates(run journal.Run) ([]TaskStates, error) {
	var list []TaskStates
	byTask := map[string]map[string]string{}
	statesOf := func(task string) map[string]string {
		if byTask[task] == nil {
			byTask[task] = map[string]string{}
			list = append(list, TaskStates{task, byTask[task]})
		}
		return byTask[task]
	}
	_, err := run.Read(0, func(e orchestrator.Event) {
		switch {
		case e.Plan != nil:
			for _, task := range e.Plan.Tasks {
				statesOf(task.ID)
			}
		case e.Kind == orchestrator.KindAttempt: // A fresh conversation starts afresh.
			clear(statesOf(e.Task))
		case e.Kind == orchestrator.KindToolState:
			statesOf(e.Task)[e.Name] = e.Text
		}
	})
	for _, task := range list {
		for _, e := range waiting(run.Dir, task.Task) {
			task.States[e.Name] = e.Text
		}
	}
	return list, err
}

// Change sets the state of a tool or a skill for the agents of some tasks. If the
// run is still going, each takes it up before its next request or call.
func Change(run journal.Run, tasks []TaskStates, id, state string) error {
	for _, task := range tasks {
		change := orchestrator.Event{V: orchestrator.EventVersion, Time: time.Now(), Task: task.Task,
			Kind: orchestrator.KindToolState, Name: id, Text: state}
		if err := queueChange(run.Dir, change); err != nil {
			return err
		}
	}
	if run.Live() {
		return nil
	}
	// No process is left to take them up, so they go into the journal now.
	// A task that has not begun keeps its own waiting.
	begun := map[string]bool{}
	writer, err := run.Open(func(e orchestrator.Event) {
		begun[e.Task] = begun[e.Task] || e.Kind == orchestrator.KindAttempt
	})
	if err != nil {
		return err
	}
	for _, task := range slices.DeleteFunc(slices.Clone(tasks), func(t TaskStates) bool { return !begun[t.Task] }) {
		for path, e := range waiting(run.Dir, task.Task) {
			writer.Relay(e)
			err = writer.Err()
			if err == nil {
				err = os.Remove(path)
			}
			if err != nil {
				return errors.Join(err, writer.Close())
			}
		}
	}
	return writer.Close()
}

// inbox returns the folder where changes wait for an agent, one in each file,
// since only the run's own process may write to its journal.
func inbox(runDir, task string) string {
	digest := sha256.Sum256([]byte(task))
	return filepath.Join(runDir, "tool-changes", fmt.Sprintf("%x", digest[:8]))
}

func queueChange(runDir string, change orchestrator.Event) error {
	dir := inbox(runDir, change.Task)
	path := filepath.Join(dir, fmt.Sprintf("%020d-%d.json", change.Time.UnixNano(), os.Getpid()))
	data, err := json.Marshal(change)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// waiting yields the changes left for an agent, oldest first, with their files.
// One that is still being written is left for the next time.
func waiting(runDir, task string) iter.Seq2[string, orchestrator.Event] {
	return func(yield func(string, orchestrator.Event) bool) {
		dir := inbox(runDir, task)
		files, _ := os.ReadDir(dir) // Most runs have no such folder.
		for _, file := range files {
			var change orchestrator.Event
			path := filepath.Join(dir, file.Name())
			data, err := os.ReadFile(path)
			if err != nil || json.Unmarshal(data, &change) != nil || change.V > orchestrator.EventVersion {
				continue
			}
			if !yield(path, change) {
				return
			}
		}
	}
}

func (s *Session) takeChanges() {
	if s.router.opts.RunDir == "" {
		return
	}
	for path, e := range waiting(s.router.opts.RunDir, s.opts.Task) {
		s.change(e.Name, e.Text)
		_ = os.Remove(path) // Another call may have taken it too, which is harmless.
	}
}
