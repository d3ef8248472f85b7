package ui

import (
	"net/http"
	"os"
	"slices"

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
	draft, err := config.NewDraft(s.Config)
	if err != nil {
		return toolbox{}, err
	}
	cfg, err := draft.Try()
	if err != nil {
		return toolbox{}, err
	}
	home, _ := os.UserHomeDir() // Without one there are only the project's skills.
	router := toolrouter.New(toolrouter.Options{Config: cfg, Dir: s.Dir, Home: home})
	box := toolbox{
		Inventory: router.Inventory(r.Context()), Warnings: s.maskAll(cfg.Warnings),
		Policies: toolrouter.Policies(), Settings: map[string]setting{},
	}
	box.File, _ = s.Config.Edited()
	serverSecrets := secret.NewMasker(router.Secrets()...)
	_ = router.Close() // It only stops the servers.

	for i, server := range box.Servers {
		box.Servers[i].Error = s.Masker(s.Dir).Mask(serverSecrets.Mask(server.Error))
		id := toolrouter.KindTool.ID(server.Glob)
		all := toolrouter.Item{ID: id, Name: server.Glob, Policy: toolrouter.PolicyOf(cfg, id)}
		box.Settings[id] = s.policyOf(draft, cfg, all)
	}
	for _, item := range slices.Concat(box.Tools, box.Skills) {
		box.Settings[item.ID] = s.policyOf(draft, cfg, item)
	}
	return box, nil
}

// policyOf returns the setting of a tool or a skill, under whichever of its names the edited file uses.
func (s *Server) policyOf(draft *config.Draft, cfg *config.Loaded, item toolrouter.Item) setting {
	kind, _ := toolrouter.ParseID(item.ID)
	pathOf := func(name string) []string { return []string{string(kind) + "s", name, "policy"} }
	names := []string{item.Name, item.ID}
	if item.RawName != "" {
		names = append(names, item.RawName, kind.ID(item.RawName))
	}
	field := setting{Path: pathOf(item.Name), Effective: item.Policy}
	for _, name := range names {
		path := pathOf(name)
		if field.Saved == nil && draft.Has(path...) {
			field.Path, field.Saved = path, savedAt(draft, path)
		}
		// A higher layer need not prevail: a checkout can't lift what the user has disabled.
		written, _ := valueAt(&cfg.Config, path)
		if field.OverriddenBy == "" && written == item.Policy {
			field.OverriddenBy = s.overrider(cfg, path)
		}
	}
	return field
}
