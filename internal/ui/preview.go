package ui

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/tiers"
)

// preview is what saving some edits would give. It comes from loading them as dsr would, never from a guess.
type preview struct {
	// Problem says why the settings would not load.
	Problem string `json:"problem,omitempty"`
	// Routes holds each tier's route, then its fallbacks.
	Routes map[tiers.Tier][]pricedRoute `json:"routes"`
	// Effective holds the value of each field, and Inherited the value that it would have if it were cleared.
	Effective map[string]any `json:"effective"`
	Inherited map[string]any `json:"inherited"`
}

type pricedRoute struct {
	tiers.Route
	Price *catalog.Price `json:"price"`
	// Warnings say why the route may not serve.
	Warnings []string `json:"warnings"`
}

func (s *Server) preview(r *http.Request) (preview, error) {
	edits, err := readJSON[[]edit](r)
	if err != nil {
		return preview{}, err
	}
	draft, err := config.NewDraft(s.Config)
	if err != nil {
		return preview{}, err
	}
	cfg, err := try(draft, edits)
	if cfg == nil {
		return preview{}, err
	}
	result := preview{Routes: s.routesOf(cfg), Effective: resolvedFields(cfg), Inherited: map[string]any{}}
	if err != nil {
		result.Problem = s.mask(fault.Text(err))
	}
	for key := range result.Effective {
		cleared := edit{Path: strings.Split(key, "."), Was: json.RawMessage("null"), Value: json.RawMessage("null")}
		others := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return slices.Equal(e.Path, cleared.Path) })
		without, _ := try(draft, append(others, cleared))
		if without != nil {
			result.Inherited[key] = resolvedFields(without)[key]
		}
	}
	return result, nil
}

func try(draft *config.Draft, edits []edit) (*config.Loaded, error) {
	changes, _, err := changesOf(draft, edits)
	if err != nil {
		return nil, err
	}
	return draft.Try(changes...)
}

// resolvedFields is [fields] with what each tier inherits filled in, and without the fallbacks.
func resolvedFields(cfg *config.Loaded) map[string]any {
	values := fields(&cfg.Config)
	for _, tier := range tiers.All {
		route, key := cfg.Table().Rung(tier, tiers.Route{}).Routes[0], "tiers."+string(tier)+"."
		values[key+"provider"], values[key+"model"] = route.Provider, route.Model
		delete(values, key+"fallback")
	}
	return values
}

func (s *Server) routesOf(cfg *config.Loaded) map[tiers.Tier][]pricedRoute {
	table := s.modelTable(cfg)
	routes := map[tiers.Tier][]pricedRoute{}
	for _, tier := range tiers.All {
		for _, route := range cfg.Table().Rung(tier, tiers.Route{}).Routes {
			facts := table.Lookup(route.Provider, cfg.Providers[route.Provider].Type, route.Model)
			var warnings []string
			if err := cfg.Ready(route); err != nil {
				warnings = append(warnings, fault.Text(err))
			}
			listed := facts.Price != nil || facts.Context > 0 || facts.Efforts != nil
			// A tier that names no model inherits the default provider's, which another provider seldom has.
			inherited := route.Provider != cfg.Provider && route.Model == cfg.Model
			if !listed && route.Model != "" && (inherited || len(providerOf(cfg, table, route.Provider).Models) > 0) {
				warnings = append(warnings, fmt.Sprintf("the model table has no %s for %s", route.Model, route.Provider))
			}
			routes[tier] = append(routes[tier], pricedRoute{route, facts.Price, s.maskAll(warnings)})
		}
	}
	return routes
}
