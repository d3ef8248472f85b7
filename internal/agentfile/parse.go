package agentfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/fault"
	"dsr/internal/toolname"
	"dsr/internal/yamlfile"
	"dsr/scoring"
	"dsr/tiers"
)

// header is an agent file's front matter.
type header struct {
	Name            string       `yaml:"name"`
	Description     string       `yaml:"description"`
	Tools           []string     `yaml:"tools" restricts:"true"`
	AllowedTools    []string     `yaml:"allowedTools" restricts:"true"` // as skills and commands spell it
	Disallowed      []string     `yaml:"disallowedTools" restricts:"true"`
	Tier            tiers.Tier   `yaml:"tier"`
	Provider        string       `yaml:"provider"`
	Model           string       `yaml:"model"`
	Effort          tiers.Effort `yaml:"effort"`
	ReasoningEffort tiers.Effort `yaml:"reasoningEffort"`
	Mode            scoring.Mode `yaml:"mode"`
	MaxTurns        int          `yaml:"maxTurns" range:"positive"`
	ReadOnly        bool         `yaml:"readOnly" restricts:"true"`
	PermissionMode  string       `yaml:"permissionMode"`
}

// parse names the agent even when it fails.
func parse(file string, data []byte) (Agent, error) {
	var h header
	persona, err := yamlfile.FrontMatter(file, data, &h)
	name := cmp.Or(strings.TrimSpace(h.Name), stem(file))
	if err == nil && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("---")) {
		err = fault.Errorf("%s: no front matter", file).
			WithHint("start with a name and a description between two lines of ---")
	}
	if err != nil {
		return Agent{Name: name}, err
	}
	a := Agent{
		Name: name, Description: strings.TrimSpace(h.Description), Source: file, Persona: persona,
		Tier: h.Tier, Mode: h.Mode, MaxTurns: h.MaxTurns, ReadOnly: h.ReadOnly || h.PermissionMode == "plan",
		Pin: tiers.Route{Provider: h.Provider, Effort: cmp.Or(h.ReasoningEffort, h.Effort)},
	}
	switch strings.TrimSuffix(strings.ToLower(h.Model), "[1m]") {
	case "inherit", "default":
	case "haiku":
		a.Tier = cmp.Or(a.Tier, tiers.Easy)
	case "sonnet":
		a.Tier = cmp.Or(a.Tier, tiers.Medium)
	case "opus", "opusplan":
		a.Tier = cmp.Or(a.Tier, tiers.Hard)
	default:
		a.Pin.Model = h.Model
	}
	if h.Tools == nil {
		h.Tools = h.AllowedTools
	}
	a.allow(h.Tools)
	a.disallow(h.Disallowed)
	return a, nil
}

// allow never grants more than the list asks for: a tool that it grants in part is left out.
func (a *Agent) allow(list []string) {
	words := splitTools(list)
	if list == nil || slices.Contains(words, "*") || strings.EqualFold(strings.Join(words, " "), "all tools") {
		return
	}
	a.Tools = []string{}
	var partial, unknown []string
	for _, word := range words {
		switch name, inPart := toolName(word); {
		case name == "":
			unknown = append(unknown, word)
		case inPart:
			partial = append(partial, word)
		case !slices.Contains(a.Tools, name):
			a.Tools = append(a.Tools, name)
		}
	}
	a.note("left out, as dsr can't grant part of a tool", partial)
	a.note("left out, as dsr has no such tool", unknown)
}

// disallow never withholds less than the list asks for: a tool that it withholds in part goes whole.
func (a *Agent) disallow(list []string) {
	var partial, misspelt []string
	for _, word := range splitTools(list) {
		name, inPart := toolName(word)
		if name == "" {
			name = yamlfile.Suggest(word, []string{toolname.Write, toolname.Edit, toolname.Bash, toolname.Subagent})
			if name != "" {
				misspelt = append(misspelt, word+" as "+name)
			}
		}
		if name != "" && !slices.Contains(a.Disallowed, name) {
			a.Disallowed = append(a.Disallowed, name)
		}
		if name != "" && inPart {
			partial = append(partial, word)
		}
	}
	a.note("withheld whole, as dsr can't withhold part of a tool", partial)
	a.note("withheld", misspelt)
}

func (a *Agent) note(what string, tools []string) {
	if len(tools) > 0 {
		a.Notes = append(a.Notes, what+": "+strings.Join(tools, ", "))
	}
}

// toolName returns dsr's name for a tool, or "" if it has none, and whether the
// word means only some of its uses, as "Bash(git:*)" does.
func toolName(word string) (name string, inPart bool) {
	name, scope, _ := strings.Cut(word, "(")
	inPart = scope != "" && scope != "*)"
	if server, ok := strings.CutPrefix(name, "mcp__"); ok {
		if !strings.Contains(server, "__") && !strings.HasSuffix(server, "*") {
			name += "__*" // a server's name stands for all of its tools
		}
		return name, inPart
	}
	name = strings.ToLower(name)
	switch name {
	case "multiedit", toolname.ApplyPatch:
		return toolname.Edit, inPart
	case "ls":
		return toolname.Glob, inPart
	case "task", "agent":
		return toolname.Subagent, inPart
	}
	if name == "*" || slices.Contains(toolname.All(), name) {
		return name, inPart
	}
	return "", inPart
}

// splitTools splits at commas and spaces, except inside parentheses.
func splitTools(list []string) (words []string) {
	var word strings.Builder
	depth := 0
	for _, r := range strings.Join(list, ",") + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth = max(depth-1, 0)
		case depth == 0 && (r == ',' || r == '，' || unicode.IsSpace(r)):
			if s := strings.Trim(word.String(), `"'`); strings.HasPrefix(s, "(") && len(words) > 0 {
				words[len(words)-1] += s
			} else if s != "" {
				words = append(words, s)
			}
			word.Reset()
			continue
		}
		word.WriteRune(r)
	}
	if word.Len() > 0 { // a parenthesis was never closed
		words = append(words, strings.TrimSuffix(word.String(), ","))
	}
	return words
}
