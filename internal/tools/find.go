package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/text"
	"dsr/internal/tools/search"
)

const maxLinesFound, maxFilesFound, maxContext = 200, 500, 100

type grepInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
	Context int    `json:"context,omitempty"`
	// Count asks for the files that match, each with its number of matching lines.
	Count bool `json:"count,omitempty" jsonschema:"-"`
}

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func (b *builtin) grep(ctx context.Context, in grepInput) (string, error) {
	query, err := b.query(in.Path, in.Glob, maxLinesFound)
	if err != nil {
		return "", err
	}
	query.Count = in.Count
	found, note, err := b.findLines(ctx, query, in.Pattern)
	if err != nil {
		return "", err
	}
	around := &surroundings{files: b.cell, lines: min(in.Context, maxContext)}
	defer around.close()
	return describe("grep", found, func(i int) string {
		m := found.Matches[i]
		switch name := b.shortName(m.Path); {
		case in.Count:
			return fmt.Sprintf("%s:%s", name, m.Text)
		case in.Context > 0:
			return around.show(name, found.Matches[i:])
		default:
			return fmt.Sprintf("%s:%d:%s", name, m.Line, m.Text)
		}
	}) + note, nil
}

// findLines takes a pattern that is no regular expression, such as "f(", as plain text, if that is found.
func (b *builtin) findLines(ctx context.Context, q search.Query, pattern string) (search.Result, string, error) {
	found, err := search.Grep(ctx, b.cell, q, pattern)
	if _, invalid := errors.AsType[*syntax.Error](err); !invalid {
		return found, "", err
	}
	found, plainErr := search.Grep(ctx, b.cell, q, regexp.QuoteMeta(pattern))
	if plainErr != nil || len(found.Matches) == 0 {
		return found, "", err
	}
	return found, "\ngrep: the pattern is no regular expression, so it was taken as plain text", nil
}

func (b *builtin) glob(ctx context.Context, in globInput) (string, error) {
	query, err := b.query(in.Path, in.Pattern, maxFilesFound)
	if err != nil {
		return "", err
	}
	found, err := search.Glob(ctx, b.cell, query)
	if err != nil {
		return "", err
	}
	return describe("glob", found, func(i int) string { return b.shortName(found.Matches[i].Path) }), nil
}

func (b *builtin) query(path, glob string, limit int) (search.Query, error) {
	// A glob that may lead out of the path says itself where to start.
	if base, rest := doublestar.SplitPattern(glob); filepath.IsAbs(base) {
		path, glob = base, "./"+rest
	} else if !filepath.IsLocal(base) {
		path, glob = filepath.Join(path, base), "./"+rest
	}
	path, err := b.cell.Resolve(cmp.Or(path, "."), false)
	return search.Query{Path: path, Glob: glob, Limit: limit}, err
}

func (b *builtin) shortName(path string) string { return strings.TrimPrefix(path, b.cell.Dir()+"/") }

// describe shows as many matches as fit, in order.
func describe(tool string, found search.Result, show func(i int) string) string {
	var parts []string
	size := 0
	for i := range found.Matches {
		part := show(i)
		size += len(part) + 1
		if size > maxResult && i > 0 {
			found.More = true
			break
		}
		parts = append(parts, text.Clip(part, maxResult))
	}
	switch {
	case len(parts) == 0:
		parts = append(parts, tool+": no matches")
	case found.More:
		const more = "%s: these are the first %d matches; narrow the pattern or the path for the rest"
		parts = append(parts, fmt.Sprintf(more, tool, len(parts)))
	}
	if found.Unreadable > 0 {
		parts = append(parts, fmt.Sprintf("%s: files or folders that could not be read: %d", tool, found.Unreadable))
	}
	return strings.Join(parts, "\n")
}
