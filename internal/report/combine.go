package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
)

const resultLimit = 512 << 20

// ShardRun is one of the runs that make up a combined result.
type ShardRun struct {
	Index  int                 `json:"index"`
	Run    string              `json:"run"`
	Status orchestrator.Status `json:"status"`
	Branch string              `json:"branch"`
	Commit string              `json:"commit,omitempty"`
	// Started and Pauses are the shard's own, since shards need not run at once.
	Started time.Time `json:"started,omitzero"`
	Pauses  []Span    `json:"pauses,omitempty"`
	// Tasks holds the ids of its tasks.
	Tasks []string `json:"tasks,omitempty"`
}

// File is a result, with the name to call it by in errors.
type File struct {
	Name string
	*Result
}

// ReadFiles reads documents that --json wrote.
func ReadFiles(paths ...string) ([]File, error) {
	files := make([]File, len(paths))
	for i, path := range paths {
		data, err := text.ReadFile(path, resultLimit)
		if err != nil {
			return nil, err
		}
		result, err := parseResult(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files[i] = File{path, result}
	}
	return files, nil
}

func parseResult(data []byte) (*Result, error) {
	const hint = "give a file that dsr batch --json wrote, with nothing else in it"
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fault.Errorf("the file is empty, so its run never got as far as a result").WithHint(hint)
	}
	var result Result
	err := json.Unmarshal(data, &result)
	switch {
	case result.Version > Version:
		return nil, fault.Errorf("a newer dsr wrote this result (format %d)", result.Version).WithHint("upgrade dsr")
	case err != nil:
		return nil, fault.Errorf("not a result of dsr: %w", err).WithHint(hint)
	case result.Version < 1 || result.Status == "" || result.Tasks == nil || slices.Contains(result.Tasks, nil):
		return nil, fault.Errorf("not a result of dsr: it lacks a version, a status or tasks").WithHint(hint)
	}
	for task := range result.All() {
		if slices.Contains(task.Children, nil) {
			return nil, fault.Errorf("task %q has a child that is null", task.ID).WithHint(hint)
		}
	}
	return &result, nil
}

// Combine returns the result of a whole plan from those of all its shards, in
// any order. One result that is no shard is returned as it is.
func Combine(files []File) (*Result, error) {
	if len(files) == 1 && files[0].Shard == nil {
		return files[0].Result, nil
	}
	if err := checkShards(files); err != nil {
		return nil, err
	}
	files = slices.SortedFunc(slices.Values(files), func(a, b File) int { return a.Shard.Index - b.Shard.Index })
	first := files[0]
	whole := &Result{
		Version: Version, Verdict: Verdict{Status: orchestrator.Passed}, ExitCode: new(orchestrator.ExitPassed),
		Command: first.Command, Workspace: first.Workspace, Commit: first.Commit, Span: first.Span,
		Warnings: []string{}, Tasks: []*Task{},
	}
	var runs []string
	place := map[*Task]int{}
	for _, file := range files {
		whole.addShard(file.Result)
		runs = append(runs, file.Run)
		for i := range min(len(file.Tasks), len(file.Shard.Places)) {
			place[file.Tasks[i]] = file.Shard.Places[i]
		}
	}
	slices.SortStableFunc(whole.Tasks, func(a, b *Task) int { return place[a] - place[b] })
	whole.Evaluation = whole.evaluate()
	whole.Run = strings.Join(runs, "+")
	return whole, nil
}

func (r *Result) addShard(shard *Result) {
	part := ShardRun{
		Index: shard.Shard.Index, Run: shard.Run, Status: shard.Status, Branch: shard.Branch, Commit: shard.Commit,
		Started: shard.Started, Pauses: shard.Pauses,
	}
	for _, task := range shard.Tasks {
		part.Tasks = append(part.Tasks, task.ID)
	}
	r.Shards = append(r.Shards, part)
	r.Tasks = append(r.Tasks, shard.Tasks...)
	r.Usage.Add(shard.Usage)
	r.Budget, r.NoBranch = r.Budget+shard.Budget, cmp.Or(r.NoBranch, shard.NoBranch)
	for _, warning := range shard.Warnings {
		r.Warnings = appendNote(r.Warnings, warning)
	}
	if shard.Commit != r.Commit {
		r.Warnings = appendNote(r.Warnings, "the shards did not all start from the same commit")
	}
	if shard.Code() > r.Code() {
		r.ExitCode, r.Status, r.Cause = new(shard.Code()), shard.Status, shard.Cause
		if shard.Open() {
			r.Status = orchestrator.Cancelled
		}
	}
	if shard.Error != nil {
		r.Error = new(strings.TrimSpace(fmt.Sprintf("%s\nshard %d: %s", r.Message(), shard.Shard.Index, *shard.Error)))
	}
	if shard.Started.Before(r.Started) {
		r.Started = shard.Started
	}
	if shard.Ended.After(r.Ended) {
		r.Ended = shard.Ended
	}
	r.Seconds = max(r.Seconds, shard.Seconds)
}

// checkShards lists all that keeps files from being each shard of one plan, once.
func checkShards(files []File) error {
	if len(files) == 0 {
		return errors.New("no results to combine")
	}
	var errs []error
	set := shardSet{files: map[int]string{}, owners: map[string]string{}}
	for _, file := range files {
		errs = append(errs, set.add(file))
	}
	err := errors.Join(append(errs, set.missing())...)
	if err != nil {
		return fault.Wrap(err).WithHint("give the --json result of every shard of one task file, each once")
	}
	return nil
}

// shardSet holds the shards that have been seen so far.
type shardSet struct {
	first *File
	// files and owners name the file that holds each shard and each task.
	files  map[int]string
	owners map[string]string
}

func (s *shardSet) add(file File) error {
	const messageWidth = 200
	shard := file.Shard
	if file.Cause == CauseUsage {
		return fmt.Errorf("%s is from a run that never started: %s", file.Name, Headline(file.Message(), messageWidth))
	}
	if shard == nil || shard.Index < 1 || shard.Index > shard.Count {
		return fmt.Errorf("%s is not the result of a shard", file.Name)
	}
	s.first = cmp.Or(s.first, &file)
	first, twin := s.first, s.files[shard.Index]
	switch {
	case shard.Plan != first.Shard.Plan:
		return fmt.Errorf("%s is from another task file than %s", file.Name, first.Name)
	case shard.Count != first.Shard.Count:
		return fmt.Errorf("%s is one of %d shards, but %s is one of %d",
			file.Name, shard.Count, first.Name, first.Shard.Count)
	case twin != "":
		return fmt.Errorf("shard %d/%d is repeated: in %s and in %s", shard.Index, shard.Count, twin, file.Name)
	}
	s.files[shard.Index] = file.Name
	for _, task := range file.Tasks {
		if owner := s.owners[task.ID]; owner != "" {
			return fmt.Errorf("task %q is in both %s and %s", task.ID, owner, file.Name)
		}
		s.owners[task.ID] = file.Name
	}
	return nil
}

func (s *shardSet) missing() error {
	const most = 20
	var errs []error
	for index := 1; s.first != nil && index <= s.first.Shard.Count && len(errs) < most; index++ {
		if s.files[index] == "" {
			errs = append(errs, fmt.Errorf("shard %d/%d is missing", index, s.first.Shard.Count))
		}
	}
	return errors.Join(errs...)
}
