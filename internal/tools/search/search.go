// Package search finds files by name and lines by pattern, in the files that git
// would not ignore.
//
// Start with [Glob] or [Grep]. Both work on all cores, follow no symlink below
// the path that they are given, run no program, and return the first matches in
// order of path, whichever were found first.
package search

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/git/ignore"
)

// maxCount is how far the matching lines of a file are counted.
const maxCount = 10_000

// Files is what a search may see.
type Files interface {
	// Dir returns the real path of the working folder.
	Dir() string
	// Open opens a plain file or a folder.
	Open(path string) (*os.File, error)
	// Hidden reports whether a real path must be skipped.
	Hidden(path string) bool
}

// Query says where to search.
type Query struct {
	// Path is the real path of a folder or a file. It is searched even if ignored.
	Path string
	// Glob, if set, selects files by their path from Path or from the working
	// folder, or by their name if it has no slash. A leading ! reverses it.
	Glob string
	// Limit is the most matches to return.
	Limit int
	// Count has [Grep] return one match for each file, whose Text is its number of matching lines.
	Count bool
}

// Match is a file, or a line of one.
type Match struct {
	Path string
	Line int
	// Text is the line, or the part of a long one around the match.
	Text string
}

// Result holds the first matches.
type Result struct {
	Matches []Match
	More    bool
	// Unreadable counts the files and folders that could not be searched.
	Unreadable int
}

// Glob returns the files and symlinks that q selects.
func Glob(ctx context.Context, files Files, q Query) (Result, error) {
	return walk(ctx, files, q, func(e entry) ([]Match, error) {
		return []Match{{Path: e.path}}, nil
	})
}

// Grep returns the lines that match a regular expression, in the text files that q selects.
func Grep(ctx context.Context, files Files, q Query, pattern string) (Result, error) {
	matcher, err := compile(pattern)
	if err != nil {
		return Result{}, err
	}
	scanners := sync.Pool{New: func() any { return newScanner(matcher) }}
	return walk(ctx, files, q, func(e entry) ([]Match, error) {
		if !e.plain {
			return nil, nil
		}
		file, err := e.open()
		if err != nil {
			return nil, err
		}
		defer file.close()
		s := scanners.Get().(*scanner)
		defer scanners.Put(s)
		if !q.Count {
			return s.scan(ctx, e.path, file, q.Limit+1)
		}
		lines, err := s.scan(ctx, e.path, file, maxCount)
		if len(lines) == 0 {
			return nil, err
		}
		count := strconv.Itoa(len(lines))
		if len(lines) == maxCount {
			count += " or more"
		}
		return []Match{{Path: e.path, Text: count}}, err
	})
}

// selector decides which files a query's glob selects.
type selector struct {
	glob    ignore.Glob
	reverse bool
	bases   []string // the folders from which the glob may start, each with a final slash
	prefix  string   // the folders that the glob begins with
}

func newSelector(pattern string, bases ...string) (selector, error) {
	var s selector
	pattern, s.reverse = strings.CutPrefix(pattern, "!")
	pattern = cmp.Or(pattern, "*")
	if !doublestar.ValidatePattern(pattern) {
		return s, fmt.Errorf("%q is not a valid glob", pattern)
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if path.IsAbs(pattern) {
		bases = []string{"/"}
	}
	anchored := strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	s.glob = ignore.NewGlob(pattern, anchored)
	if prefix, _ := doublestar.SplitPattern(pattern); prefix != "." && !s.reverse {
		s.prefix = prefix + "/"
	}
	for _, base := range slices.Compact(bases) {
		s.bases = append(s.bases, asFolder(base))
	}
	return s, nil
}

func (s *selector) selects(file, name string) bool {
	return s.reverse != slices.ContainsFunc(s.bases, func(base string) bool {
		rel, below := strings.CutPrefix(file, base)
		return below && s.glob.Matches(rel, name)
	})
}

// enters reports whether a folder, given with a final slash, may hold a selected file.
func (s *selector) enters(folder string) bool {
	return slices.ContainsFunc(s.bases, func(base string) bool {
		return strings.HasPrefix(folder, base+s.prefix) || strings.HasPrefix(base+s.prefix, folder)
	})
}

func asFolder(path string) string { return strings.TrimSuffix(path, "/") + "/" }

// firstMatches keeps the first matches in order of path, and one more.
type firstMatches struct {
	limit   int
	mu      sync.Mutex
	matches []Match
	last    atomic.Pointer[string] // the last path kept, once there are enough
}

// wants reports whether a match in or below path could be among the first.
func (f *firstMatches) wants(path string) bool {
	last := f.last.Load()
	return last == nil || path < *last
}

// add takes the matches of one file.
func (f *firstMatches) add(matches []Match) {
	if len(matches) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	at, _ := slices.BinarySearchFunc(f.matches, matches[0].Path, func(m Match, path string) int {
		return strings.Compare(m.Path, path)
	})
	f.matches = slices.Insert(f.matches, at, matches...)
	if len(f.matches) > f.limit {
		f.matches = f.matches[:f.limit+1]
		f.last.Store(new(f.matches[f.limit].Path))
	}
}
