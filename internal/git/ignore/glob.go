package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Glob matches a whole relative path if it is anchored, and otherwise a name.
type Glob struct {
	pattern  string
	anchored bool
	// Every match has this prefix and suffix, which rules out most paths cheaply.
	prefix, suffix string
}

// NewGlob returns the glob of a pattern in which ** stands for any folders, and
// braces hold alternatives.
func NewGlob(pattern string, anchored bool) Glob {
	const special = `*?[]{}\`
	g := Glob{pattern: pattern, anchored: anchored, prefix: pattern, suffix: pattern}
	if first := strings.IndexAny(pattern, special); first >= 0 {
		// Beside ** a slash may match nothing.
		g.prefix = strings.TrimSuffix(pattern[:first], "/")
		g.suffix = strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, special)+1:], "/")
	}
	return g
}

// Matches takes a relative path, and its last element.
func (g *Glob) Matches(path, name string) bool {
	if !g.anchored {
		path = name
	}
	return strings.HasSuffix(path, g.suffix) && strings.HasPrefix(path, g.prefix) &&
		doublestar.MatchUnvalidated(g.pattern, path)
}

// Covers reports whether a user's patterns, which are relative to dir, take in a
// file. Both paths are from the top of the checkout.
//
// As in a .gitignore, a pattern with no slash holds at any depth, a folder covers
// all that is in it, and the last pattern that matches decides. Unlike there, a
// pattern may lead out of dir, and "!" also excepts a file of a covered folder.
func Covers(patterns []string, dir, file string) bool {
	for _, pattern := range slices.Backward(patterns) {
		pattern, excepts := strings.CutPrefix(pattern, "!")
		if covers(pattern, dir, file) {
			return !excepts
		}
	}
	return false
}

func covers(pattern, dir, file string) bool {
	anchored := strings.Contains(strings.TrimSuffix(pattern, "/"), "/") || path.Clean(pattern) == ".."
	pattern = path.Clean(strings.TrimPrefix(pattern, "/"))
	dir = path.Clean(dir)
	for strings.HasPrefix(pattern+"/", "../") && dir != "." {
		pattern, dir = path.Clean("."+pattern[len(".."):]), path.Dir(dir)
	}
	file, inside := strings.CutPrefix(file, dir+"/")
	if !inside && dir != "." {
		return false
	}
	glob := NewGlob(pattern, anchored)
	for ; file != "." && file != "/"; file = path.Dir(file) {
		if glob.Matches(file, path.Base(file)) {
			return true
		}
	}
	return pattern == "."
}
