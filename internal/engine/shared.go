package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dsr/internal/tools"
	"dsr/orchestrator"
)

// inPlace is what the tasks of a shared workspace have in common.
type inPlace struct {
	// writers maps each path that a file tool wrote to the last such write.
	writers sync.Map
	touched atomic.Bool // files may have changed since the base
	killed  time.Time   // when the last process had ended, in a resumed run

	settingUp *semaphore.Weighted         // guards setUp
	setUp     map[orchestrator.Check]bool // the setups that have run
}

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
		end := s.begin()
		result := run(ctx, arguments)
		if !mayLinger(string(arguments)) || !s.agentCell.Lingers() {
			end()
		}
		return result
	}
	return tool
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

// replacing is called before a file tool changes a file that exists. If the task's
// first snapshot doesn't have the file as it is, undo would lose the difference.
func (j *job) replacing(ctx context.Context, file string, seen bool) error {
	if !j.shared || j.repo == nil {
		return nil
	}
	s := j.site
	s.mu.Lock()
	defer s.mu.Unlock()
	path, _ := filepath.Rel(j.repo.Root, file) // both are absolute
	at, err := changeTime(file)
	if err != nil || !filepath.IsLocal(path) || s.written[path] != nil || during(s.busy, at) || slices.Contains(j.past.outcome.Files, path) {
		return nil
	}
	place := j.past.place
	now := place.Snapshot
	if at.After(place.Time.Add(-slackOf(at))) {
		if now, err = j.repo.Snapshot(ctx); err != nil {
			return err
		}
	}
	switch held, err := j.repo.Holds(ctx, now, path); {
	case err != nil:
		return err
	case !held && !seen:
		return fmt.Errorf("%s exists, and git ignores it, so nothing could bring it back; read it first", path)
	case !held:
		stamps := map[string]string{path: j.stamp(path)}
		maps.Copy(stamps, place.Stamps)
		place.Stamps = stamps
	case now == place.Snapshot || len(j.tasks) > 1: // the edit may be another task's, which undo takes back too
		return nil
	default:
		if place.Snapshot, err = j.repo.Overlay(ctx, place.Snapshot, place.Snapshot, now, path); err != nil {
			return err
		}
	}
	j.emit(place)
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
