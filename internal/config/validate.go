package config

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/proxy"
	"dsr/internal/toolname"
	"dsr/internal/yamlfile"
	"dsr/tiers"
)

// validate checks what no single value shows. Faults go to the layer that wrote the value.
func (l *Loaded) validate() {
	if l.EasyThreshold >= l.HardThreshold {
		l.faultf(l.higher("easyThreshold", "hardThreshold"),
			"easyThreshold (%v) must be below hardThreshold (%v)", l.EasyThreshold, l.HardThreshold)
	}
	l.validateRoutes()
	for _, name := range slices.Sorted(maps.Keys(l.Providers)) {
		l.validateProvider(name)
	}
	for _, name := range slices.Sorted(maps.Keys(l.MCPServers)) {
		if problem := l.MCPServers[name].problem(); problem != "" {
			l.faultf([]string{"mcpServers", name}, "MCP server %q %s", name, problem)
		}
	}
	l.validateRules("tools", l.Tools, l.ToolRule)
	l.validateRules("skills", l.Skills, l.SkillRule)
	for _, glob := range l.Modes.Models {
		l.validateGlob(glob, "modes", "models")
	}
	l.validateSandbox()
	l.validateDefaults()
}

// validateSandbox leaves the values that flags added to the flags' own checks.
func (l *Loaded) validateSandbox() {
	for _, name := range l.Sandbox.Env {
		if !isVariable(name) && !slices.Contains(l.opts.Flags.Env, name) {
			l.faultf([]string{"sandbox", "env"}, "sandbox.env lists the names of variables, without their values")
			break
		}
	}
	fromFlags := yamlfile.SplitList(l.opts.Flags.AllowHosts...)
	for _, host := range l.Sandbox.AllowHosts {
		if _, err := proxy.ParseHost(host); err != nil && !slices.Contains(fromFlags, host) {
			l.faultf([]string{"sandbox", "allowHosts"}, "sandbox.allowHosts: %v", err).Hint = fault.Hint(err)
		}
	}
}

// higher returns the path of whichever top-level key the higher layer sets.
func (l *Loaded) higher(keys ...string) []string {
	for _, top := range slices.Backward(l.layers) {
		for _, key := range keys {
			if yamlfile.Lookup(top.Root, key) != nil {
				return []string{key}
			}
		}
	}
	return nil
}

func (l *Loaded) validateRoutes() {
	check := func(top layer, node *yamlfile.Node) {
		if node != nil {
			if err := l.checkProvider(node.Value); err != nil {
				top.Errorf(node, "%v", err)
			}
		}
	}
	check(l.written("provider"))
	for _, tier := range tiers.All {
		check(l.written("tiers", string(tier), "provider"))
		top, fallback := l.written("tiers", string(tier), "fallback")
		for _, route := range yamlfile.Items(fallback) {
			check(top, yamlfile.Lookup(route, "provider"))
		}
	}
}

func (l *Loaded) validateProvider(name string) {
	p := l.Providers[name]
	at := func(keys ...string) []string { return append([]string{"providers", name}, keys...) }
	if strings.ContainsAny(name, "/ ") {
		l.faultf(at(), "the provider name %q may hold no slash or space", name)
	}
	l.validateAgent(name)
	if _, ok := catalog.DialectOf(p.Type); !ok && !p.IsAgent() {
		types := append(catalog.Types(), catalog.AgentTypes()...)
		l.faultf(at("type"), "unknown provider type %q", p.Type).Hint = cmp.Or(
			yamlfile.DidYouMean(p.Type, types), "the types are "+strings.Join(types, ", "))
	}
	if p.BaseURL != "" && !isWebURL(p.BaseURL) {
		l.faultf(at("baseURL"), "the address of provider %q must start with http:// or https://", name)
	}
	if p.APIKeyEnv != "" && !isVariable(p.APIKeyEnv) {
		l.faultf(at("apiKeyEnv"), "apiKeyEnv is the name of the variable that holds the key, such as LAB_KEY, with no $")
	}
	for header, value := range p.Headers {
		if strings.ContainsAny(header, " :\r\n") || strings.ContainsAny(value, "\r\n") {
			l.faultf(at("headers", header), "header %q needs a name without spaces and a value of one line", header)
		}
	}
}

func (l *Loaded) validateRules(section string, rules map[string]ToolRule, resolve func(string) ToolRule) {
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		l.validateGlob(key, section, key)
		at := []string{section, key, "policy"}
		switch policy := rules[key].Policy; {
		case policy == "":
		case section == "tools" && slices.Contains(toolname.Core(), strings.TrimPrefix(key, "tool:")):
			problem := l.faultf(at, "%q is a core tool, whose policy can't be changed", key)
			problem.Hint = "withhold it with --tools or --read-only"
		case policy != Disabled && l.Origin(at...).Layer == FromProject && resolve(key).Policy == Disabled:
			l.warnf("%s: %s stays disabled, as your own config says", l.Origin(at...), key)
		}
	}
}

func (l *Loaded) validateGlob(glob string, at ...string) {
	if _, err := path.Match(glob, ""); err != nil {
		l.faultf(at, "%q is not a valid glob", glob)
	}
}

// completePrices keeps a price that was left out from counting as free.
func (l *Loaded) completePrices() {
	for _, key := range slices.Sorted(maps.Keys(l.Models)) {
		provider, model, ok := strings.Cut(key, "/")
		if !ok {
			l.faultf([]string{"models", key}, "model %q needs its provider", key).Hint = "write " + l.Provider + "/" + key
			continue
		}
		_, isType := catalog.DialectOf(provider)
		if !isType && provider != Custom && l.checkProvider(provider) != nil {
			l.warnf("%s: there is no provider %q, so this entry does nothing", l.Origin("models", key), provider)
		}
		if price := l.Models[key].Price; price != nil {
			l.completePrice(key, price, catalog.Table{}.Lookup(provider, l.Providers[provider].Endpoint().Type, model).Price)
		}
	}
}

func (l *Loaded) completePrice(key string, price, known *catalog.Price) {
	given := func(field string) bool { return l.given("models", key, "price", field) }
	if !given("input") || !given("output") {
		if known == nil {
			problem := l.faultf([]string{"models", key, "price"}, "the price of %q needs both input and output", key)
			problem.Hint = "write 0 for what is free"
			return
		}
		// This amends the built-in price, so it is merged over that once more.
		*price = *known
		for _, top := range l.layers {
			top.Decode(yamlfile.Lookup(top.Root, "models", key, "price"), price)
		}
	} else if !given("cached") {
		price.Cached = price.Input
	}
}

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func isVariable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}
