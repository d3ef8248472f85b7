package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"dsr/internal/agentfile"
	"dsr/internal/config"
	"dsr/internal/text"
	"dsr/prompts"
)

// Project is what a checkout and its user have written for agents. It is read once,
// before any agent works, so no agent's edit can change it.
type Project struct {
	// Dir is the working folder, and Root the top of the project around it.
	Dir, Root string
	// Prompts has the user's and the project's replacements.
	Prompts prompts.Set
	// Warnings say what could not be read.
	Warnings []string
	// SubagentDescription describes the subagent tool.
	SubagentDescription func() string

	agents       *agentfile.Set
	instructions prompts.Agent // only the project's instructions are set
}

// LoadProject reads a project's agent files, instructions and prompts, and those in the user's home.
func LoadProject(dir, root, home string) (*Project, error) {
	p := &Project{Dir: dir, Root: root}
	p.agents, p.Warnings = agentfile.Load(dir, home)
	p.SubagentDescription = sync.OnceValue(p.describeSubagent)
	err := errors.Join(
		p.replacePrompts(filepath.Join(filepath.Dir(config.UserFile()), "prompts"), os.Open),
		p.replacePrompts(filepath.Join(root, ".dsr", "prompts"), p.Open))
	p.loadInstructions()
	return p, err
}

func (p *Project) agentFile(name string) (agentfile.Agent, error) {
	if name == "" {
		return agentfile.Agent{}, nil
	}
	return p.agents.Get(name)
}

func (p *Project) replacePrompts(dir string, open func(string) (*os.File, error)) error {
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
		if err := p.Prompts.Replace(name, string(data)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// Open opens a file, but follows no link out of the project, which may be a
// stranger's, and does not wait on a named pipe.
func (p *Project) Open(path string) (*os.File, error) {
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	name, err := filepath.Rel(p.Root, path)
	if err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
