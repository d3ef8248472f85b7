package ui

import (
	"net/http"
	"os"

	"dsr/internal/config"
	"dsr/internal/secret"
	"dsr/internal/toolrouter"
)

// toolbox is what the tools form needs.
type toolbox struct {
	toolrouter.Inventory
	File     string          `json:"file"`
	Warnings []string        `json:"warnings"`
	Policies []config.Policy `json:"policies"`
	// Settings holds the policy of each tool, skill and server's glob, by id.
	Settings map[string]setting `json:"settings"`
}

// tools starts the MCP servers, to learn their states and tools, and stops them again.
func (s *Server) tools(r *http.Request) (toolbox, error) {
	cfg, err := config.Load(s.Config)
	if err != nil {
		return toolbox{}, err
	}
	saved, _, err := s.readSaved()
	if err != nil {
		return toolbox{}, err
	}
	home, _ := os.UserHomeDir() // Without one there are only the project's skills.
	router := toolrouter.New(toolrouter.Options{Config: cfg, Dir: s.Dir, Home: home})
	box := toolbox{router.Inventory(r.Context()), s.file(), s.mask(cfg.Warnings), toolrouter.Policies(), map[string]setting{}}
	own := secret.NewMasker(router.Secrets()...)
	_ = router.Close() // It only stops the servers.

	add := func(kind toolrouter.Kind, name string, rules map[string]config.ToolRule) {
		effective := toolrouter.PolicyOf(cfg, kind.ID(name))
		field := setting{Effective: effective, OverriddenBy: s.overrider(cfg, string(kind)+"s", name, "policy")}
		if policy := rules[name].Policy; policy != "" {
			field.Saved = policy
		}
		box.Settings[kind.ID(name)] = field
	}
	for i, server := range box.Servers {
		box.Servers[i].Error = s.Masker(s.Dir).Mask(own.Mask(server.Error))
		add(toolrouter.KindTool, server.Glob, saved.Tools)
	}
	for _, tool := range box.Tools {
		add(toolrouter.KindTool, tool.Name, saved.Tools)
	}
	for _, skill := range box.Skills {
		add(toolrouter.KindSkill, skill.Name, saved.Skills)
	}
	return box, nil
}
