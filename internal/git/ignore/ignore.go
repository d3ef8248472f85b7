// Package ignore matches paths as git matches them against a .gitignore, without
// starting git.
//
// [Rules] follows git exactly, and serves a walk of a tree. [Covers] and [Glob]
// read the patterns that users and models give, which may also hold braces.
package ignore

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/git/gitdir"
	"dsr/internal/secret/gitconfig"
	"dsr/internal/text"
)

// maxFile is how much of an ignore file is read.
const maxFile = 1 << 20

// Rules are the rules of one ignore file, over those of the folders above it.
// A nil *Rules ignores nothing.
type Rules struct {
	folder string // with a final slash
	rules  []rule
	above  *Rules
}

// Ignores reports whether the rules ignore a path below their folders. It goes by
// the last rule that matches, in the deepest file that has one. It does not look
// at the folders above the path, since a walk never enters an ignored one.
func (r *Rules) Ignores(path string, isFolder bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.above {
		relative := path[len(r.folder):]
		for i := len(r.rules) - 1; i >= 0; i-- {
			rule := &r.rules[i]
			if (isFolder || !rule.foldersOnly) && rule.Matches(relative, name) {
				return !rule.negated
			}
		}
	}
	return false
}

// With adds the rules of an ignore file that applies below a folder.
func (r *Rules) With(folder string, file io.Reader) *Rules {
	next := &Rules{folder: strings.TrimSuffix(folder, "/") + "/", above: r}
	content, _ := io.ReadAll(io.LimitReader(text.Decode(file), maxFile)) // git too goes by what it can read
	for line := range strings.Lines(string(content)) {
		if rule, ok := parseRule(line); ok {
			next.rules = append(next.rules, rule)
		}
	}
	return next
}

// An Opener opens a file for reading, if the caller may see it.
type Opener func(path string) (*os.File, error)

func (r *Rules) withFile(open Opener, folder, path string) *Rules {
	file, err := open(path)
	if err != nil {
		return r
	}
	defer file.Close()
	return r.With(folder, file)
}

// Above returns the rules that reach a folder from those above it: up to the top
// of its repository or, outside one, up to workDir.
func Above(open Opener, folder, workDir string) *Rules {
	var rules *Rules
	top := workDir
	if repository, found := gitdir.Find(folder); found {
		top = repository.Root
		rules = Repository(open, top)
	}
	below, _ := filepath.Rel(top, folder) // both are absolute
	if below == "." || !filepath.IsLocal(below) {
		return rules
	}
	dir := top
	for name := range strings.SplitSeq(below, "/") {
		rules = rules.withFile(open, dir, filepath.Join(dir, ".gitignore"))
		dir = filepath.Join(dir, name)
	}
	return rules
}

// Repository returns the rules that apply to a whole repository: the user's own,
// and over them those in its info/exclude.
func Repository(open Opener, top string) *Rules {
	global := filepath.Join(gitconfig.UserDir(), "ignore")
	for _, setting := range slices.Concat(gitconfig.User(), gitconfig.Repository(top)) {
		if setting.Is("core", "excludesfile") {
			global = setting.Path(top)
		}
	}
	exclude := filepath.Join(gitdir.Layout(top).CommonDir, "info", "exclude")
	return (*Rules)(nil).withFile(open, top, global).withFile(open, top, exclude)
}
