package ui

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/scoring"
	"dsr/tiers"
)

// routing is what the routing form needs. It holds no address, header or key.
type routing struct {
	File     string   `json:"file"`
	Warnings []string `json:"warnings"`
	// Settings holds each field of the form by its dotted key.
	Settings  map[string]setting `json:"settings"`
	Providers []provider         `json:"providers"`
	Efforts   []tiers.Effort     `json:"efforts"`
}

type provider struct {
	Name string `json:"name"`
	// Ready says that the provider has an address and, if it needs one, a key.
	Ready bool `json:"ready"`
	// Models holds those that the model table lists for it.
	Models []model `json:"models"`
	// Preset holds its usual model for each tier, if it has any.
	Preset map[tiers.Tier]string `json:"preset"`
}

type model struct {
	Name string `json:"name"`
	// Efforts is nil if the model may take any.
	Efforts []tiers.Effort `json:"efforts"`
}

// routing serves the form even if the settings don't load, so that it can fix them.
func (s *Server) routing(*http.Request) (routing, error) {
	draft, err := config.NewDraft(s.Config)
	if err != nil {
		return routing{}, err
	}
	cfg, err := draft.Try()
	if cfg == nil {
		return routing{}, err
	}
	form := routing{Warnings: s.maskAll(cfg.Warnings), Settings: map[string]setting{}, Efforts: tiers.Efforts}
	form.File, _ = s.Config.Edited()
	for key, effective := range fields(&cfg.Config) {
		path := strings.Split(key, ".")
		form.Settings[key] = setting{path, savedAt(draft, path), effective, s.overrider(cfg, path)}
	}
	table := s.modelTable(cfg)
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		form.Providers = append(form.Providers, providerOf(cfg, table, name))
	}
	return form, nil
}

func (s *Server) modelTable(cfg *config.Loaded) catalog.Table {
	table, _ := catalog.Models(cfg.Models).WithRefreshed(s.StateDir) // The built-in rows serve without.
	return table
}

func providerOf(cfg *config.Loaded, table catalog.Table, name string) provider {
	kind := cfg.Providers[name].Type
	dialect, _ := catalog.DialectOf(kind)
	ids := map[string]bool{}
	for _, row := range table.Names() {
		owner, id, _ := strings.Cut(row, "/")
		if id != "" && (owner == name || owner == kind || owner == dialect.Lists) {
			ids[id] = true
		}
	}
	p := provider{Name: name, Models: []model{}, Preset: map[tiers.Tier]string{}}
	p.Ready = cfg.Ready(tiers.Route{Provider: name, Model: "any"}) == nil
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		efforts := table.Lookup(name, kind, id).Efforts
		if efforts == nil {
			efforts = dialect.Efforts
		}
		p.Models = append(p.Models, model{id, efforts})
	}
	for _, preset := range catalog.Presets() {
		if preset.Provider != kind {
			continue
		}
		for _, tier := range tiers.All {
			p.Preset[tier] = cmp.Or(preset.Tiers[tier].Model, preset.Model)
		}
	}
	return p
}

type scored struct {
	Score   float64      `json:"score"`
	Reasons []string     `json:"reasons"`
	Mode    scoring.Mode `json:"mode"`
	Ladder  []tiers.Rung `json:"ladder"`
}

func (s *Server) score(r *http.Request) (scored, error) {
	task, err := readJSON[string](r)
	if err != nil {
		return scored{}, err
	}
	cfg, err := config.Load(s.Config)
	if err != nil {
		return scored{}, err
	}
	scorer, err := s.Scorer(&cfg.Config)
	if err != nil {
		return scored{}, err
	}
	result, table := scorer.Score(task), cfg.Table()
	ladder := table.Ladder(table.Tier(result.Score), tiers.Route{})
	if !cfg.GetsMode(ladder[0].Routes[0].Model) {
		result.Mode = scoring.None
	}
	return scored{result.Score, result.Why, result.Mode, ladder}, nil
}
