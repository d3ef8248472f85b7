// Package tune fits the scorer to labelled tasks, and measures it on tasks that
// it was not fitted to.
package tune

import (
	"bufio"
	"cmp"
	"compress/gzip"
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

// Read reads labelled tasks from JSON Lines, gzipped or not.
func Read(name string, r io.Reader) ([]Task, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var tasks []Task
	err := jsonl.Read(name, r, func(l line) error {
		task, err := l.task()
		if err == nil {
			tasks = append(tasks, task)
		}
		return err
	})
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
