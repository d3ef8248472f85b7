package config

import (
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/yamlfile"
	"dsr/tiers"
)

// CheckoutMayChoose refuses a provider that would spend the user's own plan, at a cost that dsr
// can't show, on the word of an untrusted checkout alone.
func (l *Loaded) CheckoutMayChoose(provider string) error {
	if l.opts.Trust || !l.Providers[provider].UsesLogin() || l.userNames(provider) {
		return nil
	}
	return fault.Errorf("%s runs on your own login, which an untrusted checkout may not choose", provider).
		WithHint("%s; or allow it for all checkouts: dsr config set providers.%s.type %[2]s", howToTrust, provider)
}

// userNames reports whether the user's own settings define a provider or route to it.
func (l *Loaded) userNames(provider string) bool {
	routesToIt := func(top layer) bool { return top.from != FromProject && top.routeTo(provider) != nil }
	return l.given("providers", provider) || isRouteTo(provider, l.opts.Flags.Model) ||
		slices.ContainsFunc(l.layers, routesToIt)
}

// refuseUnaskedLogins applies [Loaded.CheckoutMayChoose] to the resolved routes.
func (l *Loaded) refuseUnaskedLogins() {
	i := slices.IndexFunc(l.layers, func(top layer) bool { return top.from == FromProject })
	if i < 0 {
		return
	}
	project, table := l.layers[i], l.Table()
	providers := []string{l.Provider}
	for _, tier := range tiers.All {
		for _, route := range table.Routes[tier] {
			providers = append(providers, route.Provider)
		}
	}
	slices.Sort(providers)
	for _, provider := range slices.Compact(providers) {
		err := l.CheckoutMayChoose(provider)
		if err == nil {
			continue
		}
		node := project.routeTo(provider)
		if node == nil {
			node = project.Root // it came through an alias
		}
		project.Errorf(node, "%v", err).Hint = fault.Hint(err)
	}
}

// routeTo returns the first value among a layer's routes that names a provider, or nil.
func (top layer) routeTo(provider string) *yamlfile.Node {
	var nodes []*yamlfile.Node
	for _, key := range []string{"provider", "model", "tiers"} {
		if node := yamlfile.Lookup(top.Root, key); node != nil {
			nodes = append(nodes, node)
		}
	}
	for ; len(nodes) > 0; nodes = nodes[1:] {
		if isRouteTo(provider, nodes[0].Value) {
			return nodes[0]
		}
		nodes = append(nodes, nodes[0].Content...)
	}
	return nil
}

func isRouteTo(provider, name string) bool {
	prefix, _, _ := strings.Cut(strings.TrimSpace(name), "/")
	return prefix == provider
}
