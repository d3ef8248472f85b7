package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/yamlfile"
	"dsr/tiers"
)

// Table returns the routing rules. A provider or model that a tier inherits is
// left empty, so that a child can take its parent's.
func (l *Loaded) Table() tiers.Table {
	table := tiers.Table{
		Default:       tiers.Route{Provider: l.Provider, Model: l.Model},
		Routes:        map[tiers.Tier][]tiers.Route{},
		HardThreshold: l.HardThreshold,
		EasyThreshold: l.EasyThreshold,
	}
	for _, name := range tiers.All {
		tier := l.Tiers.Of(name)
		table.Routes[name] = []tiers.Route{tiers.Route(tier.Route)}
		for _, route := range tier.Fallback {
			table.Routes[name] = append(table.Routes[name], tiers.Route(route))
		}
	}
	return table
}

// Pin checks the route that a task, an agent file or a flag asks for. It splits
// a model of the form "provider/model", and names the vendor of a model that
// can only be that vendor's.
func (l *Loaded) Pin(pin tiers.Route) (tiers.Route, error) {
	if pin.Provider == "" {
		pin.Provider, pin.Model = l.split(l.Provider, pin.Model, l.isSetUp)
	}
	if pin.Provider == "" && pin.Model != "" && l.isVendor(l.Provider) {
		if prefix, _, ok := strings.Cut(pin.Model, "/"); ok && !l.slashesInNames(l.Provider) {
			return pin, l.checkProvider(prefix)
		}
		pin.Provider = l.otherVendorOf(pin.Model)
	}
	preset, ok := presetOf(pin.Provider)
	if ok && pin.Model == "" && l.isVendor(pin.Provider) && pin.Provider != l.Provider {
		pin.Model = preset.Model // the inherited model would be another provider's
	}
	pin.Model = l.modelFor(pin.Provider, pin.Model, l.Provider)
	return pin, l.checkProvider(pin.Provider)
}

// split separates "provider/model" for a route that would otherwise inherit the given provider.
// On OpenRouter or a server of one's own, "openai/gpt-oss" may be one model's name. There, split
// returns no provider unless meant accepts the first part.
func (l *Loaded) split(inherited, name string, meant func(provider string) bool) (provider, model string) {
	if l.Providers[name].IsAgent() && !l.lists(inherited, name) {
		return name, catalog.AgentDefault
	}
	prefix, rest, _ := strings.Cut(name, "/")
	if _, ok := l.Providers[prefix]; !ok || rest == "" || l.lists(inherited, name) {
		return "", name
	}
	if l.slashesInNames(inherited) && prefix != inherited && (!meant(prefix) || name == l.Model && l.given("provider")) {
		return "", name
	}
	return prefix, rest
}

// isSetUp reports whether the user has configured a provider, or has the key that it needs.
func (l *Loaded) isSetUp(provider string) bool {
	return l.given("providers", provider) || !lacksKey(l.Providers[provider])
}

// isOwnName reports whether a provider's name is the user's invention, and so no maker's.
func isOwnName(provider string) bool { return !slices.Contains(catalog.Types(), provider) }

// slashesInNames reports whether a provider may serve models under their makers' names.
func (l *Loaded) slashesInNames(provider string) bool {
	if p := l.Providers[provider]; p.IsAgent() {
		return p.Type == catalog.ACP
	}
	return !l.isVendor(provider) || l.Providers[provider].Type == "openrouter"
}

// isVendor reports whether a provider is a hosted service at its own address.
func (l *Loaded) isVendor(provider string) bool {
	p := l.Providers[provider]
	d, _ := catalog.DialectOf(p.Type)
	return d.KeyEnv != "" && p.BaseURL == d.BaseURL
}

// lists reports whether the model table has a model under a provider.
func (l *Loaded) lists(provider, model string) bool {
	m := catalog.Models(l.Models).Lookup(provider, l.Providers[provider].Type, model)
	return m.Context > 0 || m.Price != nil || m.Efforts != nil
}

// otherVendorOf returns the vendor of a model that the top-level provider lacks, or "".
func (l *Loaded) otherVendorOf(model string) string {
	for _, preset := range catalog.Presets() {
		if l.lists(preset.Provider, model) && !l.lists(l.Provider, model) {
			return preset.Provider
		}
	}
	return ""
}

func (l *Loaded) checkProvider(name string) error {
	if _, ok := l.Providers[name]; ok || name == "" {
		return nil
	}
	names := slices.Sorted(maps.Keys(l.Providers))
	return fault.Errorf("unknown provider %q", name).
		WithHint("%s", cmp.Or(yamlfile.DidYouMean(name, names),
			`define it under "providers", or use one of `+strings.Join(names, ", ")))
}

func presetOf(providerType string) (catalog.Preset, bool) {
	for _, preset := range catalog.Presets() {
		if preset.Provider == providerType {
			return preset, true
		}
	}
	return catalog.Preset{}, false
}

func (l *Loaded) resolveProviders() {
	all := catalog.Providers()
	for name, p := range l.Providers {
		p.Type = strings.ToLower(p.Type)
		resolved := p.Resolved(name)
		if l.Origin("providers", name, "baseURL").Layer == FromEnv {
			resolved.APIKeyEnv = "" // a key that was meant for another address stays there
			if getenv(keyVar) != "" {
				resolved.APIKeyEnv = keyVar
			}
		}
		all[name] = resolved
	}
	l.Providers = all
}

