package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"dsr/internal/clock"
	"dsr/internal/git"
	"dsr/internal/run"
	"dsr/orchestrator"
	"dsr/tiers"
)

// The files of the commits that carry data. Their names hold their format's version.
const (
	manifestFile = "brief.v1.json"
	recordFile   = "record.v1.json"
	eventsFile   = "events.v1.json"
)

// manifest is a run as it was submitted. Its commit is a child of the run's base.
type manifest struct {
	run.Job
	Pin Pin `json:"pin"`
}

// Pin is the submitter's --model and --effort, as typed.
type Pin struct {
	Model  string       `json:"model,omitempty"`
	Effort tiers.Effort `json:"effort,omitempty"`
}

// record is all that came of an assignment. Its commit is a child of the assignment's work and
// of the task's previous record, and holds the assignment's events in a second file.
type record struct {
	result
	Step  *orchestrator.Step  `json:"step,omitempty"`
	Merge *orchestrator.Merge `json:"merge,omitempty"`
	// Earlier holds the records that lead up to this one, and Elapsed the time that its task has used.
	Earlier []string      `json:"earlier,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Refusal says why a worker does not take the run.
	Refusal string `json:"refusal,omitempty"`

	events []orchestrator.Event
}

// tip returns the merged commit that the assignment made or built on, if any.
func (r *record) tip() string {
	if r.Step != nil {
		return r.Step.From
	}
	if r.Merged != nil {
		return r.Merged.Tip
	}
	return ""
}

// store keeps a run's data on the git remote, under refs/dsr/fleet/RUN.
type store struct {
	*git.Remote
	repo *git.Repo
	run  string

	mu  sync.Mutex
	tip string
}

func newStore(repo *git.Repo, remote, run string) *store {
	return &store{Remote: repo.Remote(remote), repo: repo, run: run}
}

func (s *store) ref(parts ...string) string {
	return git.Ref(append([]string{"fleet", s.run}, parts...)...)
}

func (s *store) assignmentRef(number int) string { return s.ref("turns", strconv.Itoa(number)) }

func (s *store) putManifest(ctx context.Context, b manifest) (string, error) {
	data, err := json.Marshal(b)
	if err != nil {
		return "", err
	}
	commit, err := s.Pack(ctx, map[string][]byte{manifestFile: data}, b.Base.Snapshot)
	if err != nil {
		return "", err
	}
	return s.Claim(ctx, s.ref("brief"), commit, true)
}

func (s *store) manifest(ctx context.Context, commit string) (manifest, error) {
	manifests, err := unpack[manifest](ctx, s, manifestFile, commit)
	if err != nil {
		return manifest{}, err
	}
	if manifests[0].Info.ID != s.run {
		return manifest{}, fmt.Errorf("commit %s is not of run %s", commit, s.run)
	}
	return manifests[0], s.repo.Keep(ctx, s.ref("brief"), commit)
}

// advance keeps a ref here at a merged commit, so that no later fetch brings or
// walks its history again.
func (s *store) advance(ctx context.Context, tip string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tip == "" || tip == s.tip {
		return nil
	}
	s.tip = tip
	return s.repo.Keep(ctx, s.ref("tip"), tip)
}

// put offers a record for an assignment, and returns the assignment's record: the first offered.
func (s *store) put(ctx context.Context, number int, r *record) (commit string, ours bool, err error) {
	summary, err := json.Marshal(r)
	events, eventsErr := json.Marshal(r.events)
	if err := errors.Join(err, eventsErr); err != nil {
		return "", false, err
	}
	parents := append([]string{r.tip()}, r.Earlier[max(len(r.Earlier)-1, 0):]...)
	if r.Outcome != nil {
		parents = append(parents, r.Outcome.Work)
	}
	commit, err = s.Pack(ctx, map[string][]byte{recordFile: summary, eventsFile: events}, parents...)
	if err != nil {
		return "", false, err
	}
	var holder string
	err = withRetries(ctx, func() (err error) {
		holder, err = s.Claim(ctx, s.assignmentRef(number), commit, r.tip() != "")
		return err
	})
	return holder, holder == commit, err
}

// withdraw deletes a late record if its run is cleared away, as no one else will.
func (s *store) withdraw(ctx context.Context, number int) error {
	if refs, err := s.Refs(ctx, s.ref("brief")); err != nil || len(refs) > 0 {
		return err
	}
	return s.Delete(ctx, s.assignmentRef(number))
}

// find returns the record of an assignment, or "" if it has none yet.
func (s *store) find(ctx context.Context, number int) (string, error) {
	refs, err := s.Refs(ctx, s.assignmentRef(number))
	return refs[s.assignmentRef(number)], err
}

// summaries reads records without their events.
func (s *store) summaries(ctx context.Context, commits ...string) ([]record, error) {
	return unpack[record](ctx, s, recordFile, commits...)
}

func (s *store) records(ctx context.Context, commits ...string) ([]record, error) {
	records, err := s.summaries(ctx, commits...)
	if err != nil {
		return nil, err
	}
	events, err := unpack[[]orchestrator.Event](ctx, s, eventsFile, commits...)
	for i := range events {
		records[i].events = events[i]
	}
	return records, err
}

func unpack[T any](ctx context.Context, s *store, file string, commits ...string) ([]T, error) {
	files, err := s.Unpack(ctx, file, commits...)
	values := make([]T, len(files))
	for i, data := range files {
		if err := json.Unmarshal(data, &values[i]); err != nil {
			return nil, fmt.Errorf("%s of commit %s: %w", file, commits[i], err)
		}
	}
	return values, err
}

// consolidate replaces the refs of some assignments with one that holds all of their records.
func (s *store) consolidate(ctx context.Context, records map[int]string) error {
	numbers, commits := slices.Sorted(maps.Keys(records)), slices.Collect(maps.Values(records))
	if err := s.Fetch(ctx, commits...); err != nil || len(numbers) == 0 {
		return err
	}
	commit, err := s.Pack(ctx, nil, commits...)
	if err != nil {
		return err
	}
	if _, err := s.Claim(ctx, s.ref("sealed", strconv.Itoa(numbers[0])), commit, false); err != nil {
		return err
	}
	refs := make([]string, len(numbers))
	for i, number := range numbers {
		refs[i] = s.assignmentRef(number)
	}
	return s.Delete(ctx, refs...)
}

// forget drops this clone's refs of the run.
func (s *store) forget(ctx context.Context) error { return s.repo.Drop(ctx, s.ref()) }

// clear drops the run's refs, here and on the remote.
func (s *store) clear(ctx context.Context) error {
	refs, err := s.Refs(ctx, s.ref())
	return errors.Join(err, s.Delete(ctx, slices.Sorted(maps.Keys(refs))...), s.forget(ctx))
}

// withRetries tries for about half a minute what would be costly to give up on.
func withRetries(ctx context.Context, try func() error) error {
	for wait := time.Second / 2; ; wait *= 2 {
		err := try()
		if err == nil || wait > 16*time.Second || clock.Sleep(ctx, wait) != nil {
			return err
		}
	}
}
