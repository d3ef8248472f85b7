package inplace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/shell"
	"dsr/internal/text"
)

// saves guards what the user saves during a run, which the task's first snapshot lacks. Before a call can
// overwrite a file that has changed, and not by a file tool, a snapshot keeps it.
type saves struct {
	mu sync.Mutex
	// since is when the run began, and snapshot the latest look at the files.
	since    time.Time
	snapshot string
	seen     map[string]time.Time // the change time of each file that has been dealt with
	ignored  map[string]bool      // the files and folders that git ignores
	// running counts the commands under way, checks and setups too, and idle is when the last one ended.
	running int
	idle    time.Time
	kept    map[string]version // by path, until a task overwrites it
}

// version is a file's content at one time, which may exist nowhere else.
type version struct {
	// A snapshot holds it or, if git ignores the file, a copy.
	snapshot, copy string
	at             time.Time
	// users says that it was saved while no command ran, and so surely not by a task.
	users bool
}

func (v *saves) commandBegan() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.running++
}

func (v *saves) commandsEnded(n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if n > 0 {
		v.running, v.idle = v.running-n, time.Now()
	}
}

func (v *saves) noteIgnored(names []string) {
	v.ignored = map[string]bool{}
	for _, name := range names {
		v.ignored[name] = true
	}
}

// keepSaves keeps the new versions of the files at or below a path, and returns those that are surely the user's.
// Unless there is one, it starts no process.
func (s *site) keepSaves(ctx context.Context, below string) (snapshot string, users []string, err error) {
	w, v, repo := s.w, &s.w.saves, s.w.opts.Repo
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.snapshot == "" {
		v.snapshot = w.past(s.task.ID).start.snapshot
	}
	fresh := w.freshVersions(below)
	if len(fresh) == 0 {
		return "", nil, nil
	}
	snapshot, err = repo.Snapshot(ctx)
	if err != nil {
		return "", nil, err
	}
	changed, err := repo.Changed(ctx, v.snapshot, snapshot)
	if err != nil {
		return "", nil, err
	}
	var inSnapshot int
	for _, path := range changed {
		found, ok := fresh[path]
		if !ok {
			continue
		}
		if _, mayBeTasks := v.kept[path]; found.users && (!mayBeTasks || v.kept[path].users) {
			users = append(users, path)
		}
		found.snapshot = snapshot
		v.kept[path], v.seen[path] = found, found.at
		delete(fresh, path)
		inSnapshot++
	}
	if below == "." {
		v.snapshot = snapshot
	}
	if inSnapshot > 0 {
		err = repo.Keep(ctx, git.Ref(w.opts.Run, "seen", snapshot), snapshot)
	}
	if err == nil && len(fresh) > 0 {
		err = w.keepIgnoredSaves(ctx, fresh)
	}
	return snapshot, users, err
}

// freshVersions returns the files at or below a path that have changed since they were last dealt with.
// It enters no folder that git ignores.
func (w *Workspace) freshVersions(below string) map[string]version {
	v, root, fresh := &w.saves, w.opts.Repo.Root, map[string]version{}
	_ = filepath.WalkDir(filepath.Join(root, below), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == root { // What can't be read can't be kept.
			return nil
		}
		path, _ := filepath.Rel(root, file) // both are absolute
		if entry.IsDir() {
			if entry.Name() == ".git" || v.ignored[path] || w.isOwn(path) {
				return fs.SkipDir
			}
			return nil
		}
		at, err := fsutil.ChangeTime(file)
		if err != nil || at.Before(v.since.Add(-slackOf(at))) || at.Equal(v.seen[path]) || w.isToolsWrite(path, at) {
			return nil
		}
		if !isOwnOutput(file) && (!v.ignored[path] || !isMadeAgain(os.DirFS(root), path, false)) {
			fresh[path] = version{at: at, users: v.running == 0 && at.After(v.idle)}
		}
		return nil
	})
	return fresh
}