// resolveRoutes fills in the top-level route and the tiers from a preset or the defaults.
func (l *Loaded) resolveRoutes() {
	keyed := keyedPreset()
	if l.Provider == "" {
		l.Provider = keyed.Provider
		l.derived["provider"] = presetOrigin(keyed)
		if l.Model != "" {
			l.inferProvider()
		}
	}
	l.Model = l.modelFor(l.Provider, l.Model, "")
	preset, ok := presetOf(l.Providers[l.Provider].Type)
	if ok && l.Model == "" {
		l.Model = preset.Model
		l.derived["model"] = presetOrigin(preset)
	} else {
		preset = catalog.Preset{Tiers: map[tiers.Tier]tiers.Route{
			tiers.Easy: {Effort: tiers.Low}, tiers.Medium: {Effort: tiers.High}, tiers.Hard: {Effort: tiers.Max},
		}}
	}
	for _, name := range tiers.All {
		l.resolveTier(name, preset)
	}
}

// inferProvider handles a top-level model that comes without a provider.
func (l *Loaded) inferProvider() {
	pin, err := l.Pin(tiers.Route{Model: l.Model})
	if err != nil {
		l.faultf([]string{"model"}, "%v", err)
	} else if pin.Provider != "" {
		l.Provider, l.Model = pin.Provider, pin.Model
		l.derived["provider"] = l.Origin("model")
	}
}

func (l *Loaded) resolveTier(name tiers.Tier, preset catalog.Preset) {
	tier, stock, key := l.Tiers.Of(name), preset.Tiers[name], "tiers."+string(name)
	if !l.given("tiers", string(name)) {
		tier.Effort = stock.Effort
		l.derived[key+".reasoningEffort"] = presetOrigin(preset)
	}
	if stock.Model != "" && tier.Model == "" && cmp.Or(tier.Provider, l.Provider) == l.Provider {
		// The provider goes with the model, or a child would ask its parent's provider for it.
		tier.Provider, tier.Model = l.Provider, stock.Model
		l.derived[key+".provider"], l.derived[key+".model"] = presetOrigin(preset), presetOrigin(preset)
	}
	if tier.Provider == "" {
		tier.Provider, tier.Model = l.split(l.Provider, tier.Model, isOwnName)
		if tier.Provider != "" {
			l.derived[key+".provider"] = l.Origin("tiers", string(name), "model")
		}
	}
	for i := range tier.Fallback {
		if route := &tier.Fallback[i]; route.Provider == "" {
			route.Provider, route.Model = l.split(cmp.Or(tier.Provider, l.Provider), route.Model, isOwnName)
		}
	}
	l.resolveAgentModels(tier)
}

func presetOrigin(preset catalog.Preset) Origin {
	if preset.Provider == "" {
		return Origin{Layer: FromDefault}
	}
	return Origin{FromDefault, preset.Provider + " preset"}
}

// pinFlags applies --model and --effort to every tier.
func (l *Loaded) pinFlags() error {
	pin, err := l.Pin(tiers.Route{Model: strings.TrimSpace(l.opts.Flags.Model), Effort: l.opts.Flags.Effort})
	if err != nil {
		return fmt.Errorf("--model: %w", err)
	}
	table, byModel := l.Table(), Origin{FromFlag, "--model"}
	if pin.Model != "" {
		l.Provider, l.Model = cmp.Or(pin.Provider, l.Provider), pin.Model
		l.derived["provider"], l.derived["model"] = byModel, byModel
	}
	for _, name := range tiers.All {
		tier, key := l.Tiers.Of(name), "tiers."+string(name)
		if pin.Model != "" {
			// A fallback keeps what it inherited from the tier as that was written.
			for i, route := range table.Rung(name, tiers.Route{}).Routes[1:] {
				tier.Fallback[i].Provider, tier.Fallback[i].Model = route.Provider, route.Model
			}
			tier.Provider, tier.Model = l.Provider, l.Model
			l.derived[key+".provider"], l.derived[key+".model"] = byModel, byModel
		}
		if pin.Effort != "" {
			tier.Effort = pin.Effort
			l.derived[key+".reasoningEffort"] = Origin{FromFlag, "--effort"}
		}
	}
	return nil
}

// Ready reports what stops requests from being sent: a missing key, address or
// model. It checks the given routes or, without any, the first of each tier.
func (l *Loaded) Ready(routes ...tiers.Route) error {
	if len(routes) == 0 {
		for _, tier := range tiers.All {
			routes = append(routes, l.Table().Rung(tier, tiers.Route{}).Routes[0])
		}
	}
	for _, route := range routes {
		p, name := l.Providers[route.Provider], route.Provider
		switch err := l.checkProvider(name); {
		case err != nil:
			return err
		case p.Endpoint().BaseURL == "" && !p.UsesLogin():
			return fault.Errorf("provider %q has no address", name).WithHint("dsr config set providers.%s.baseURL URL", name)
		case route.Model == "":
			return fault.Errorf("no model is named for provider %q", name).
				WithHint("set DSR_MODEL, pass --model, or run: dsr config set model NAME")
		case lacksKey(p):
			return l.noKey(name)
		}
	}
	return nil
}

func lacksKey(p catalog.Provider) bool { return p.APIKeyEnv != "" && getenv(p.APIKeyEnv) == "" }

func (l *Loaded) noKey(provider string) error {
	if provider != l.Provider || l.Origin("provider").Layer != FromDefault || l.given("providers", provider) {
		variable := l.Providers[provider].APIKeyEnv
		return fault.Errorf("no API key for provider %q: %s is not set", provider, variable).
			WithHint("export %s=YOUR_KEY", variable)
	}
	var vars []string
	for _, preset := range catalog.Presets() {
		vars = append(vars, preset.KeyEnv)
	}
	return fault.Errorf("no API key is set").WithHint("export %s=YOUR_KEY, or one of %s\n"+
		"for any OpenAI-compatible server, set DSR_BASE_URL and DSR_MODEL, and DSR_API_KEY if it needs one"+agentHints(),
		vars[0], strings.Join(vars[1:], ", "))
}
