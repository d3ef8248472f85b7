package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/secret/gitconfig"
)

// The search for .env files is part of start-up, so it stays near the top.
const dotenvDepth, dotenvFolders = 2, 100

// inShellFiles returns the secrets that the start-up files of shells export.
func inShellFiles(home string) (found []string) {
	for name := range strings.FieldsSeq(".bashrc .bash_profile .profile .zshrc .zshenv .zprofile") {
		found = append(found, inAssignments(filepath.Join(home, name))...)
	}
	return found
}

// inDotenvs returns the secrets in the .env files of top and the folders nearest to it.
func inDotenvs(top string) (found []string) {
	type folder struct {
		path  string
		depth int
	}
	queue := []folder{{top, 0}}
	for i := 0; i < min(len(queue), dotenvFolders); i++ {
		dir := queue[i]
		entries, _ := os.ReadDir(dir.path) // what can't be read can't leak
		for _, entry := range entries {
			switch name := entry.Name(); {
			case isDotenv(name):
				found = append(found, inAssignments(filepath.Join(dir.path, name))...)
			case entry.IsDir() && dir.depth < dotenvDepth && name[0] != '.' && name != "node_modules":
				queue = append(queue, folder{filepath.Join(dir.path, name), dir.depth + 1})
			}
		}
	}
	return found
}

// isDotenv leaves out examples and tests' files, whose values are made up and
// stand in the code too.
func isDotenv(name string) bool {
	switch strings.TrimSuffix(name, ".local") {
	case ".env", ".envrc", ".env.dev", ".env.development", ".env.staging", ".env.prod", ".env.production":
		return true
	}
	return false
}

// inAssignments returns the secrets in a file of NAME=VALUE lines. It takes only
// single words, so that a stranger's checkout can't have a line of its code masked.
func inAssignments(path string) (found []string) {
	for line := range strings.Lines(gitconfig.ReadSmall(path)) {
		name, value, _ := strings.Cut(line, "=")
		words := strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' })
		refers := len(words) > 0 && words[0][0] == '$' && !strings.HasPrefix(strings.TrimSpace(value), "'")
		if len(words) > 0 && !refers && !containsAny(name, "PUBLIC_", "VITE_", "REACT_APP_") { // these go to browsers
			found = append(found, heldBy(strings.TrimSpace(name), words[0])...)
		}
	}
	return slices.DeleteFunc(found, func(inURL string) bool {
		return strings.HasPrefix(inURL, "${") || strings.ContainsFunc(inURL, unicode.IsSpace)
	})
}
