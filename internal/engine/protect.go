package engine

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/orchestrator"
)

// checkProtected fails if any of the changed files is protected.
func (j *job) checkProtected(files []string) error {
	touched := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !j.isProtected(file) })
	if len(touched) == 0 {
		return nil
	}
	message := fmt.Sprintf("protected paths changed, and must be put back as they were: %s", list(touched))
	return &orchestrator.Failure{Cause: orchestrator.CauseProtected, Message: message, Files: touched}
}

// isProtected goes by the last pattern that matches. One that starts with "!" makes an exception.
func (j *job) isProtected(file string) bool {
	for _, pattern := range slices.Backward(j.task.Protect) {
		if pattern, excepts := strings.CutPrefix(pattern, "!"); covers(pattern, j.repo.Prefix, file) {
			return !excepts
		}
	}
	return false
}

// anchored rewrites the patterns that are absolute paths into the workspace, which
// would otherwise match nothing.
func (e *Engine) anchored(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		bare := strings.TrimPrefix(pattern, "!")
		for dir := filepath.Dir(bare); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
			if resolved, _ := filepath.EvalSymlinks(dir); strings.HasPrefix(resolved+"/", e.root+"/") {
				relative, _ := filepath.Rel(e.opts.Dir, resolved+strings.TrimPrefix(bare, dir)) // both are absolute
				patterns[i] = strings.TrimSuffix(pattern, bare) + "/" + relative
				break
			}
		}
	}
	return patterns
}

// covers reads a pattern, which is relative to dir, as .gitignore would: one
// that names a folder covers all in it, and one with no slash holds at any depth.
func covers(pattern, dir, file string) bool {
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	for pattern = path.Clean(strings.TrimPrefix(pattern, "/")); strings.HasPrefix(pattern, "../") && dir != ""; {
		pattern, dir = pattern[len("../"):], parentOf(dir)
	}
	if dir != "" {
		var inside bool
		if file, inside = strings.CutPrefix(file, dir+"/"); !inside {
			return false
		}
	}
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}
