// Package checkout finds and reads the files of a project that may be a
// stranger's, without starting git.
package checkout

import (
	"fmt"
	"os"
	"path/filepath"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"
	"dsr/internal/text"
)

// Dirs returns the absolute path dir and its parents up to the root of its git
// checkout. Outside git it returns dir alone.
func Dirs(dir string) []string {
	root := Root(dir)
	dirs := []string{dir}
	for dir != root {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// Root returns the top of the git checkout that holds the absolute path dir, or
// outside git, dir itself.
func Root(dir string) string {
	location, ok := gitdir.Find(dir)
	if !ok {
		return dir
	}
	return location.Root
}

// Holds reports whether path lies in root once the links in both are followed.
func Holds(root, path string) bool {
	rel, err := filepath.Rel(fsutil.Resolve(root), fsutil.Resolve(path))
	return err == nil && filepath.IsLocal(rel)
}

// ReadFile is [text.ReadFile] for a plain file inside root. A link that leads
// out could put the user's own files into a prompt or an error message.
func ReadFile(root, path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !Holds(root, path):
		return nil, fault.Errorf("%s leads outside %s", path, root).WithHint("if you trust this checkout, pass --trust")
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return text.ReadFile(path, limit)
}

// Show returns path as messages give it: relative to dir if it lies there.
func Show(dir, path string) string {
	rel, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return path
	}
	return rel
}
