package taskfile

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/fault"
	"dsr/internal/git/ignore"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// checkGlobs faults, at node, each pattern that is malformed or past a limit.
func (l *loader) checkGlobs(patterns []string, node *yamlfile.Node) (ok bool) {
	ok = true
	for _, pattern := range patterns {
		if err := ignore.Validate(pattern); err != nil {
			l.file.Errorf(node, "%v", err)
			ok = false
		}
	}
	return ok
}

// matches returns, in order, the paths that the glob form of "each" names.
func (l *loader) matches(g source, each *yamlfile.Node) []string {
	if len(g.Glob) == 0 {
		l.file.Errorf(each, `"each" needs a glob, or a list of items`)
		return nil
	}
	soundGlobs := l.checkGlobs(g.Glob, yamlfile.Lookup(each, "glob"))
	soundExcludes := l.checkGlobs(g.Exclude, yamlfile.Lookup(each, "exclude"))
	if !soundGlobs || !soundExcludes {
		return nil
	}
	if l.ignored == nil {
		l.ignored = ignoredPaths(l.Dir)
	}
	found := map[string]bool{}
	for _, pattern := range g.Glob {
		paths, err := l.glob(pattern, g.Exclude)
		if err != nil {
			l.file.Errorf(yamlfile.Lookup(each, "glob"), "glob %q %v", pattern, err)
		}
		for _, p := range paths {
			found[p] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// glob returns the paths that match a pattern. Its error reads as the rest of a sentence that names the pattern.
func (l *loader) glob(pattern string, exclude []string) (paths []string, err error) {
	foldersOnly := strings.HasSuffix(pattern, "/")
	pattern = path.Clean(pattern)
	if !fs.ValidPath(pattern) {
		return nil, fault.Errorf("leads outside the working folder").WithHint("write it relative to %s", l.Dir)
	}
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return nil, fmt.Errorf("can't be read: %w", err)
	}
	defer func() { _ = root.Close() }()
	err = doublestar.GlobWalk(visible{root.FS(), l.ignored}, pattern, func(p string, d fs.DirEntry) error {
		excluded := slices.ContainsFunc(exclude, func(glob string) bool {
			return doublestar.MatchUnvalidated(path.Clean(glob), p)
		})
		if !excluded && (d.IsDir() || !foldersOnly) {
			paths = append(paths, p)
		}
		if len(paths) > orchestrator.MaxTasks {
			return fmt.Errorf("matches more than the limit of %d paths", orchestrator.MaxTasks)
		}
		return nil
	}, doublestar.WithNoFollow(), doublestar.WithNoHidden())
	switch {
	case err != nil:
		return nil, err
	case len(paths) == 0:
		return nil, fault.Errorf("matches nothing").
			WithHint("it is relative to %s, and wildcards skip hidden and ignored files", l.Dir)
	}
	return paths, nil
}

// visible is a tree whose listings leave out .git and what git ignores.
type visible struct {
	fs.FS
	ignored map[string]bool
}

func (v visible) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(v.FS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == ".git" || v.ignored[path.Join(dir, e.Name())]
	}), err
}

// Stat doesn't open the file, as [fs.Stat] would without it, which a pipe could block.
func (v visible) Stat(name string) (fs.FileInfo, error) { return fs.Stat(v.FS, name) }

// ignoredPaths asks git what it ignores under dir. An ignored folder is one entry.
func ignoredPaths(dir string) map[string]bool {
	cmd := exec.Command("git", "-c", "core.fsmonitor=false",
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	cmd.Dir = dir
	out, _ := cmd.Output() // outside git, nothing is ignored
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		ignored[strings.TrimSuffix(name, "/")] = true
	}
	return ignored
}
