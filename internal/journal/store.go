// Package journal keeps runs on disk: one folder each, with its events as JSON Lines.
package journal

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dsr/internal/fault"
	"dsr/orchestrator"
)

// Store is a state folder.
type Store struct{ Dir string }

// Run is the folder of one run.
type Run struct{ ID, Dir string }

// NewID returns an id that sorts by the time at which it was made.
func NewID() string {
	now := time.Now().UTC()
	return fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:4]))
}

// Run returns the run with exactly this id, whether or not it exists.
func (s Store) Run(id string) Run { return Run{id, filepath.Join(s.Dir, "runs", id)} }

// Create makes the folder of a run, readable by its owner alone.
func (s Store) Create(id string) (Run, error) {
	run := s.Run(id)
	err := os.MkdirAll(run.Dir, 0o700)
	if err == nil {
		// Some CI services cache only folders inside the checkout.
		err = createOnce(filepath.Join(run.Dir, "..", ".gitignore"), "*\n")
	}
	if err != nil {
		return Run{}, fault.Errorf("can't keep state in %s: %w", s.Dir, err).
			WithHint("name a writable folder with --state-dir")
	}
	return run, nil
}

func createOnce(path, content string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// Runs lists every run, the latest first.
func (s Store) Runs() ([]Run, error) {
	entries, err := os.ReadDir(filepath.Join(s.Dir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var runs []Run
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() {
			runs = append(runs, s.Run(entry.Name()))
		}
	}
	return runs, nil
}

// Find returns the run whose id is, or alone begins with, id. For an empty id
// it returns the latest run that was started in dir.
func (s Store) Find(id, dir string) (Run, error) {
	runs, err := s.Runs()
	if err != nil {
		return Run{}, err
	}
	if id == "" {
		for _, run := range runs {
			if info, err := run.Info(); err == nil && info.Dir == dir {
				return run, nil
			}
		}
		return Run{}, fault.Errorf("no run was started in %s", dir).WithHint("dsr runs --all lists the runs of every folder")
	}
	runs = slices.DeleteFunc(
		runs,
		func(run Run) bool { return !strings.HasPrefix(run.ID, strings.TrimPrefix(id, "dsr/")) },
	)
	switch len(runs) {
	case 0:
		return Run{}, &UnknownRunError{id}
	case 1:
		return runs[0], nil
	}
	return Run{}, fault.Errorf("%d runs match %q", len(runs), id).WithHint("dsr runs lists their ids")
}

// An UnknownRunError says that no run's id begins with ID.
type UnknownRunError struct{ ID string }

func (e *UnknownRunError) Error() string { return fmt.Sprintf("there is no run %q", e.ID) }

// ErrorHint implements [fault.Hinter].
func (e *UnknownRunError) ErrorHint() string { return "dsr runs lists the runs" }

// Info reads how a run was started, from the front of its first event. It does
// not read the plan that follows, which may be large.
func (r Run) Info() (orchestrator.RunInfo, error) {
	var info orchestrator.RunInfo
	f, err := os.Open(r.Path())
	if err != nil {
		return info, err
	}
	defer f.Close()
	decoder := json.NewDecoder(bufio.NewReader(f))
	for {
		token, err := decoder.Token()
		if err != nil {
			return info, fmt.Errorf("%s: the run never started: %w", r.Path(), err)
		}
		if token == "run" {
			err = decoder.Decode(&info)
			upgrade(&info)
			return info, err
		}
	}
}

// GitDir returns the folder of the git directory that dsr itself uses for the run.
func (r Run) GitDir() string { return filepath.Join(r.Dir, "git") }

// TreesDir returns the folder of the run's worktrees.
func (r Run) TreesDir() string { return filepath.Join(r.Dir, "trees") }
