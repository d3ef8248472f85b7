package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// refusedSuffix is added to the name of a file that a guard sets aside. It is
// not deleted, since the user may be the one who changed it.
const refusedSuffix = ".dsr-refused"

// A guard undoes changes to the protected paths that the host can't make
// unwritable. Cells in one workspace share a guard, so that none takes
// another's change for the original. A nil guard does nothing.
type guard struct {
	paths []string
	// mounted holds the files that a mount protects. It is lost when the user's
	// editor saves one by renaming another over it.
	mounted map[string]*os.File
	users   int // under Sandbox.mu

	mu      sync.Mutex
	active  int             // commands with a process that may be alive
	suspect map[string]bool // the paths that those commands named
	before  map[string]entry
}

// An entry is a file's content, or a link's target.
type entry struct {
	mode fs.FileMode
	data string
}

func newGuard(protected []string, hostProtects bool) *guard {
	g := &guard{mounted: map[string]*os.File{}}
	for _, path := range protected {
		if hostProtects && isReal(path) {
			if fsutil.IsDir(path) || runtime.GOOS != "linux" {
				continue
			}
			g.mounted[path], _ = openPlain("/", path) // held open, so that no other file gets its inode
		}
		g.paths = append(g.paths, path)
	}
	return g
}

func (s *Sandbox) guardFor(root string, protected []string) *guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guards[root]
	if g == nil {
		g = newGuard(protected, s.host.protects())
		s.guards[root] = g
	}
	g.users++
	return g
}

func (s *Sandbox) dropGuard(root string, g *guard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g == nil {
		return
	}
	g.users--
	if g.users == 0 {
		delete(s.guards, root)
		for _, file := range g.mounted {
			_ = file.Close()
		}
	}
}

// enter is called before a command starts. What changed while no command was
// active is the user's doing, and stands.
func (g *guard) enter(script string) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active++
	if g.active == 1 {
		g.before, g.suspect = g.survey(), map[string]bool{}
	}
	for _, path := range g.paths {
		g.suspect[path] = g.suspect[path] || strings.Contains(script, filepath.Base(path))
	}
}

// leave is called for commands whose every process has ended, after undo.
func (g *guard) leave(commands int) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active -= commands
}

// owner returns the protected path that path belongs to.
func (g *guard) owner(path string) string {
	return g.paths[slices.IndexFunc(g.paths, func(p string) bool { return within(path, p) })]
}

// An undoing is a change that a guard took back.
type undoing struct {
	path string
	kept string // where the changed file now is; "" if it had been removed
}

func (u undoing) String() string {
	said := "the sandbox undid a change to " + u.path + ", since " + actedOnLater
	if u.kept != "" {
		said += " (if the change was yours, it is kept in " + u.kept + ")"
	}
	return said
}

// undo puts back what has changed.
func (g *guard) undo() (undone []undoing, err error) {
	if g == nil {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active == 0 {
		return nil, nil
	}
	covered := func(path string) bool {
		return slices.ContainsFunc(undone, func(u undoing) bool { return within(path, u.path) })
	}
	now := g.survey()
	for _, path := range slices.Sorted(maps.Keys(now)) {
		was, is := g.before[path], now[path]
		switch {
		case is == was:
		case g.mayStand(path, was, is):
			g.before[path] = is
		case !covered(path):
			kept, failed := setAside(path)
			undone, err = append(undone, undoing{path, kept}), errors.Join(err, failed)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(g.before)) {
		was := g.before[path]
		switch {
		case fsutil.Exists(path):
		case strings.Contains(path, "/.git/worktrees/"): // pruned
			delete(g.before, path)
		default:
			err = errors.Join(err, restore(path, was))
			if !was.mode.IsDir() && !covered(path) {
				undone = append(undone, undoing{path: path})
			}
		}
	}
	return undone, err
}

// mayStand reports whether a change is surely the user's, or can do no harm.
func (g *guard) mayStand(path string, was, is entry) bool {
	ext := filepath.Ext(path)
	switch {
	case is.mode.IsDir():
		return was == entry{}
	case strings.Contains(path, "/.git/"):
		return harmlessToGit(path, was, is)
	case g.isMounted(path):
		return true
	case ext == ".yaml", ext == ".yml":
		return slices.Contains(g.paths, path) && !g.suspect[path] && harmlessToDsr(was, is)
	}
	return false
}

func (g *guard) isMounted(path string) bool {
	first, err := g.mounted[path].Stat()
	now, _ := os.Lstat(path)
	return err == nil && os.SameFile(first, now)
}

func (g *guard) survey() map[string]entry {
	found := map[string]entry{}
	for _, path := range g.paths {
		record(found, path, filepath.Base(path) == ".git")
	}
	return found
}

// record notes path and what is below it. Of a git folder it takes only what
// can name a program.
func record(found map[string]entry, path string, gitDir bool) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || strings.HasSuffix(path, refusedSuffix) || strings.HasSuffix(path, ".sample"):
		return
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		found[path] = entry{fs.ModeSymlink, target}
		return
	case !info.IsDir():
		found[path] = entry{info.Mode(), readSmall(path)}
		return
	}
	found[path] = entry{mode: fs.ModeDir}
	if info.Mode().Perm()&0o500 != 0o500 {
		_ = os.Chmod(path, info.Mode()|0o700) // or it would hide its contents from us alone
	}
	children, _ := os.ReadDir(path)
	for _, child := range children {
		name := child.Name()
		switch {
		case !gitDir, name == "hooks", name == "config", name == "config.worktree", name == "commondir":
			record(found, filepath.Join(path, name), false)
		case name == "modules", name == "worktrees", !fsutil.Exists(filepath.Join(path, "HEAD")) &&
			filepath.Base(path) != ".git":
			record(found, filepath.Join(path, name), true)
		}
	}
}

// setAside renames a file, though never over one set aside before, and returns its new path.
func setAside(path string) (string, error) {
	dir, err := openParent("/", path, false)
	if err != nil {
		return "", &fs.PathError{Op: "set aside", Path: path, Err: err}
	}
	defer closeFD(dir)
	if unix.Faccessat(dir, ".", unix.W_OK, 0) != nil {
		_ = unix.Fchmodat(dir, ".", 0o755, 0)
	}
	kept := path + refusedSuffix
	for n := 2; fsutil.Exists(kept); n++ {
		kept = fmt.Sprint(path, ".", n, refusedSuffix)
	}
	return kept, os.NewSyscallError("set aside "+path, unix.Renameat(dir, filepath.Base(path), dir, filepath.Base(kept)))
}

func restore(path string, was entry) error {
	if was.mode.IsRegular() {
		return os.NewSyscallError("restore "+path, replaceFile("/", path, []byte(was.data), uint32(was.mode.Perm())))
	}
	if was.mode != fs.ModeSymlink {
		return nil // a folder comes back with its files
	}
	dir, err := openParent("/", path, true)
	if err == nil {
		defer closeFD(dir)
		err = unix.Symlinkat(was.data, dir, filepath.Base(path))
	}
	return os.NewSyscallError("restore "+path, err)
}
