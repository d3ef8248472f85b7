package engine

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/tools"
	"dsr/orchestrator"
)

// touches is the evidence of which changes in a shared workspace are a task's,
// and not another task's or the user's.
type touches struct {
	mu      sync.Mutex
	written map[string][]string // by the file tools: path to agents
	busy    []span              // while its commands ran
	watched bool                // it has made a call that could change a file
}

// span is a stretch of time. One with no end is still going.
type span struct{ start, end time.Time }

// write is a file tool's write: whose, and the change time that it gave the file.
type write struct {
	task string
	at   time.Time
}

// changeTime returns when a file last changed. Unlike the time of modification,
// no command can set it.
func changeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}

// clockSlack allows for file times, which come from a coarse clock.
const clockSlack = 12 * time.Millisecond

func (j *job) enterShared(ctx context.Context) (err error) {
	j.site = new(site)
	if j.past.cutOff {
		j.site.watched, j.site.busy = true, j.past.calls.until(j.killed)
	}
	if j.site.cell, err = j.openCell(nil); err != nil {
		return err
	}
	if j.task.Setup == "" || j.past.place.Kind != "" {
		return nil
	}
	if j.repo != nil {
		if err := j.TakeBase(ctx); err != nil {
			return err
		}
	}
	return j.setupOnce(ctx)
}

// setupOnce runs the task's setup unless another task has. Setups take turns, as
// two installs in one folder would spoil each other.
func (j *job) setupOnce(ctx context.Context) error {
	if err := j.settingUp.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.settingUp.Release(1)
	setup := orchestrator.Check{Setup: j.task.Setup, Item: j.task.Item}
	if j.setUp[setup] {
		return nil
	}
	err := j.setup(ctx, j.task, j.site.cell)
	j.setUp[setup] = err == nil
	return err
}

