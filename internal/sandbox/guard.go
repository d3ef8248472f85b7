package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// gitControlPaths returns the paths through which a workspace can make git run
// a program: .git, the .git of each submodule, and the hooks and includes that
// its config names.
func gitControlPaths(root string) []string {
	gitDir := filepath.Join(root, ".git")
	paths := []string{gitDir}
	for _, module := range configValues(filepath.Join(root, ".gitmodules"), "path") {
		paths = append(paths, filepath.Join(root, module, ".git"))
	}
	config := filepath.Join(gitDir, "config")
	for _, named := range [][2]string{{"hookspath", root}, {"path", gitDir}} {
		for _, path := range configValues(config, named[0]) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(named[1], path)
			}
			if path != root && !within(path, gitDir) {
				paths = append(paths, path)
			}
		}
	}
	if hooks := realPath(filepath.Join(gitDir, "hooks")); !within(hooks, gitDir) {
		paths = append(paths, hooks)
	}
	return paths
}

func configValues(file, key string) []string {
	var values []string
	for line := range strings.Lines(readSmall(file)) {
		if name, value, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(name), key) {
			values = append(values, strings.Trim(value, " \t\r\n\""))
		}
	}
	return values
}

// refusedSuffix is added to the name of a file that a guard sets aside. It is
// not deleted, since the user may be the one who changed it.
const refusedSuffix = ".dsr-refused"

// A guard undoes changes to the protected paths that the host can't make
// unwritable. Cells in one workspace share a guard, so that none takes
// another's change for the original. A nil guard does nothing.
type guard struct {
	paths []string
	users int // under Sandbox.mu

	mu     sync.Mutex
	active int // commands with a process that may be alive
	before map[string]entry
}

// An entry is a file's content, or a link's target.
type entry struct {
	mode fs.FileMode
	data string
}

func (s *Sandbox) guardFor(root string, protected []string) *guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guards[root]
	if g == nil {
		g = &guard{paths: slices.DeleteFunc(slices.Clone(protected), func(path string) bool {
			return s.host.protects() && isReal(path)
		})}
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
	if g.users--; g.users == 0 {
		delete(s.guards, root)
	}
}

// enter is called before a command starts. What changed while no command was
// active is the user's doing, and stands.
func (g *guard) enter() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active++; g.active == 1 {
		g.before = g.survey()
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

// undo puts back what has changed, and returns those paths.
func (g *guard) undo() (undone []string, err error) {
	if g == nil {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active == 0 {
		return nil, nil
	}
	now := g.survey()
	for _, path := range slices.Sorted(maps.Keys(now)) {
		switch was, is := g.before[path], now[path]; {
		case is == was:
		case harmless(path, was, is):
			g.before[path] = is
		case !slices.ContainsFunc(undone, func(dir string) bool { return within(path, dir) }):
			undone = append(undone, path)
			err = errors.Join(err, setAside(path))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(g.before)) {
		switch was := g.before[path]; {
		case exists(path):
		case strings.Contains(path, "/.git/worktrees/"): // pruned
			delete(g.before, path)
		default:
			err = errors.Join(err, restore(path, was))
			if !was.mode.IsDir() && !slices.Contains(undone, path) {
				undone = append(undone, path)
			}
		}
	}
	return undone, err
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
		switch name := child.Name(); {
		case !gitDir, name == "hooks", name == "config", name == "config.worktree", name == "commondir":
			record(found, filepath.Join(path, name), false)
		case name == "modules", name == "worktrees", !exists(filepath.Join(path, "HEAD")) && filepath.Base(path) != ".git":
			record(found, filepath.Join(path, name), true)
		}
	}
}

// harmless reports whether a change is one that git makes in ordinary use, as
// by git init or git push -u, and that can't make it run anything.
func harmless(path string, was, is entry) bool {
	switch name := filepath.Base(path); {
	case is.mode.IsDir():
		return was == entry{}
	case !is.mode.IsRegular() || is.data == "" || !strings.Contains(path, "/.git/"):
		return false
	case name == "commondir":
		return is.data == "../..\n" && strings.Contains(path, "/.git/worktrees/")
	case name == "config":
		return slices.Equal(riskySettings(was.data), riskySettings(is.data))
	}
	return false
}

var plainSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(\[core\] (repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)` +
		`|\[user\] (name|email)|\[branch "[^"\]]*"\] (remote|merge|rebase|vscode-merge-base)|\[remote "[^"\]]*"\] (url|fetch)) = [^\\]*$`)
})

// riskySettings returns the lines of a git config that are not known to be
// plain data, each after its section.
func riskySettings(config string) []string {
	var risky []string
	var section string
	for line := range strings.Lines(config) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "["):
			section = line
			if strings.IndexByte(line, ']') != len(line)-1 {
				risky = append(risky, line)
			}
		case line != "" && !plainSetting().MatchString(section+" "+line):
			risky = append(risky, section+" "+line)
		}
	}
	return risky
}

func setAside(path string) error {
	dir, err := openParent(path, false)
	if err != nil {
		return &fs.PathError{Op: "set aside", Path: path, Err: err}
	}
	defer closeFD(dir)
	if unix.Faccessat(dir, ".", unix.W_OK, 0) != nil {
		_ = unix.Fchmodat(dir, ".", 0o755, 0)
	}
	name := filepath.Base(path)
	if unix.Renameat(dir, name, dir, name+refusedSuffix) == nil {
		return nil
	}
	return os.NewSyscallError("set aside "+path, unix.Renameat(dir, name, dir, name+"."+rand.Text()+refusedSuffix))
}

func restore(path string, was entry) error {
	if was.mode.IsRegular() {
		return os.NewSyscallError("restore "+path, replaceFile(path, []byte(was.data), uint32(was.mode.Perm())))
	}
	if was.mode != fs.ModeSymlink {
		return nil // a folder comes back with its files
	}
	dir, err := openParent(path, true)
	if err == nil {
		defer closeFD(dir)
		err = unix.Symlinkat(was.data, dir, filepath.Base(path))
	}
	return os.NewSyscallError("restore "+path, err)
}