// keepIgnoredSaves deals with the fresh files that a snapshot shows no change to, as git may ignore them.
func (w *Workspace) keepIgnoredSaves(ctx context.Context, fresh map[string]version) error {
	v := &w.saves
	names, err := w.opts.Repo.Ignored(ctx)
	if err != nil {
		return err
	}
	v.noteIgnored(names)
	for path, found := range fresh {
		v.seen[path] = found.at
		if !found.users || !v.ignored[path] || len(w.irreplaceable(path)) == 0 {
			continue
		}
		found.copy, err = w.ignored.backup.KeepEdit(path)
		if err != nil {
			return err
		}
		if found.copy != "" {
			v.kept[path] = found
		}
	}
	return nil
}

// keepAllSaves is called before a command, which may write anywhere.
func (s *site) keepAllSaves(ctx context.Context) error {
	if s.w.opts.Repo == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, users, err := s.keepSaves(ctx, ".")
	past := s.w.past(s.task.ID)
	users = slices.DeleteFunc(users, func(path string) bool {
		return s.written.Has(path) || slices.Contains(past.files, path)
	})
	if err != nil || len(users) == 0 || !s.w.opts.Alone {
		return err
	}
	// The task has yet to change these, so they are what it starts from, and what undo brings back.
	from := past.start
	from.snapshot, err = s.w.opts.Repo.Overlay(ctx, from.snapshot, from.snapshot, snapshot, users...)
	if err == nil {
		s.record(from)
	}
	return err
}

// tellOverwritten says where the versions are that a call has just replaced.
func (s *site) tellOverwritten(ctx context.Context) {
	w, journal := s.w, s.w.opts.Commands.Journal
	users, doubtful := map[string][]string{}, []string(nil)
	for path, was := range w.takeOverwritten() {
		switch {
		case was.copy != "":
			s.warnOnce("you saved " + path + " during the run, and the task then changed it; yours is kept at " + was.copy)
		case was.users:
			users[was.snapshot] = append(users[was.snapshot], path)
		case s.isNews("overwritten " + path):
			doubtful = append(doubtful, path)
		}
	}
	for _, snapshot := range slices.Sorted(maps.Keys(users)) {
		ref := git.Ref(w.opts.Run, "saved", snapshot)
		if w.opts.Repo.Keep(context.WithoutCancel(ctx), ref, snapshot) != nil {
			ref = git.Ref(w.opts.Run, "seen", snapshot) // as good, until dsr clean
		}
		slices.Sort(users[snapshot])
		s.warnOnce("you saved " + text.List(users[snapshot]) + " during the run, and the task then changed it; " +
			"get yours back with: " + w.restoreCommand(ref))
	}
	if len(doubtful) > 0 {
		slices.Sort(doubtful)
		journal.Notify(s.task.ID, "%s changed during two commands; if you saved it in the first, "+
			"find your version with: %s log -p --glob=%s -- FILE",
			text.List(doubtful), w.gitCommand(), git.Ref(w.opts.Run, "seen"))
	}
}

// forgetSuperseded forgets the kept versions that the user has since replaced. Call it before a tool runs.
func (w *Workspace) forgetSuperseded() {
	w.saves.mu.Lock()
	idle := w.saves.running == 0
	w.saves.mu.Unlock()
	if idle {
		w.takeOverwritten()
	}
}

// takeOverwritten returns the kept versions that their files no longer have, and forgets them.
func (w *Workspace) takeOverwritten() map[string]version {
	v, overwritten := &w.saves, map[string]version{}
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, was := range v.kept {
		at, _ := fsutil.ChangeTime(filepath.Join(w.opts.Repo.Root, path)) // a deleted file has a time of its own
		// A file tool replaces only what its agent has read, which is most likely a command's output.
		if !at.Equal(was.at) && (was.users || !w.isToolsWrite(path, at)) {
			overwritten[path] = was
			delete(v.kept, path)
		}
	}
	return overwritten
}

func (w *Workspace) restoreCommand(ref string) string {
	return w.gitCommand() + " restore --source " + ref + " -- FILE"
}

// gitCommand returns how the user starts git on the run's snapshots, which outside git lie in the run's folder.
func (w *Workspace) gitCommand() string {
	if repo := w.opts.Repo; repo.IsPrivate() {
		return "git --git-dir " + shell.Quote(repo.GitDir)
	}
	return "git"
}
