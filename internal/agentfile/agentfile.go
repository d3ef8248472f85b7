// Package agentfile reads agents from Markdown files: dsr's own, and those
// written for Claude Code.
//
// Start with [Load].
package agentfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"dsr/internal/checkout"
	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
	"dsr/prompts"
	"dsr/scoring"
	"dsr/tiers"
)

const (
	// BuiltIn is the Source of the agents that ship with dsr.
	BuiltIn = "built-in"
	// MaxSize is the most bytes that an agent file may have.
	MaxSize = 1 << 20
	// MaxFiles is the most files that are read from one folder.
	MaxFiles = 2000
)

// Agent is a persona with its tools and route. A zero field leaves the choice to dsr.
type Agent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Source is the file's path, or [BuiltIn].
	Source  string `json:"source"`
	Persona string `json:"persona"`
	// Tools holds the names and globs of the only tools allowed; nil allows all.
	// Disallowed holds those that are withheld even so.
	Tools      []string     `json:"tools"`
	Disallowed []string     `json:"disallowedTools,omitempty"`
	Tier       tiers.Tier   `json:"tier,omitempty"`
	Pin        tiers.Route  `json:"pin,omitzero"`
	Mode       scoring.Mode `json:"mode,omitempty"`
	MaxTurns   int          `json:"maxTurns,omitempty"`
	ReadOnly   bool         `json:"readOnly,omitempty"`
	// Notes say where the agent gets less than its file asks for. They are for
	// whoever uses the agent.
	Notes []string `json:"notes,omitempty"`
}

// Set is the agents of a project. It is safe for concurrent use.
type Set struct {
	// Both are keyed by lower-case name. A file that can't be read still takes
	// its name, so that no other agent runs in its place.
	agents map[string]Agent
	broken map[string]error
}

// Load reads .dsr/agents and .claude/agents in projectDir, in its parents up to
// the git root, and in home. The first agent of a name wins, and the built-in
// ones come last. There is a warning for each file that can't be read.
func Load(projectDir, home string) (set *Set, warnings []string) {
	set = &Set{agents: map[string]Agent{}, broken: map[string]error{}}
	if abs, err := filepath.Abs(projectDir); err == nil {
		projectDir = abs
	}
	dirs := checkout.Dirs(projectDir)
	folders, root := []string{".dsr/agents", ".claude/agents"}, dirs[len(dirs)-1]
	if home != "" && !slices.Contains(dirs, home) {
		dirs = append(dirs, home)
	}
	for _, dir := range dirs {
		// A stranger's link could put one of the user's own files into a prompt.
		mayRead := func(file string) bool {
			atHome := func(folder string) bool { return checkout.Holds(filepath.Join(home, folder), file) }
			return dir == home || checkout.Holds(root, file) || home != "" && slices.ContainsFunc(folders, atHome)
		}
		for _, folder := range folders {
			for _, err := range set.readFolder(filepath.Join(dir, folder), mayRead) {
				warnings = append(warnings, "an agent file is skipped: "+err.Error())
			}
		}
	}
	return set, warnings
}

func (s *Set) readFolder(dir string, mayRead func(file string) bool) (errs []error) {
	count := 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(path.Ext(name), ".md") ||
			strings.EqualFold(entry.Name(), "README.md") || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		count++
		if count > MaxFiles {
			return fmt.Errorf("more than the limit of %d agent files", MaxFiles)
		}
		agent, err := readFile(filepath.Join(dir, name), mayRead)
		if err != nil {
			errs = append(errs, err)
		}
		switch key := strings.ToLower(agent.Name); {
		case s.agents[key].Name != "" || s.broken[key] != nil:
		case err != nil:
			s.broken[key] = err
		default:
			s.agents[key] = agent
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		errs = append(errs, fmt.Errorf("%s: %w", dir, err))
	}
	return errs
}

// readFile names the agent even when it fails.
func readFile(file string, mayRead func(file string) bool) (Agent, error) {
	failed := Agent{Name: stem(file)}
	if !mayRead(file) {
		return failed, fault.Errorf("%s leads outside the checkout", file).WithHint("copy it in, or put it in ~/.dsr/agents")
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return failed, fmt.Errorf("%s is not a plain file", file)
	}
	data, err := text.ReadFile(file, MaxSize)
	if err != nil {
		return failed, err
	}
	return parse(file, data)
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

var builtIn = sync.OnceValue(func() map[string]Agent {
	agents := map[string]Agent{}
	files, _ := fs.Glob(prompts.Agents, "*.md")
	for _, file := range files {
		data, _ := fs.ReadFile(prompts.Agents, file)
		if agent, err := parse(file, data); err == nil { // a test sees that all do
			agent.Source = BuiltIn
			agents[agent.Name] = agent
		}
	}
	return agents
})

// Get returns the agent of a name, in any case.
func (s *Set) Get(name string) (Agent, error) {
	key := strings.ToLower(strings.TrimSpace(name))
	if agent, ok := s.agents[key]; ok {
		return agent, nil
	}
	if err := s.broken[key]; err != nil {
		return Agent{}, fmt.Errorf("agent %q can't be read: %w", name, err)
	}
	if agent, ok := builtIn()[key]; ok {
		return agent, nil
	}
	var names []string
	for _, agent := range s.All() {
		names = append(names, agent.Name)
	}
	hint := cmp.Or(yamlfile.DidYouMean(name, names), "the agents are "+text.Line(strings.Join(names, ", "), 300))
	return Agent{}, fault.Errorf("unknown agent %q", name).WithHint("%s", hint)
}

// All returns every agent that can be used, in order of name.
func (s *Set) All() []Agent {
	all := maps.Clone(builtIn())
	maps.DeleteFunc(all, func(key string, _ Agent) bool { return s.broken[key] != nil })
	maps.Copy(all, s.agents)
	return slices.SortedFunc(maps.Values(all), func(a, b Agent) int { return cmp.Compare(a.Name, b.Name) })
}
