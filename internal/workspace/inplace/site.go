package inplace

import (
	"context"
	"encoding/json"
	"errors"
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

	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// site is a task's presence in the user's folder, with the evidence of which changes are its own.
type site struct {
	w    *Workspace
	task orchestrator.Task
	// entered is when the site was ready for its first agent.
	entered time.Time
	// Setup and checks run in cell, and the round's agents in agents.
	cell, agents *sandbox.Cell
	written      workspace.Written
	// unprepared is the collected change, until the setup has been brought up to date with it.
	unprepared workspace.Change
	told       sync.Map // what the user has been warned of
	// lingering counts the calls whose processes may still run.
	lingering atomic.Int64

	mu      sync.Mutex
	busy    []span // while its commands ran
	watched bool   // it has made a call that could change a file
}

// EarlierWork is always present, since nothing is ever reset.
func (s *site) EarlierWork() workspace.EarlierWork { return workspace.Present }

func (s *site) OpenCell() (cell *sandbox.Cell, err error) {
	if s.entered.IsZero() && len(s.busy) == 0 {
		s.entered = time.Now()
	}
	s.agents, err = s.w.openCell()
	return s.agents, err
}

func (s *site) closeCell() {
	if s.cell != nil {
		s.w.opts.Commands.Close(s.task.ID, s.cell)
	}
}

func (s *site) Hooks(agent string) tools.Hooks {
	return tools.Hooks{Replacing: s.replacing, Wrote: func(file string) { s.wrote(agent, file) }}
}

func (s *site) WrittenBy(agent string) []string { return s.written.By(agent) }

func (s *site) Check(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if err := s.refreshSetup(ctx); err != nil {
		return sandbox.Result{}, err
	}
	cell := s.cell
	if s.task.ReadOnly && s.w.opts.Confined {
		cell = cell.ReadOnly()
	}
	s.w.saves.commandBegan()
	defer s.w.saves.commandsEnded(1)
	return s.w.opts.Commands.Check(ctx, s.task, cell, command)
}

// Watch takes the task's first snapshot only when a tool runs, so a task that only reads never waits for git.
func (s *site) Watch(tool tools.Tool) tools.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments json.RawMessage) tools.Result {
		s.w.agentsWrote.Store(true)
		if err := s.snapshotFirst(ctx); err != nil {
			return tools.Result{Err: err}
		}
		if err := s.w.beginCall(); err != nil {
			s.w.endCalls(s.task.ID, 1)
			return tools.Result{Err: err}
		}
		s.w.forgetSuperseded()
		defer s.tellOverwritten(ctx)
		if tool.Name == toolname.Write || tool.Name == toolname.Edit || tool.Name == toolname.ApplyPatch {
			defer s.w.endCalls(s.task.ID, 1)
			return run(ctx, arguments)
		}
		if err := s.keepAllSaves(ctx); err != nil {
			s.w.endCalls(s.task.ID, 1)
			return tools.Result{Err: err}
		}
		s.w.saves.commandBegan()
		end := s.beginSpan()
		result := run(ctx, arguments)
		if mayLinger(string(arguments)) && s.agents.Lingers() {
			s.lingering.Add(1)
			return result
		}
		end()
		s.w.saves.commandsEnded(1)
		s.w.endCalls(s.task.ID, 1)
		return result
	}
	return tool
}

func (s *site) record(from start) {
	s.w.opts.Commands.Journal.Record(orchestrator.Event{
		Kind: orchestrator.KindWorkspace, Task: s.task.ID, Dir: s.w.opts.Dir, Snapshot: from.snapshot, Stamps: from.stamps,
	})
}

func (s *site) snapshotFirst(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w.opts.Repo == nil {
		return nil
	}
	if s.watched { // perhaps by a process that was killed
		return s.w.keepIgnored(ctx)
	}
	if err := s.w.opts.Base.Take(ctx); err != nil {
		return err
	}
	if err := s.w.keepIgnored(ctx); err != nil {
		return err
	}
	from := s.w.past(s.task.ID).start
	if !from.taken() {
		from, err = s.takeStart(ctx)
	}
	if err != nil {
		return err
	}
	s.record(from)
	s.watched = true
	return nil
}

func (s *site) takeStart(ctx context.Context) (from start, err error) {
	// The base will do for a task that is the first to touch anything.
	from.snapshot = s.w.opts.Base.Checkout().Snapshot
	touched := s.w.touched.Swap(true)
	if touched || s.task.Setup != "" {
		from.snapshot, err = s.w.opts.Repo.Snapshot(ctx)
	}
	if err == nil {
		from.stamps, err = s.stampIgnored(ctx, from.snapshot)
	}
	return from, err
}

