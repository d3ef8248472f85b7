// Package checkout finds and reads the files of a project that may be a
// stranger's, without starting git.
package checkout

import (
	"fmt"
	"os"
	"path/filepath"

	"dsr/internal/fault"
	"dsr/internal/text"
)

// Dirs returns the absolute path dir and its parents up to the root of its git
// checkout. Outside git it returns dir alone.
func Dirs(dir string) []string {
	for dirs := []string{dir}; ; {
		last := dirs[len(dirs)-1]
		if _, err := os.Lstat(filepath.Join(last, ".git")); err == nil {
			return dirs
		}
		if filepath.Dir(last) == last {
			return dirs[:1]
		}
		dirs = append(dirs, filepath.Dir(last))
	}
}

// Root returns the last of [Dirs].
func Root(dir string) string {
	dirs := Dirs(dir)
	return dirs[len(dirs)-1]
}

// Holds reports whether path lies in root once the links in both are followed.
func Holds(root, path string) bool {
	rel, err := filepath.Rel(resolve(root), resolve(path))
	return err == nil && filepath.IsLocal(rel)
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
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
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}
