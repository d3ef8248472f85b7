package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// Summary is what lists and statistics need of a run.
type Summary struct {
	Run string `json:"run"`
	Verdict
	ExitCode *int   `json:"exitCode"`
	Command  string `json:"command"`
	Dir      string `json:"dir"`
	Branch   string `json:"branch"`
	// Prompt is the start of the first task's prompt.
	Prompt    string             `json:"prompt"`
	Tasks     int                `json:"tasks"`
	Counts    Counts             `json:"counts"`
	Usage     orchestrator.Usage `json:"usage"`
	Corrected Corrected          `json:"corrected,omitempty"`
	Span
	// Cohorts is for statistics, and no part of the JSON that users see.
	Cohorts []Cohort `json:"-"`
}

// Summary sums the result up.
func (r *Result) Summary() Summary {
	summary := Summary{
		Run: r.Run, Verdict: r.Verdict, ExitCode: r.ExitCode, Command: r.Command, Dir: r.Dir, Branch: r.Branch,
		Tasks: len(r.Tasks), Counts: r.Counts(), Usage: r.Usage, Span: r.Span, Cohorts: r.cohorts(),
		Corrected: correctedIn(r.Tasks),
	}
	if len(r.Tasks) > 0 {
		summary.Prompt = r.Tasks[0].Prompt
	}
	return summary
}

// The files that cache a run's folds beside its journal. Raise cacheVersion
// whenever the same events would fold to something else.
const (
	cacheVersion = 6
	resultCache  = "result.cache"
	summaryCache = "summary.cache"
)

// stamp tells one state of a journal from another. A journal only grows, and
// its size, unlike its time, survives a CI cache.
type stamp struct {
	Version int   `json:"version"`
	Size    int64 `json:"size"`
}

type cache struct {
	Stamp   stamp    `json:"stamp"`
	Result  *Result  `json:"result,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
	Cohorts []Cohort `json:"cohorts,omitempty"`
}

func stampOf(run journal.Run) (stamp, error) {
	info, err := os.Stat(run.Path())
	if err != nil {
		return stamp{}, err
	}
	return stamp{cacheVersion, info.Size()}, nil
}

// readCache returns the zero cache if the file is missing, torn or stale.
func readCache(run journal.Run, name string) cache {
	data, err := os.ReadFile(filepath.Join(run.Dir, name))
	if err != nil {
		return cache{}
	}
	var c cache
	if err := json.Unmarshal(data, &c); err != nil {
		return cache{}
	}
	now, err := stampOf(run)
	if err != nil || c.Stamp != now {
		return cache{}
	}
	return c
}

// writeCaches may fail unnoticed, as in a read-only state folder: that costs only time.
func writeCaches(run journal.Run, at stamp, result *Result) {
	summary := result.Summary()
	for name, c := range map[string]cache{
		resultCache:  {Stamp: at, Result: result},
		summaryCache: {Stamp: at, Summary: &summary, Cohorts: summary.Cohorts},
	} {
		if data, err := json.Marshal(c); err == nil {
			_ = os.WriteFile(filepath.Join(run.Dir, name), data, 0o600)
		}
	}
}

// Remember caches the result of a run that has just finished.
func Remember(run journal.Run, result *Result) {
	// What broke the run may have been the journal, which then says less than the result.
	if result.ExitCode == nil || result.Cause == orchestrator.CauseInternal {
		return
	}
	if at, err := stampOf(run); err == nil {
		writeCaches(run, at, result)
	}
}

// Load returns the result of a run on disk. An unfinished run is running while
// a process holds it, and otherwise was killed, and is cancelled.
func Load(run journal.Run) (*Result, error) {
	cached := readCache(run, resultCache)
	if cached.Result != nil {
		return cached.Result, nil
	}
	return fold(run)
}

func fold(run journal.Run) (*Result, error) {
	at, err := stampOf(run)
	if err != nil {
		return nil, err
	}
	live, r := run.Live(), New()
	if _, err := run.Read(0, r.Apply); err != nil {
		return nil, err
	}
	r.result.Run = cmp.Or(r.result.Run, run.ID)
	if live {
		return r.Result(), nil
	}
	result := r.Final()
	writeCaches(run, at, result)
	return result, nil
}

func summarize(run journal.Run) (Summary, error) {
	cached := readCache(run, summaryCache)
	if cached.Summary != nil {
		cached.Summary.Cohorts = cached.Cohorts
		return *cached.Summary, nil
	}
	result, err := fold(run)
	if err != nil {
		return Summary{}, err
	}
	return result.Summary(), nil
}

// Summaries sums up the runs that were started in dir, or all of them if dir is
// empty, the latest first. A run that can't be read is left out and told to warn.
func Summaries(store journal.Store, dir string, warn func(error)) ([]Summary, error) {
	runs, err := store.Runs()
	if err != nil {
		return nil, err
	}
	summaries, errs := make([]Summary, len(runs)), make([]error, len(runs))
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() error {
			for i := first; i < len(runs); i += workers {
				summaries[i], errs[i] = summarize(runs[i])
			}
			return nil
		})
	}
	err = group.Wait()
	for i, err := range errs {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warn(fmt.Errorf("run %s is left out: %w", runs[i].ID, err))
		}
	}
	unwanted := func(s Summary) bool { return s.Started.IsZero() || dir != "" && s.Dir != dir }
	return slices.DeleteFunc(summaries, unwanted), err
}