// replacing is called before a file tool changes a file that exists. If the task's
// first snapshot doesn't have the file as it is, undo would lose the difference.
func (s *site) replacing(ctx context.Context, file string, seen bool) error {
	repo := s.w.opts.Repo
	if repo == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	past := s.w.past(s.task.ID)
	path, _ := filepath.Rel(repo.Root, file) // both are absolute
	at, err := fsutil.ChangeTime(file)
	if err != nil || !filepath.IsLocal(path) {
		return nil
	}
	if _, _, err := s.keepSaves(ctx, path); err != nil {
		return err
	}
	if s.written.Has(path) || during(s.busy, at) || slices.Contains(past.files, path) {
		return nil // the task itself made it as it is
	}
	from, now := past.start, past.start.snapshot
	if at.After(from.at.Add(-slackOf(at))) {
		now, err = repo.Snapshot(ctx)
	}
	if err != nil {
		return err
	}
	held, err := repo.Holds(ctx, now, path)
	switch {
	case err != nil:
		return err
	case !held && !seen:
		return fmt.Errorf("%s exists, and git ignores it; read it first", path)
	case !held:
		from.stamps = map[string]string{path: s.stamp(path)}
		maps.Copy(from.stamps, past.start.stamps)
		_, err = s.w.ignored.backup.Keep(path)
	case now == from.snapshot || !s.w.opts.Alone: // the edit may be another task's, which undo takes back too
		return nil
	default:
		from.snapshot, err = repo.Overlay(ctx, from.snapshot, from.snapshot, now, path)
	}
	if err == nil {
		s.record(from)
	}
	return err
}

// stampIgnored marks the files that protect names in full and a snapshot lacks.
// Patterns are left out, as they also cover caches that any test run writes.
func (s *site) stampIgnored(ctx context.Context, snapshot string) (map[string]string, error) {
	repo, stamps := s.w.opts.Repo, map[string]string{}
	for _, name := range s.task.Protect {
		path := filepath.Join(repo.Prefix, strings.TrimPrefix(name, "/"))
		stat, err := os.Lstat(filepath.Join(repo.Root, path))
		if err != nil || stat.IsDir() || !filepath.IsLocal(path) {
			continue
		}
		held, err := repo.Holds(ctx, snapshot, path)
		if err != nil {
			return nil, err
		}
		if !held {
			stamps[path] = s.stamp(path)
		}
	}
	return stamps, nil
}

// stamp goes by time: such files often hold secrets, which a digest could give away.
func (s *site) stamp(path string) string {
	at, _ := fsutil.ChangeTime(filepath.Join(s.w.opts.Repo.Root, path)) // a deleted file has a stamp of its own
	return strconv.FormatInt(at.UnixNano(), 10)
}

func (s *site) Collect(ctx context.Context) (workspace.Change, error) {
	lingered := int(s.lingering.Swap(0))
	s.w.saves.commandsEnded(lingered)
	s.w.endCalls(s.task.ID, lingered)
	repo, past := s.w.opts.Repo, s.w.past(s.task.ID)
	change := workspace.Change{From: past.start.snapshot, Work: past.work, Files: past.files}
	if repo == nil {
		all := slices.Compact(slices.Sorted(slices.Values(append(s.written.By(s.task.ID), past.files...))))
		s.unprepared = workspace.Change{Files: all, Unseen: len(s.busy) > 0}
		return s.unprepared, nil
	}
	// A round that only reads still answers for what earlier ones changed.
	if len(past.files) > 0 || s.watched {
		if err := s.snapshotFirst(ctx); err != nil {
			return change, err
		}
	}
	if !s.watched {
		return change, nil
	}
	after, err := repo.Snapshot(ctx)
	if err != nil {
		return change, err
	}
	files, err := repo.Changed(ctx, change.From, after)
	if err != nil {
		return change, err
	}
	for path, stamp := range past.start.stamps {
		i, listed := slices.BinarySearch(files, path)
		if !listed && s.stamp(path) != stamp {
			files = slices.Insert(files, i, path)
		}
	}
	change.Work = after
	change.Files = slices.DeleteFunc(files, func(path string) bool {
		_, known := slices.BinarySearch(past.files, path)
		return !known && !s.mayHaveChanged(path, past)
	})
	s.collectIgnored(&change)
	if err := s.noticeAskedFor(ctx, &change); err != nil {
		return change, err
	}
	s.unprepared = change
	err = errors.Join(s.keepProtected(ctx, change, past.start), s.inspectPackages(ctx, &change))
	return change, err
}
