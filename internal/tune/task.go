// Package tune fits the scorer to labelled tasks, and measures it on tasks that
// it was not fitted to.
package tune

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"dsr/internal/fault"
	"dsr/internal/jsonl"
	"dsr/internal/ladder"
	"dsr/scoring"
	"dsr/tiers"
)

// Task is a task's text with its labels.
type Task struct {
	Text string
	Tier tiers.Tier
	// Mode is zero when the task has no label for it.
	Mode scoring.Mode
	// Group names the task's repository, if known. A group is held out as a whole.
	Group string
}

// level is the tier as 0, 1 or 2.
func level(tier tiers.Tier) float64 { return float64(slices.Index(tiers.All, tier)) }

// line is a task as a file has it.
type line struct {
	ID    json.RawMessage `json:"id"`
	Text  string          `json:"text"`
	Tier  tiers.Tier      `json:"tier"`
	Kind  string          `json:"kind"`
	Group string          `json:"group"`
	// Outcomes is read by package ladder.
	Outcomes json.RawMessage `json:"outcomes"`
}

// ReadFile is [Read] for a file.
func ReadFile(path string) ([]Task, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f)
}

// Read reads labelled tasks from JSON Lines, gzipped or not. The lines of dsr eval
// have outcomes in place of a tier, and are labelled by those.
func Read(name string, r io.Reader) ([]Task, error) {
	r, err := jsonl.Gunzip(name, r)
	if err != nil {
		return nil, err
	}
	var tasks []Task
	var content bytes.Buffer
	unlabelled := 0
	err = jsonl.Read(name, io.TeeReader(r, &content), func(l line) error {
		if l.Tier == "" && l.Outcomes != nil && strings.TrimSpace(l.Text) != "" {
			unlabelled++
			return nil
		}
		task, err := l.task()
		if err == nil {
			tasks = append(tasks, task)
		}
		return err
	})
	if err != nil || unlabelled == 0 {
		return tasks, err
	}
	measured, err := ladder.Read(name, &content)
	for i, tier := range ladder.Label(measured) {
		tasks = append(tasks, Task{Text: measured[i].Text, Tier: tier})
	}
	return tasks, err
}

func (l line) task() (Task, error) {
	task := Task{Text: l.Text, Tier: l.Tier, Group: cmp.Or(l.Group, repository(string(l.ID)))}
	if strings.TrimSpace(l.Text) == "" || l.Tier == "" {
		return task, fault.Errorf(`a task needs "text" and "tier"`).
			WithHint(`write {"text": "fix the deadlock", "tier": "hard"}`)
	}
	switch strings.ToLower(strings.TrimSpace(l.Kind)) {
	case "":
	case "fix":
		task.Mode = scoring.Spec
	case "build":
		task.Mode = scoring.React
	case "other":
		task.Mode = scoring.Weak
	default:
		return task, fmt.Errorf("unknown kind %q: use fix, build or other", l.Kind)
	}
	return task, nil
}

var repositoryID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^"(?:(.+/.+)@|(.+__.+)-\d+"$)`) })

// repository finds the repository in a JSON id such as "owner/name@commit" or
// "owner__name-123".
func repository(id string) string {
	if match := repositoryID().FindStringSubmatch(id); match != nil {
		return match[1] + match[2]
	}
	return ""
}
