package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/tools/search"
)

const maxLinesFound, maxFilesFound = 200, 500

type grepInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
}

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func (b *builtin) grep(ctx context.Context, in grepInput) (string, error) {
	return b.find(ctx, "grep", search.Query{Path: in.Path, Glob: in.Glob, Limit: maxLinesFound},
		func(ctx context.Context, files search.Files, q search.Query) (search.Result, error) {
			return search.Grep(ctx, files, q, in.Pattern)
		})
}

func (b *builtin) glob(ctx context.Context, in globInput) (string, error) {
	return b.find(ctx, "glob", search.Query{Path: in.Path, Glob: in.Pattern, Limit: maxFilesFound}, search.Glob)
}

func (b *builtin) find(ctx context.Context, name string, q search.Query, run func(context.Context, search.Files, search.Query) (search.Result, error)) (_ string, err error) {
	// A glob that may lead out of the path says itself where to start.
	if base, rest := doublestar.SplitPattern(q.Glob); filepath.IsAbs(base) {
		q.Path, q.Glob = base, "./"+rest
	} else if !filepath.IsLocal(base) {
		q.Path, q.Glob = filepath.Join(q.Path, base), "./"+rest
	}
	if q.Path, err = b.cell.Resolve(cmp.Or(q.Path, "."), false); err != nil {
		return "", err
	}
	found, err := run(ctx, b.cell, q)
	if err != nil {
		return "", err
	}
	return b.describe(name, found), nil
}

func (b *builtin) describe(name string, found search.Result) string {
	var lines []string
	size := 0
	for _, m := range found.Matches {
		line := strings.TrimPrefix(m.Path, b.cell.Dir()+"/")
		if m.Line > 0 {
			line = fmt.Sprintf("%s:%d:%s", line, m.Line, m.Text)
		}
		if size += len(line) + 1; size > maxResult {
			found.More = true
			break
		}
		lines = append(lines, line)
	}
	switch {
	case len(lines) == 0:
		lines = append(lines, name+": no matches")
	case found.More:
		lines = append(lines, fmt.Sprintf("%s: these are the first %d matches; narrow the pattern or the path for the rest", name, len(lines)))
	}
	if found.Unreadable > 0 {
		lines = append(lines, fmt.Sprintf("%s: files or folders that could not be read: %d", name, found.Unreadable))
	}
	return strings.Join(lines, "\n")
}
