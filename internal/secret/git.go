package secret

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FromGitConfig returns the tokens in git's config, such as a CI checkout
// leaves in an extra header or a remote's URL, both encoded and decoded. Each
// path is a config file, or a folder in a checkout, which stands for that
// repository's config and the user's. Includes are followed whatever their
// condition, and a file that can't be read is skipped.
func FromGitConfig(paths ...string) []string {
	home, _ := os.UserHomeDir()
	scan := gitScan{home: home, seen: map[string]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			scan.file(path)
			continue
		}
		scan.repository(path)
		scan.file(os.Getenv("GIT_CONFIG_GLOBAL"))
		scan.file(filepath.Join(home, ".gitconfig"))
		scan.file(filepath.Join(home, ".config", "git", "config"))
	}
	return slices.DeleteFunc(scan.found, func(v string) bool { return !maskable(v) })
}

type gitScan struct {
	home  string
	seen  map[string]bool
	found []string
}

// repository scans the config of the checkout that holds dir.
func (s *gitScan) repository(dir string) {
	dir, _ = filepath.Abs(dir)
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Stat(gitDir); err != nil {
		if parent := filepath.Dir(dir); parent != dir {
			s.repository(parent)
		}
		return
	}
	if target, linked := strings.CutPrefix(readSmall(gitDir), "gitdir: "); linked {
		gitDir = s.locate(dir, target)
	}
	s.file(filepath.Join(gitDir, "config.worktree"))
	common := s.locate(gitDir, readSmall(filepath.Join(gitDir, "commondir")))
	s.file(filepath.Join(common, "config"))
	modules, _ := os.ReadDir(filepath.Join(common, "modules"))
	for _, module := range modules {
		s.file(filepath.Join(common, "modules", module.Name(), "config"))
	}
}

func (s *gitScan) file(path string) {
	if s.seen[path] {
		return
	}
	s.seen[path] = true
	for line := range strings.Lines(readSmall(path)) {
		s.found = append(s.found, inURLs(line)...)
		key, value, _ := strings.Cut(line, "=")
		value = strings.Trim(value, " \t\r\n\"")
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "extraheader":
			s.found = append(s.found, inHeader(value)...)
		case "path":
			s.file(s.locate(filepath.Dir(path), value))
		case "token", "password", "smtppass":
			s.found = append(s.found, value)
		}
	}
}

// locate resolves a path as git does in a file that lies in dir.
func (s *gitScan) locate(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// inHeader returns the credential of a header such as "Authorization: basic X".
func inHeader(header string) []string {
	name, value, _ := strings.Cut(header, ":")
	words := strings.Fields(value)
	if len(words) == 0 || !secretName(name) {
		return nil
	}
	token := words[len(words)-1]
	decoded, _ := base64.StdEncoding.DecodeString(token)
	if _, password, ok := strings.Cut(string(decoded), ":"); ok {
		return []string{token, password}
	}
	return []string{token}
}

// readSmall returns the trimmed text of a plain file of a config's size, or "".
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
