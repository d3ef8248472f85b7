package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"dsr/internal/config"
	"dsr/internal/text"
	"dsr/prompts"
)

const maxInstructions = 256 << 10

// loadPrompts takes the user's replacements for prompts, then the project's.
func (e *Engine) loadPrompts() error {
	user := filepath.Join(filepath.Dir(config.UserFile()), "prompts")
	project := filepath.Join(".dsr", "prompts")
	return errors.Join(
		e.replacePrompts(user, os.Open),
		e.replacePrompts(filepath.Join(e.root, project), e.OpenInProject))
}

func (e *Engine) replacePrompts(dir string, open func(string) (*os.File, error)) error {
	entries, _ := os.ReadDir(dir) // most users replace none
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".md")
		if !ok || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		f, err := open(path)
		if err != nil {
			return err
		}
		data, err := text.Read(path, f, maxInstructions)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		if err := e.prompts.Replace(name, string(data)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// loadInstructions reads AGENTS.md, else CLAUDE.md, in each folder from the
// project's top down to the working folder.
func (e *Engine) loadInstructions() {
	for dir := e.opts.Dir; ; dir = filepath.Dir(dir) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			found, err := e.readInstructions(filepath.Join(dir, name))
			if err == nil {
				e.project.Project, e.project.ProjectFile = prompts.Join(found, e.project.Project), name
				break
			}
			if !errors.Is(err, fs.ErrNotExist) {
				e.warn(fmt.Sprintf("agents won't see %s: %v", name, err))
			}
		}
		if dir == e.root || dir == filepath.Dir(dir) {
			return
		}
	}
}

func (e *Engine) readInstructions(path string) (string, error) {
	f, err := e.OpenInProject(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(text.Decode(f), maxInstructions+1))
	if len(data) > maxInstructions {
		e.warn(fmt.Sprintf("agents see only the first %d KiB of %s", maxInstructions>>10, path))
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(string(data), "\uFFFD"), "\r\n", "\n")), err
}

// OpenInProject opens a file, but follows no link out of the project, which may
// be a stranger's, and does not wait on a named pipe.
func (e *Engine) OpenInProject(path string) (*os.File, error) {
	root, err := os.OpenRoot(e.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.opts.Dir, path)
	}
	name, err := filepath.Rel(e.root, path)
	if err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Prompts returns the prompts, with the user's and the project's replacements.
func (e *Engine) Prompts() prompts.Set { return e.prompts }
