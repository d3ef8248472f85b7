package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// route returns the rung for the step, classifying the task first if that is due.
func (r *round) route() tiers.Rung {
	past, table := r.past(), r.settings.Config.Table()
	if r.task.Trial != nil {
		table.Routes = nil // It measures its pin alone, with no tier's effort or fallback.
	}
	switch {
	case past.Routing.Ladder == nil:
		r.recordRouting(r.settings.Classify(r.task, table).Event(r.task.ID), r.task.Prompt)
	case r.step.Action == orchestrator.FollowUp && r.settings.Config.Reclassify == "every" && !past.Briefed:
		routing := r.settings.Classify(orchestrator.Task{Prompt: past.lastFollowUp(), Pin: r.task.Pin}, table)
		routing.Mode = past.Routing.Mode
		r.recordRouting(routing.Event(r.task.ID), past.lastFollowUp())
	}
	past = r.past()
	routing := past.Routing
	rest := routing.Ladder[min(r.step.Rung-past.FirstRung, len(routing.Ladder)-1):]
	// A task that is taken up again keeps its tier, on the routes that now serve it.
	routing.Ladder = table.Ladder(rest[0].Tier, r.task.Pin)
	if !slices.EqualFunc(routing.Ladder, rest, sameRung) {
		r.runner.Journal.Record(routing.Event(r.task.ID))
	}
	return routing.Ladder[0]
}

func sameRung(a, b tiers.Rung) bool { return a.Tier == b.Tier && slices.Equal(a.Routes, b.Routes) }

// logLine is a line of the config's logFile.
type logLine struct {
	V     int          `json:"v"`
	Time  time.Time    `json:"time"`
	Run   string       `json:"run"`
	Task  string       `json:"task"`
	Text  string       `json:"text"`
	Score float64      `json:"score"`
	Tier  tiers.Tier   `json:"tier"`
	Mode  scoring.Mode `json:"mode"`
	Why   []string     `json:"reasons"`
	tiers.Route
}

// recordRouting records how a task or a child was routed on some words.
func (r *round) recordRouting(routed orchestrator.Event, words string) {
	r.runner.Journal.Record(routed)
	path := r.settings.Config.LogFile
	if path == "" {
		return
	}
	err := appendLine(path, logLine{
		V: 1, Time: time.Now().UTC(), Run: r.runner.RunID, Task: routed.Task,
		Text:  text.Line(r.runner.Journal.Masker.Mask(words), 200),
		Score: *routed.Score, Tier: routed.Tier, Mode: routed.Mode, Why: routed.Why, Route: routed.Ladder[0].Routes[0],
	})
	if err != nil {
		r.runner.WarnOnce(fmt.Sprintf("can't write logFile: %v", err))
	}
}

func appendLine(path string, line logLine) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(line), f.Close())
}