// watch returns a tool that may change files, with the snapshot taken before it
// first does. A task that only reads never waits for git.
func (j *job) watch(tool tools.Tool) tools.Tool {
	s, run := j.site, tool.Run
	if !j.shared {
		return tool
	}
	tool.Run = func(ctx context.Context, arguments json.RawMessage) tools.Result {
		if err := j.snapshotFirst(ctx); err != nil {
			return tools.Result{Err: err}
		}
		if tool.Name == "write" || tool.Name == "edit" {
			return run(ctx, arguments)
		}
		ran := span{start: time.Now()}
		result := run(ctx, arguments)
		if !mayLinger(string(arguments)) {
			ran.end = time.Now()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy = append(s.busy, ran)
		return result
	}
	return tool
}

var notBackground = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\u0026\u0026`, "", `\u0026`, "&", "&&", "", ">&", "", "&>", "")
})

// mayLinger reports whether a call's arguments start a process in the background.
func mayLinger(arguments string) bool {
	return strings.Contains(notBackground().Replace(arguments), "&") || strings.Contains(arguments, "setsid")
}

func (j *job) snapshotFirst(ctx context.Context) (err error) {
	s := j.site
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched || j.repo == nil {
		return nil
	}
	if err := j.TakeBase(ctx); err != nil {
		return err
	}
	place := j.past.place
	if place.Kind == "" {
		place = orchestrator.Event{Kind: orchestrator.KindWorkspace, Dir: j.opts.Dir, Snapshot: j.base.Snapshot}
		// The base will do for a task that is the first to touch anything.
		if j.touched.Swap(true) || j.task.Setup != "" {
			if place.Snapshot, err = j.repo.Snapshot(ctx); err != nil {
				return err
			}
		}
		if place.Stamps, err = j.stampIgnored(ctx, place.Snapshot); err != nil {
			return err
		}
	}
	j.emit(place)
	s.watched = true
	return nil
}

// stampIgnored marks the files that protect names in full and a snapshot lacks.
// Patterns are left out, as they also cover caches that any test run writes.
func (j *job) stampIgnored(ctx context.Context, snapshot string) (map[string]string, error) {
	stamps := map[string]string{}
	for _, name := range j.task.Protect {
		path := filepath.Join(j.repo.Prefix, strings.TrimPrefix(name, "/"))
		if stat, err := os.Lstat(filepath.Join(j.repo.Root, path)); err != nil || stat.IsDir() || !filepath.IsLocal(path) {
			continue
		}
		if held, err := j.repo.Holds(ctx, snapshot, path); err != nil {
			return nil, err
		} else if !held {
			stamps[path] = j.stamp(path)
		}
	}
	return stamps, nil
}

// stamp goes by time: such files often hold secrets, which a digest could give away.
func (j *job) stamp(path string) string {
	at, _ := changeTime(filepath.Join(j.repo.Root, path)) // a deleted file has a stamp of its own
	return strconv.FormatInt(at.UnixNano(), 10)
}

// wrote notes that a file tool of one of the job's agents wrote a file.
func (j *job) wrote(agent, path string) {
	s, root := j.site, j.root
	if s.tree != nil {
		root = s.tree.Dir
	} else if j.repo != nil {
		root = j.repo.Root
	}
	path, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(path) {
		return
	}
	if at, err := changeTime(filepath.Join(root, path)); err == nil && j.shared {
		j.writers.Store(path, write{j.task.ID, at})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written == nil {
		s.written = map[string][]string{}
	}
	if !slices.Contains(s.written[path], agent) {
		s.written[path] = append(s.written[path], agent)
	}
}

// writtenBy lists what an agent and its descendants wrote with the file tools.
func (t *touches) writtenBy(agent string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.written)), func(path string) bool {
		return !slices.ContainsFunc(t.written[path], func(id string) bool { return strings.HasPrefix(id+"/", agent+"/") })
	})
}

func (j *job) collectShared(ctx context.Context, outcome *orchestrator.Outcome) error {
	earlier := j.past.outcome
	if j.repo == nil {
		outcome.Files = slices.Compact(slices.Sorted(slices.Values(append(j.site.writtenBy(j.task.ID), earlier.Files...))))
		return nil
	}
	// A round that only reads still answers for protected files that earlier ones changed.
	if j.checkProtected(earlier.Files) != nil {
		if err := j.snapshotFirst(ctx); err != nil {
			return err
		}
	}
	if !j.site.watched {
		return nil
	}
	after, err := j.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	changed, err := j.repo.Changed(ctx, j.past.place.Snapshot, after)
	for path, stamp := range j.past.place.Stamps {
		if i, listed := slices.BinarySearch(changed, path); !listed && j.stamp(path) != stamp {
			changed = slices.Insert(changed, i, path)
		}
	}
	outcome.Work, outcome.Files = after, slices.DeleteFunc(changed, func(path string) bool {
		_, known := slices.BinarySearch(earlier.Files, path)
		return !known && !j.changed(path)
	})
	return err
}

// changed reports whether a file that differs may be this task's doing: its
// tools wrote it, or it changed while one of its commands ran.
func (j *job) changed(path string) bool {
	s := j.site
	if s.written[path] != nil {
		return true
	}
	at, err := changeTime(filepath.Join(j.repo.Root, path))
	if err != nil {
		return len(s.busy) > 0 // deleted, at an unknown time
	}
	if last, ok := j.writers.Load(path); ok && last.(write).at.Equal(at) {
		return last.(write).task == j.task.ID
	}
	// A file that was moved with its folder, or that another clock stamped, has a
	// time that tells nothing.
	slack := slackOf(at)
	if len(s.busy) > 0 && (at.Before(j.past.place.Time.Add(-slack)) && j.past.outcome.Work == "" || at.After(time.Now().Add(slack))) {
		return true
	}
	return during(s.busy, at)
}

func slackOf(at time.Time) time.Duration {
	if at.Nanosecond() == 0 { // a file system that keeps whole seconds
		return 2 * time.Second
	}
	return clockSlack
}

// during reports whether a file's time falls in one of the spans.
func during(spans []span, at time.Time) bool {
	slack := slackOf(at)
	return slices.ContainsFunc(spans, func(ran span) bool {
		return at.After(ran.start.Add(-slack)) && (ran.end.IsZero() || at.Before(ran.end.Add(slack)))
	})
}
