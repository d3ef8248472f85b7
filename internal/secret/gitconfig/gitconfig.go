// Package gitconfig reads git's settings without running git, which costs a
// process and would act on them.
//
// Start with [User] and [Repository]. Includes are followed whatever their
// condition, and a file that can't be read counts as empty.
package gitconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"
)

// A Setting is one line of a config file.
type Setting struct {
	Section    string // in lower case
	Subsection string
	Key        string // in lower case
	Value      string
}

// Is reports whether s has this section and key, which are in lower case.
func (s Setting) Is(section, key string) bool { return s.Section == section && s.Key == key }

// Path returns the value as an absolute path. A relative one starts from dir.
func (s Setting) Path(dir string) string { return locate(dir, s.Value) }

// Included returns the file that s includes, if it is a line of a file in dir.
func (s Setting) Included(dir string) (path string, ok bool) {
	if !s.Is("include", "path") && !s.Is("includeif", "path") {
		return "", false
	}
	return s.Path(dir), true
}

// UserDir returns git's folder among the user's settings.
func UserDir() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), locate("/", "~/.config")), "git")
}

// User returns the user's own settings.
func User() []Setting {
	if path := os.Getenv("GIT_CONFIG_GLOBAL"); path != "" {
		return Files(path)
	}
	return Files(filepath.Join(UserDir(), "config"), locate("/", "~/.gitconfig"))
}

// Repository returns the settings of the checkout whose top folder is top.
func Repository(top string) []Setting {
	dirs := gitdir.Layout(top)
	return Files(filepath.Join(dirs.CommonDir, "config"), filepath.Join(dirs.GitDir, "config.worktree"))
}

// Files returns the settings of config files, in order.
func Files(paths ...string) []Setting {
	var all []Setting
	seen := map[string]bool{}
	var read func(path string)
	read = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		for _, s := range parse(ReadSmall(path)) {
			all = append(all, s)
			if included, ok := s.Included(filepath.Dir(path)); ok {
				read(included)
			}
		}
	}
	for _, path := range paths {
		read(path)
	}
	return all
}

func parse(text string) []Setting {
	var all []Setting
	var s Setting
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			header, line, _ = strings.Cut(header, "]")
			section, subsection, _ := strings.Cut(header, " ")
			s.Section, s.Subsection = strings.ToLower(section), unquote(subsection)
		}
		if key, value, ok := strings.Cut(line, "="); ok && !strings.ContainsAny(key, "#;") {
			s.Key, s.Value = strings.ToLower(strings.TrimSpace(key)), unquote(value)
			all = append(all, s)
		}
	}
	return all
}

// unquote drops a value's quotes and its comment.
func unquote(value string) string {
	parts := strings.Split(value, `"`)
	for i := 0; i < len(parts); i += 2 {
		if comment := strings.IndexAny(parts[i], "#;"); comment >= 0 {
			parts = append(parts[:i], parts[i][:comment])
		}
	}
	return strings.TrimSpace(strings.Join(parts, ""))
}

func locate(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		dir, path = cmp.Or(os.Getenv("HOME"), "/"), rest
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// ReadSmall returns the trimmed text of a plain file of a config's size, or "".
func ReadSmall(path string) string {
	text, _ := fsutil.ReadRegular(path, 4<<20)
	return strings.TrimSpace(text)
}
