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

	"dsr/internal/git"
	"dsr/internal/run"
	"dsr/orchestrator"
	"dsr/tiers"
)

// The files of the commits that carry data. Their names hold their format's version.
const (
	briefFile  = "brief.v1.json"
	recordFile = "record.v1.json"
	eventsFile = "events.v1.json"
)

// brief is a run as it was submitted. Its commit is a child of the run's base.
type brief struct {
	run.Job
	Pin Pin `json:"pin"`
}

// Pin is the submitter's --model and --effort, as typed.
type Pin struct {
	Model  string       `json:"model,omitempty"`
	Effort tiers.Effort `json:"effort,omitempty"`
}

// record is all that came of a turn. Its commit is a child of the turn's work and
// of the task's previous record, and holds the turn's events in a second file.
type record struct {
	ending
	Step  *orchestrator.Step  `json:"step,omitempty"`
	Merge *orchestrator.Merge `json:"merge,omitempty"`
	// Earlier holds the task's records before this one, and Elapsed the time of all.
	Earlier []string      `json:"earlier,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Refusal says why a worker does not take the run.
	Refusal string `json:"refusal,omitempty"`

	events []orchestrator.Event
}

// tip returns the merged commit that the turn made or built on, if any.
func (r *record) tip() string {
	if r.Step != nil {
		return r.Step.From
	}
	if r.Merged != nil {
		return r.Merged.Tip
	}
	return ""
}

// depot keeps a run's data on the git remote, under refs/dsr/fleet/RUN.
type depot struct {
	*git.Remote
	repo *git.Repo
	run  string

	mu  sync.Mutex
	tip string
}

func newDepot(repo *git.Repo, remote, run string) *depot {
	return &depot{Remote: repo.Remote(remote), repo: repo, run: run}
}

func (d *depot) ref(parts ...string) string {
	return git.Ref(append([]string{"fleet", d.run}, parts...)...)
}

func (d *depot) turnRef(number int) string { return d.ref("turns", strconv.Itoa(number)) }

func (d *depot) putBrief(ctx context.Context, b brief) (string, error) {
	data, err := json.Marshal(b)
	if err != nil {
		return "", err
	}
	commit, err := d.Pack(ctx, map[string][]byte{briefFile: data}, b.Base.Snapshot)
	if err != nil {
		return "", err
	}
	return d.Claim(ctx, d.ref("brief"), commit, true)
}

func (d *depot) brief(ctx context.Context, commit string) (brief, error) {
	briefs, err := unpack[brief](ctx, d, briefFile, commit)
	if err != nil {
		return brief{}, err
	}
	if briefs[0].Info.ID != d.run {
		return brief{}, fmt.Errorf("commit %s is not of run %s", commit, d.run)
	}
	return briefs[0], d.repo.Keep(ctx, d.ref("brief"), commit)
}

// advance keeps a ref here at a merged commit, so that no later fetch brings or
// walks its history again.
func (d *depot) advance(ctx context.Context, tip string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if tip == "" || tip == d.tip {
		return nil
	}
	d.tip = tip
	return d.repo.Keep(ctx, d.ref("tip"), tip)
}

// put offers a record for a turn, and returns the turn's record: the first offered.
func (d *depot) put(ctx context.Context, number int, r *record) (commit string, ours bool, err error) {
	summary, err := json.Marshal(r)
	events, eventsErr := json.Marshal(r.events)
	if err := errors.Join(err, eventsErr); err != nil {
		return "", false, err
	}
	parents := append([]string{r.tip()}, r.Earlier[max(len(r.Earlier)-1, 0):]...)
	if r.Outcome != nil {
		parents = append(parents, r.Outcome.Work)
	}
	if commit, err = d.Pack(ctx, map[string][]byte{recordFile: summary, eventsFile: events}, parents...); err != nil {
		return "", false, err
	}
	var holder string
	err = persist(ctx, func() (err error) {
		holder, err = d.Claim(ctx, d.turnRef(number), commit, r.tip() != "")
		return err
	})
	return holder, holder == commit, err
}

// withdraw deletes a late record if its run is cleared away, as no one else will.
func (d *depot) withdraw(ctx context.Context, number int) error {
	if refs, err := d.Refs(ctx, d.ref("brief")); err != nil || len(refs) > 0 {
		return err
	}
	return d.Delete(ctx, d.turnRef(number))
}

// find returns the record of a turn, or "" if it has none yet.
func (d *depot) find(ctx context.Context, number int) (string, error) {
	refs, err := d.Refs(ctx, d.turnRef(number))
	return refs[d.turnRef(number)], err
}

// summaries reads records without their events.
func (d *depot) summaries(ctx context.Context, commits ...string) ([]record, error) {
	return unpack[record](ctx, d, recordFile, commits...)
}

func (d *depot) records(ctx context.Context, commits ...string) ([]record, error) {
	records, err := d.summaries(ctx, commits...)
	if err != nil {
		return nil, err
	}
	events, err := unpack[[]orchestrator.Event](ctx, d, eventsFile, commits...)
	for i := range events {
		records[i].events = events[i]
	}
	return records, err
}

func unpack[T any](ctx context.Context, d *depot, file string, commits ...string) ([]T, error) {
	files, err := d.Unpack(ctx, file, commits...)
	values := make([]T, len(files))
	for i, data := range files {
		if err := json.Unmarshal(data, &values[i]); err != nil {
			return nil, fmt.Errorf("%s of commit %s: %w", file, commits[i], err)
		}
	}
	return values, err
}

// seal replaces the refs of some turns with one that holds all of their records.
func (d *depot) seal(ctx context.Context, records map[int]string) error {
	numbers, commits := slices.Sorted(maps.Keys(records)), slices.Collect(maps.Values(records))
	if err := d.Fetch(ctx, commits...); err != nil || len(numbers) == 0 {
		return err
	}
	commit, err := d.Pack(ctx, nil, commits...)
	if err != nil {
		return err
	}
	if _, err := d.Claim(ctx, d.ref("sealed", strconv.Itoa(numbers[0])), commit, false); err != nil {
		return err
	}
	refs := make([]string, len(numbers))
	for i, number := range numbers {
		refs[i] = d.turnRef(number)
	}
	return d.Delete(ctx, refs...)
}

// forget drops this clone's refs of the run.
func (d *depot) forget(ctx context.Context) error { return d.repo.Drop(ctx, d.ref()) }

// clear drops the run's refs, here and on the remote.
func (d *depot) clear(ctx context.Context) error {
	refs, err := d.Refs(ctx, d.ref())
	return errors.Join(err, d.Delete(ctx, slices.Sorted(maps.Keys(refs))...), d.forget(ctx))
}

// persist tries for about half a minute what would be costly to give up on.
func persist(ctx context.Context, try func() error) error {
	for wait := time.Second / 2; ; wait *= 2 {
		err := try()
		if err == nil || wait > 16*time.Second || !pause(ctx, wait) {
			return err
		}
	}
}

// pause waits, and reports whether ctx is still going.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
