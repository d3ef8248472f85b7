package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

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

// classified records how a task or a child was routed on a text.
func (j *job) classified(routed orchestrator.Event, id, words string) {
	routed.Task = id
	j.Record(routed)
	if j.settings.LogFile == "" {
		return
	}
	err := appendJSON(j.settings.LogFile, logLine{
		V: 1, Time: time.Now().UTC(), Run: j.run, Task: id, Text: text.Line(j.masker.Mask(words), 200),
		Score: *routed.Score, Tier: routed.Tier, Mode: routed.Mode, Why: routed.Why, Route: routed.Ladder[0].Routes[0],
	})
	if err != nil {
		j.warnOnce(fmt.Sprintf("can't write logFile: %v", err))
	}
}

func appendJSON(path string, line logLine) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(line), f.Close())
}
