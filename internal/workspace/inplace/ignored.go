package inplace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dsr/internal/backup"
	"dsr/internal/deps"
	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/git/ignore"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/internal/workspace"
)

// maxIgnored is how many files an ignored folder may have and still be looked at file by file.
const maxIgnored = 2 * backup.MaxFiles

// ignored guards the files that no snapshot holds.
type ignored struct {
	mu     sync.Mutex
	backup *backup.Backup // nil until a task first may change a file
	calls  int            // of tools that may change files, under way
}

// keepIgnored copies the ignored files that can't be made again, unless that is done.
func (w *Workspace) keepIgnored(ctx context.Context) error {
	w.ignored.mu.Lock()
	defer w.ignored.mu.Unlock()
	if w.ignored.backup != nil {
		return nil
	}
	repo := w.opts.Repo
	names, err := repo.Ignored(ctx)
	if err != nil {
		return err
	}
	w.saves.noteIgnored(names)
	kept, err := backup.Open(w.opts.Run, repo.Root)
	if err != nil {
		return err
	}
	for _, task := range w.cutOffTasks() { // Only a kill leaves changes that nobody has looked at.
		if err := kept.Blame(task); err != nil {
			return err
		}
	}
	var files []string
	for _, name := range names {
		files = append(files, w.irreplaceable(name)...)
	}
	unkept, err := kept.Keep(files...)
	if len(unkept) > 0 {
		w.opts.Commands.Journal.Notify("", "git ignores %s, and there is no room for a copy, so undo could not bring it back",
			text.List(unkept))
	}
	w.ignored.backup = kept
	return err
}

// irreplaceable lists the files at or below an ignored path, but for those that installers, builds and tests
// make. A folder that has too many stands for itself.
func (w *Workspace) irreplaceable(name string) (files []string) {
	root := w.opts.Repo.Root
	project := os.DirFS(root)
	top, err := os.Lstat(filepath.Join(root, name))
	if err != nil {
		return nil
	}
	if !top.IsDir() {
		return slices.DeleteFunc([]string{name}, func(name string) bool { return isMadeAgain(project, name, false) })
	}
	_ = fs.WalkDir(project, name, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What can't be read can't be kept.
		case len(files) > maxIgnored:
			files = []string{name}
			return fs.SkipAll
		case entry.IsDir() && (isMadeAgain(project, path, true) || w.isOwn(path)):
			return fs.SkipDir
		case (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) && !isMadeAgain(project, path, false):
			files = append(files, path)
		}
		return nil
	})
	return files
}

func isMadeAgain(project fs.FS, path string, isDir bool) bool {
	if isDir {
		return deps.IsInstalled(project, path) || toolchain.ByProduct(path+"/file") != ""
	}
	return toolchain.ByProduct(path) != ""
}

// isOwn reports whether a folder of the checkout is where dsr keeps its runs or these copies.
func (w *Workspace) isOwn(path string) bool {
	dir := filepath.Join(w.opts.Repo.Root, path)
	return dir == filepath.Dir(w.opts.RunDir) || dir == backup.Home()
}

// beginCall notes that a tool may change files from now on. What changed while none could is the user's doing.
func (w *Workspace) beginCall() error {
	w.ignored.mu.Lock()
	defer w.ignored.mu.Unlock()
	w.ignored.calls++
	if w.ignored.calls > 1 || w.ignored.backup == nil {
		return nil
	}
	return w.ignored.backup.Refresh()
}

// endCalls notes that some of a task's calls can change no more files.
func (w *Workspace) endCalls(task string, calls int) {
	w.ignored.mu.Lock()
	defer w.ignored.mu.Unlock()
	w.ignored.calls -= calls
	if w.ignored.backup == nil || calls == 0 {
		return
	}
	if err := w.ignored.backup.Blame(task); err != nil {
		w.opts.Commands.Journal.Warn(task, "undo may miss an ignored file: %v", err)
	}
}

// collectIgnored adds to a change the ignored files that the task changed or deleted.
func (s *site) collectIgnored(change *workspace.Change) {
	files, lost := s.w.ignored.backup.ChangedBy(s.task.ID)
	isListed := func(file string) bool { return slices.Contains(change.Files, file) }
	change.Ignored = slices.DeleteFunc(files, isListed)
	change.Unseen = len(change.Ignored) > 0
	if len(lost) > 0 {
		s.warnOnce("git ignores " + text.List(lost) + ", and there was no room for a copy, so undo can't bring it back")
	}
}

// noticeAskedFor counts a new ignored file as work, if a file tool wrote it and the prompt names it.
func (s *site) noticeAskedFor(ctx context.Context, change *workspace.Change) error {
	if len(change.Files) > 0 {
		return nil
	}
	for _, file := range s.written.By(s.task.ID) {
		named := strings.Contains(s.task.Prompt, filepath.Base(file))
		if !named || !fsutil.Exists(filepath.Join(s.w.opts.Repo.Root, file)) {
			continue
		}
		held, err := s.w.opts.Repo.Holds(ctx, change.Work, file)
		if err != nil {
			return err
		}
		change.Unseen = change.Unseen || !held
	}
	return nil
}

// keepProtected keeps the protected files that changed while a command ran. The agent will be told to put
// them back, yet the change may be one that the user saved just then.
func (s *site) keepProtected(ctx context.Context, change workspace.Change, from start) error {
	repo := s.w.opts.Repo
	var tracked []string
	for _, file := range change.Files {
		at, err := fsutil.ChangeTime(filepath.Join(repo.Root, file))
		byTool := s.w.isToolsWrite(file, at)
		if err != nil || byTool || !ignore.Covers(s.task.Protect, repo.Prefix, file) || !s.isNews(file+at.String()) {
			continue
		}
		if _, isIgnored := from.stamps[file]; !isIgnored {
			tracked = append(tracked, file)
			continue
		}
		copied, err := s.w.ignored.backup.SetAside(file)
		if err != nil {
			return err
		}
		s.warnOnce(file + " is protected, and changed while a command ran; if that was your edit, it is kept at " + copied)
	}
	if len(tracked) == 0 {
		return nil
	}
	ref := git.Ref(s.w.opts.Run, "saved", change.Work)
	s.warnOnce(text.List(tracked) + " is protected, and changed while a command ran; if that was your edit, " +
		"get it back with: " + s.w.restoreCommand(ref))
	return repo.Keep(ctx, ref, change.Work)
}

// isNews reports whether the site meets a key for the first time.
func (s *site) isNews(key string) bool {
	_, known := s.told.LoadOrStore(key, true)
	return !known
}

func (s *site) warnOnce(message string) {
	if s.isNews(message) {
		s.w.opts.Commands.Journal.Warn(s.task.ID, "%s", message)
	}
}
