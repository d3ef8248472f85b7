// Package prompts holds what dsr says to models: the system prompt, the persona
// of each mode, guidance notes, and the messages that frame a task.
//
// Start with [Set]. Each prompt is an embedded text file, which a file of the
// same name can replace. Values put into a prompt stay text: a "{{name}}" in
// them is never filled in.
package prompts

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"dsr/internal/toolname"
	"dsr/scoring"
)

//go:embed *.md agents
var embedded embed.FS

// Agents holds the agent files that ship with dsr, at its top level.
var Agents, _ = fs.Sub(embedded, "agents")

// Set is the prompts with some of them replaced. The zero Set replaces none.
type Set struct{ replaced map[string]string }

// Names lists the prompts. A prompt's file is its name and ".md".
func Names() []string {
	files, _ := fs.Glob(embedded, "*.md") // the pattern is valid
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".md")
	}
	return files
}

// Replace puts text in place of the named prompt.
func (s *Set) Replace(name, text string) error {
	if !slices.Contains(Names(), name) {
		return fmt.Errorf("there is no prompt %q; the prompts are %s", name, strings.Join(Names(), ", "))
	}
	if s.replaced == nil {
		s.replaced = map[string]string{}
	}
	s.replaced[name] = strings.ReplaceAll(text, "\r\n", "\n")
	return nil
}

// Text returns a prompt with its placeholders filled in from pairs of name and
// value. It is empty if there is no such prompt.
func (s Set) Text(name string, pairs ...string) string {
	text, ok := s.replaced[name]
	if !ok {
		data, _ := embedded.ReadFile(name + ".md")
		text = string(data)
	}
	return fill(strings.TrimSpace(text), pairs...)
}

func fill(text string, pairs ...string) string {
	if len(pairs) == 0 || !strings.Contains(text, "{{") {
		return text
	}
	pairs = slices.Clone(pairs)
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "{{" + pairs[i] + "}}"
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Agent is what a system prompt depends on.
type Agent struct {
	Mode scoring.Mode
	// Persona, if set, replaces the persona of Mode.
	Persona string
	Model   string
	// Project is the text of ProjectFile, the project's instructions to agents.
	Project, ProjectFile string
	// Environment is a line on the platform, the date and the network.
	Environment string
}

// System returns an agent's system prompt. What every agent shares comes first,
// so that providers can cache the longest prefix.
func (s Set) System(a Agent) string {
	var project string
	if a.Project != "" {
		project = s.Text("project", "file", a.ProjectFile, "text", a.Project)
	}
	return Join(s.Text("system", "model", a.Model), project, a.Environment, s.Persona(a))
}

// Persona returns the part of the system prompt that sets an agent apart.
func (s Set) Persona(a Agent) string {
	if a.Persona != "" {
		return fill(strings.TrimSpace(a.Persona), "model", a.Model)
	}
	return s.Text("persona-"+string(a.Mode), "model", a.Model)
}

// Guidance returns the note that follows a user's message in [scoring.Weak].
// Rounds count the user's messages from 1.
func (s Set) Guidance(round int, complexTask bool) string {
	opening, ending := "guide-classify", "guide-simple"
	if round > 2 {
		opening = "guide-reclassify"
	}
	if complexTask {
		ending = "guide-complex"
	}
	return strings.TrimSpace(s.Text(opening) + " " + s.Text(ending))
}

// FirstTools names the tools of a mode's first request; nil means all.
func FirstTools(mode scoring.Mode) []string {
	switch mode {
	case scoring.Spec:
		return []string{toolname.Read, toolname.Grep, toolname.Glob, toolname.Edit, toolname.Bash}
	case scoring.React:
		return []string{toolname.Read, toolname.Write, toolname.Edit, toolname.Bash}
	case scoring.Weak:
		return []string{toolname.Bash, toolname.Edit}
	case scoring.Mixed:
		return []string{toolname.Read, toolname.Grep, toolname.Glob, toolname.Write, toolname.Edit, toolname.Bash}
	}
	return nil
}

// Join makes paragraphs of the parts that are not empty.
func Join(parts ...string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	return strings.Join(parts, "\n\n")
}
