package profile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"dsr/internal/text"
	"dsr/prompts"
)

const (
	maxInstructions = 256 << 10
	// maxImportDepth is how far imports lead from one file to the next, as in Claude Code.
	maxImportDepth = 5
)

// instructionReader reads a project's instructions to agents, each file once.
type instructionReader struct {
	project *Project
	seen    map[string]bool
	room    int // in bytes, for what one folder's file and its imports hold
}

// loadInstructions reads AGENTS.md, else CLAUDE.md, in each folder from the
// project's top down to the working folder.
func (p *Project) loadInstructions() {
	r := instructionReader{project: p, seen: map[string]bool{}}
	for dir := p.Dir; ; dir = filepath.Dir(dir) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			r.room = maxInstructions
			found, err := r.read(filepath.Join(dir, name), 0)
			if err == nil {
				p.instructions.Project = prompts.Join(found, p.instructions.Project)
				p.instructions.ProjectFile = name
				break
			}
			if !errors.Is(err, fs.ErrNotExist) {
				r.warn("agents won't see %s: %v", name, err)
			}
		}
		if dir == p.Root || dir == filepath.Dir(dir) {
			return
		}
	}
}

func (r *instructionReader) warn(format string, args ...any) {
	r.project.Warnings = append(r.project.Warnings, fmt.Sprintf(format, args...))
}

// read returns the text of a file, and after it that of each file that it imports.
func (r *instructionReader) read(path string, depth int) (string, error) {
	if r.seen[path] {
		return "", nil
	}
	f, err := r.project.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(text.Decode(f), int64(r.room)+1))
	if err != nil {
		return "", err
	}
	if len(data) > r.room {
		r.warn("agents see only the first %d KiB of %s", r.room>>10, path)
		data = data[:r.room]
	}
	r.seen[path], r.room = true, r.room-len(data)
	own := strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(string(data), "\uFFFD"), "\r\n", "\n"))
	parts := []string{own}
	for _, name := range importsIn(own) {
		if depth < maxImportDepth && r.room > 0 {
			parts = append(parts, r.imported(path, name, depth+1))
		}
	}
	return prompts.Join(parts...), nil
}

// imported returns nothing for a name that is no file, such as that of a person or a package.
func (r *instructionReader) imported(from, name string, depth int) string {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), name)
	}
	// A stranger's checkout must not put the user's own files into a prompt.
	resolved, _ := filepath.EvalSymlinks(path)
	if strings.HasPrefix(name, "~/") || slices.Contains(strings.Split(strings.ToLower(resolved), "/"), ".git") {
		r.warn("agents won't see @%s, which %s imports: it is not one of the project's files", name, from)
		return ""
	}
	content, err := r.read(path, depth)
	if err != nil && resolved != "" && !errors.Is(err, syscall.EISDIR) {
		r.warn("agents won't see @%s, which %s imports: %v", name, from, err)
	}
	if content == "" {
		return ""
	}
	return r.project.Prompts.Text("import", "file", name, "text", content)
}

// codeOrImport matches Markdown's code, in which nothing is imported, or an @path.
var codeOrImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s:```.*?```)|`[^`\n]*`|" + `(?:^|[\s(*])@((?:\\ |[^\s)*#])+)`)
})

func importsIn(markdown string) (names []string) {
	if !strings.Contains(markdown, "@") {
		return nil
	}
	for _, match := range codeOrImport().FindAllStringSubmatch(markdown, -1) {
		if name := strings.TrimRight(match[1], ".,;:!?"); name != "" {
			names = append(names, strings.ReplaceAll(name, `\ `, " "))
		}
	}
	return names
}
