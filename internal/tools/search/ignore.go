package search

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dsr/internal/git/gitdir"
	"dsr/internal/secret/gitconfig"
	"dsr/internal/text"
)

// maxIgnoreFile is how much of an ignore file is read.
const maxIgnoreFile = 1 << 20

// glob matches a whole relative path if it is anchored, and otherwise a name.
type glob struct {
	pattern  string
	anchored bool
	// Every match has this prefix and suffix, which rules out most paths cheaply.
	prefix, suffix string
}

func newGlob(pattern string, anchored bool) glob {
	const special = `*?[]{}\`
	g := glob{pattern, anchored, pattern, pattern}
	if first := strings.IndexAny(pattern, special); first >= 0 {
		// Beside ** a slash may match nothing.
		g.prefix = strings.TrimSuffix(pattern[:first], "/")
		g.suffix = strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, special)+1:], "/")
	}
	return g
}

func (g *glob) matches(path, name string) bool {
	if !g.anchored {
		path = name
	}
	return strings.HasSuffix(path, g.suffix) && strings.HasPrefix(path, g.prefix) && doublestar.MatchUnvalidated(g.pattern, path)
}

// ignoreRules are the rules of one ignore file, over those of the folders above it.
type ignoreRules struct {
	folder string // with a final slash
	rules  []ignoreRule
	above  *ignoreRules
}

type ignoreRule struct {
	glob
	negated, foldersOnly bool
}

// ignores goes by the last rule that matches, in the deepest file that has one.
func (r *ignoreRules) ignores(path, name string, isFolder bool) bool {
	for ; r != nil; r = r.above {
		rel := path[len(r.folder):]
		for i := len(r.rules) - 1; i >= 0; i-- {
			if rule := &r.rules[i]; (isFolder || !rule.foldersOnly) && rule.matches(rel, name) {
				return !rule.negated
			}
		}
	}
	return false
}

// with adds the rules of an ignore file that applies below a folder.
func (r *ignoreRules) with(folder string, file io.Reader) *ignoreRules {
	next := &ignoreRules{folder: folder, above: r}
	for line := range strings.Lines(readSmall(file)) {
		if rule, ok := parseIgnoreRule(line); ok {
			next.rules = append(next.rules, rule)
		}
	}
	return next
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	line = strings.TrimRight(line, "\r\n")
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return rule, false
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.foldersOnly = strings.CutSuffix(line, "/")
	anchored := strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // For git this is what is inside a folder, never the folder.
	}
	line = strings.TrimPrefix(line, "/")
	if strings.ContainsAny(line, "{}[") {
		line = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
			"[:digit:]", "0-9", "[:alpha:]", "A-Za-z", "[:alnum:]", "0-9A-Za-z", "[:upper:]", "A-Z", "[:lower:]", "a-z",
			"[:xdigit:]", "0-9A-Fa-f", "[:space:]", " \t", "[:blank:]", " \t").Replace(line)
	}
	rule.glob = newGlob(line, anchored)
	return rule, line != "" && doublestar.ValidatePattern(line)
}

// ignoreAbove returns the rules that reach a folder from those above it: up to the
// top of its repository or, outside one, up to the working folder.
func ignoreAbove(files Files, folder string) *ignoreRules {
	var parents []string
	var rules *ignoreRules
	for dir := folder; ; parents = append(parents, dir) {
		if _, isRoot := gitdir.At(dir); isRoot {
			rules = repositoryIgnore(files, asFolder(dir))
			break
		}
		if dir == "/" {
			parents = parents[:slices.Index(parents, files.Dir())+1]
			break
		}
		dir = filepath.Dir(dir)
	}
	for _, dir := range slices.Backward(parents) {
		rules = rules.with(asFolder(dir), strings.NewReader(contents(files, filepath.Join(dir, ".gitignore"))))
	}
	return rules
}

// repositoryIgnore returns the rules that apply to a whole repository: the
// user's own, and over them those in its info/exclude.
func repositoryIgnore(files Files, top string) *ignoreRules {
	global := filepath.Join(gitconfig.UserDir(), "ignore")
	for _, s := range slices.Concat(gitconfig.User(), gitconfig.Repository(top)) {
		if s.Is("core", "excludesfile") {
			global = s.Path(top)
		}
	}
	gitDir := gitdir.Layout(top).CommonDir
	var rules *ignoreRules
	for _, path := range []string{global, filepath.Join(gitDir, "info", "exclude")} {
		rules = rules.with(top, strings.NewReader(contents(files, path)))
	}
	return rules
}

// contents returns nothing for a file that can't be read, which is how git takes one.
func contents(files Files, path string) string {
	file, err := files.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return readSmall(file)
}

func readSmall(r io.Reader) string {
	data, _ := io.ReadAll(io.LimitReader(text.Decode(r), maxIgnoreFile))
	return string(data)
}
