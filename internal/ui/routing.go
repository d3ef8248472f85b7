package ui

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
	"dsr/scoring"
	"dsr/tiers"
)

// routing is what the routing form needs. It holds no address, header or key.
type routing struct {
	File     string   `json:"file"`
	Warnings []string `json:"warnings"`
	// Settings holds each field of the form by its dotted key.
	Settings  map[string]setting `json:"settings"`
	Rungs     []tiers.Rung       `json:"rungs"`
	Providers []provider         `json:"providers"`
	Efforts   []tiers.Effort     `json:"efforts"`
}

// setting is one key: as the edited file has it, and as it is in effect.
type setting struct {
	Saved     any `json:"saved"`
	Effective any `json:"effective"`
	// OverriddenBy names the higher layer that sets it, if one does.
	OverriddenBy string `json:"overriddenBy,omitempty"`
}

type provider struct {
	Name string `json:"name"`
	// Ready says that the provider has an address and, if it needs one, a key.
	Ready  bool    `json:"ready"`
	Models []model `json:"models"`
}

type model struct {
	Name string `json:"name"`
	// Efforts is nil if the model may take any.
	Efforts []tiers.Effort `json:"efforts"`
}

// fields returns the value of each key that the form edits.
func fields(c *config.Config) map[string]any {
	values := map[string]any{
		"provider": c.Provider, "model": c.Model, "reclassify": c.Reclassify,
		"hardThreshold": c.HardThreshold, "easyThreshold": c.EasyThreshold,
	}
	for _, name := range tiers.All {
		tier, key := c.Tiers.Of(name), "tiers."+string(name)+"."
		values[key+"provider"], values[key+"model"] = tier.Provider, tier.Model
		values[key+"reasoningEffort"], values[key+"fallback"] = tier.Effort, tier.Fallback
	}
	return values
}

func (s *Server) routing(*http.Request) (routing, error) {
	cfg, err := config.Load(s.Config)
	if err != nil {
		return routing{}, err
	}
	settings, err := s.readSettings(cfg)
	form := routing{File: s.file(), Warnings: s.mask(cfg.Warnings), Settings: settings, Efforts: tiers.Efforts}
	for _, tier := range tiers.All {
		form.Rungs = append(form.Rungs, cfg.Table().Rung(tier, tiers.Route{}))
	}
	models, _ := catalog.Models(cfg.Models).WithRefreshed(s.StateDir) // The built-in rows serve without.
	form.Providers = providers(cfg, models, form.Rungs)
	return form, err
}

func (s *Server) mask(lines []string) []string {
	masked := make([]string, len(lines))
	for i, line := range lines {
		masked[i] = s.Masker(s.Dir).Mask(yamlfile.WithoutQuotes(line))
	}
	return masked
}

// file returns the config that the page edits: as for dsr config set, the one
// that --config names, or else the user's.
func (s *Server) file() string { return cmp.Or(s.Config.File, config.UserFile()) }

// readSaved reads that file alone.
func (s *Server) readSaved() (saved config.Config, root *yamlfile.Node, err error) {
	data, err := text.ReadFile(s.file(), config.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return saved, nil, err
	}
	file, err := yamlfile.Parse(s.file(), data)
	if err != nil {
		return saved, nil, err
	}
	file.Decode(file.Root, &saved)
	return saved, file.Root, file.Err()
}

func (s *Server) readSettings(cfg *config.Loaded) (map[string]setting, error) {
	saved, root, err := s.readSaved()
	if err != nil {
		return nil, err
	}
	settings, savedValues := map[string]setting{}, fields(&saved)
	for key, value := range fields(&cfg.Config) {
		path := strings.Split(key, ".")
		field := setting{Effective: value, OverriddenBy: s.overrider(cfg, path...)}
		if yamlfile.Lookup(root, path...) != nil {
			field.Saved = savedValues[key]
		}
		settings[key] = field
	}
	return settings, nil
}

// overrider names the layer above the edited file that sets a key, or returns "".
func (s *Server) overrider(cfg *config.Loaded, path ...string) string {
	origin := cfg.Origin(path...)
	if origin.Layer == config.FromEnv || origin.Layer == config.FromProject && s.Config.File == "" {
		return origin.String()
	}
	return ""
}

// providers lists each provider with the models that the table has for it, and
// those that a tier already uses.
func providers(cfg *config.Loaded, table catalog.Table, rungs []tiers.Rung) []provider {
	rows := append(table.Names(), cfg.Provider+"/"+cfg.Model)
	for _, rung := range rungs {
		for _, route := range rung.Routes {
			rows = append(rows, route.Provider+"/"+route.Model)
		}
	}
	var all []provider
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		kind := cfg.Providers[name].Type
		dialect, _ := catalog.DialectOf(kind)
		names := map[string]bool{}
		for _, row := range rows {
			if owner, id, _ := strings.Cut(row, "/"); id != "" && (owner == name || owner == kind || owner == dialect.Lists) {
				names[id] = true
			}
		}
		p := provider{name, cfg.Ready(tiers.Route{Provider: name, Model: "any"}) == nil, []model{}}
		for _, id := range slices.Sorted(maps.Keys(names)) {
			efforts := table.Lookup(name, kind, id).Efforts
			if efforts == nil {
				efforts = dialect.Efforts
			}
			p.Models = append(p.Models, model{id, efforts})
		}
		all = append(all, p)
	}
	return all
}

// save makes the changes that the page sends, all of them or none.
func (s *Server) save(r *http.Request) (struct{}, error) {
	var changes []config.Change
	if err := json.NewDecoder(r.Body).Decode(&changes); err != nil {
		return struct{}{}, err
	}
	form := fields(&config.Config{})
	for _, change := range changes {
		path := change.Path
		_, isField := form[config.JoinKey(path)]
		isPolicy := len(path) == 3 && (path[0] == "tools" || path[0] == "skills") && path[2] == "policy"
		// Endpoints, commands and the sandbox are not for a browser to change.
		if !isField && !isPolicy {
			return struct{}{}, fault.Errorf("the page can't change %s", config.JoinKey(path)).WithHint("use dsr config set")
		}
	}
	return struct{}{}, config.Edit(s.file(), changes...)
}

type scored struct {
	Score   float64      `json:"score"`
	Reasons []string     `json:"reasons"`
	Mode    scoring.Mode `json:"mode"`
	Ladder  []tiers.Rung `json:"ladder"`
}

func (s *Server) score(r *http.Request) (scored, error) {
	var task string
	if err := json.NewDecoder(r.Body).Decode(&task); err != nil {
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
	if !cfg.Gated(ladder[0].Routes[0].Model) {
		result.Mode = scoring.None
	}
	return scored{result.Score, result.Why, result.Mode, ladder}, nil
}
