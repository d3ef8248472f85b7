package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/catalog"
	"dsr/internal/secret"
	"dsr/internal/yamlfile"
	"dsr/tiers"
)

// Setting is one value in effect, fit to show: it holds no secret.
type Setting struct {
	Path []string
	// Value is a string, number, boolean or list, as files spell it.
	Value  any
	Origin Origin
}

// Settings lists the values in effect, in the order of [Config]. A tier shows
// the provider and model that it inherits. Built-in providers that no tier uses
// are left out.
func (l *Loaded) Settings() []Setting {
	shown, inherited := l.Config, map[string]Origin{}
	used := map[string]bool{l.Provider: true}
	for _, name := range tiers.All {
		tier, routes := shown.Tiers.Of(name), l.Table().Rung(name, tiers.Route{}).Routes
		for key, own := range map[string]string{"provider": tier.Provider, "model": tier.Model} {
			if own == "" {
				inherited["tiers."+string(name)+"."+key] = Origin{l.Origin(key).Layer, "inherited"}
			}
		}
		tier.Route = Route(routes[0])
		for _, route := range routes {
			used[route.Provider] = true
		}
	}
	shown.Providers = maps.Clone(l.Providers)
	maps.DeleteFunc(shown.Providers, func(name string, _ catalog.Provider) bool {
		return !used[name] && !l.given("providers", name)
	})

	var settings []Setting
	masker := secret.NewMasker(l.Secrets()...)
	leaves(reflect.ValueOf(shown), nil, func(path []string, v reflect.Value) {
		origin, ok := inherited[JoinKey(path)]
		if !ok {
			origin = l.Origin(path...)
		}
		// An empty field of a named entry is noise, unless it was written or is a price.
		key := path[len(path)-1]
		if len(path) > 2 && v.IsZero() && !l.given(path...) && key != "reasoningEffort" && key != "cached" {
			return
		}
		settings = append(settings, Setting{path, display(path, v, masker), origin})
	})
	return settings
}

// leaves visits each single value and list under v.
func leaves(v reflect.Value, path []string, visit func([]string, reflect.Value)) {
	below := func(key string) []string { return append(slices.Clone(path), key) }
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			leaves(v.Elem(), path, visit)
		}
	case reflect.Struct:
		for _, key := range yamlfile.Keys(v.Type()) {
			leaves(yamlfile.Field(v, key), below(key), visit)
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			leaves(v.MapIndex(key), below(key.String()), visit)
		}
	default:
		visit(path, v)
	}
}

func display(path []string, v reflect.Value, masker *secret.Masker) any {
	switch value := v.Interface().(type) {
	case time.Duration:
		return shortDuration(value)
	case string:
		if len(path) == 4 && (path[2] == "headers" || path[2] == "env") {
			return secret.Placeholder
		}
		return masker.Mask(secret.MaskURL(value))
	case []string:
		list := make([]string, len(value))
		for i, item := range value {
			list[i] = masker.Mask(secret.MaskURL(item))
		}
		if path[0] == "mcpServers" {
			return secret.MaskArguments(list)
		}
		return list
	default:
		return value
	}
}

// shortDuration gives 1h for 1h0m0s.
func shortDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Schema returns the JSON Schema of config files, for editors.
func Schema() *jsonschema.Schema {
	s := yamlfile.Schema[Config]()
	providerType := &jsonschema.Schema{Description: "The API that it speaks."}
	for _, name := range catalog.Types() {
		providerType.Enum = append(providerType.Enum, name)
	}
	s.Properties["providers"].AdditionalProperties.Properties["type"] = providerType
	return yamlfile.Document("dsr config", s)
}
