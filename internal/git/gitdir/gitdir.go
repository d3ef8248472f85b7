// Package gitdir finds the repository that holds a folder, without starting git.
//
// Start with [Find]. Like git, it passes over a .git that is no repository.
package gitdir

import (
	"cmp"
	"path/filepath"
	"strings"

	"dsr/internal/fsutil"
)

// Location says where the parts of a checkout are.
type Location struct {
	// Root is the top folder, spelled as in the path that was given.
	Root string
	// GitDir holds HEAD and the index.
	GitDir string
	// CommonDir holds objects and refs. It differs from GitDir in a linked worktree.
	CommonDir string
}

// Find returns the nearest checkout that holds the absolute path dir.
func Find(dir string) (Location, bool) {
	for {
		location, ok := At(dir)
		parent := filepath.Dir(dir)
		if ok || parent == dir {
			return location, ok
		}
		dir = parent
	}
}

// At returns the checkout whose top folder is root.
func At(root string) (Location, bool) {
	location := Layout(root)
	if !fsutil.IsRegular(filepath.Join(location.GitDir, "HEAD")) {
		return Location{}, false
	}
	location.GitDir, location.CommonDir = fsutil.Resolve(location.GitDir), fsutil.Resolve(location.CommonDir)
	return location, true
}

// Layout returns where git would look for the parts of a checkout at root, whether or not they exist.
func Layout(root string) Location {
	dotGit := filepath.Join(root, ".git")
	gitDir := cmp.Or(readLink(dotGit, "gitdir: "), dotGit)
	commonDir := cmp.Or(readLink(filepath.Join(gitDir, "commondir"), ""), gitDir)
	return Location{Root: root, GitDir: gitDir, CommonDir: commonDir}
}

// readLink returns the path that a file holds after label, or "".
func readLink(file, label string) string {
	const longestPath = 64 << 10
	content, err := fsutil.ReadRegular(file, longestPath)
	target, ok := strings.CutPrefix(strings.TrimRight(content, "\r\n"), label)
	if err != nil || !ok {
		return ""
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(fsutil.Resolve(filepath.Dir(file)), target)
}
