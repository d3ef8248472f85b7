package config

import (
	"maps"
	"slices"

	"dsr/internal/catalog"
	"dsr/internal/secret"
)

// Files returns the paths of the user's and the --config file, which may hold
// secrets and so are hidden from agents. The user's may not exist.
func (l *Loaded) Files() []string {
	var paths []string
	for _, s := range l.sources {
		if s.layer == FromUser || s.layer == FromFile {
			paths = append(paths, s.path)
		}
	}
	return paths
}

// KeyVars returns, in order, every variable that may hold a provider's key.
func (l *Loaded) KeyVars() []string {
	vars := map[string]bool{keyVar: true}
	for _, p := range l.Providers {
		vars[p.APIKeyEnv] = true
	}
	for _, name := range catalog.Types() {
		d, _ := catalog.DialectOf(name)
		vars[d.KeyEnv] = true
	}
	delete(vars, "")
	return slices.Sorted(maps.Keys(vars))
}

// Secrets returns the secrets in the environment and in the settings themselves.
func (l *Loaded) Secrets() []string {
	values := secret.FromEnv(l.KeyVars()...)
	for _, provider := range l.Providers {
		values = append(values, secret.FromSettings(provider.Headers)...)
		values = append(values, secret.FromSettings(provider.Env)...)
	}
	for _, server := range l.MCPServers {
		values = append(values, secret.FromSettings(server.Headers)...)
		values = append(values, secret.FromSettings(server.Env)...)
	}
	return values
}

// Masker returns a masker of every secret within reach of a run in dir.
func (l *Loaded) Masker(dir string) *secret.Masker {
	return secret.NewMasker(append(l.Secrets(), secret.FromCheckout(dir)...)...)
}
