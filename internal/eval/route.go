// Package eval measures routes on tasks made from a repository's own history.
package eval

import (
	"strings"

	"dsr/tiers"
)

// ParseRoute reads a route's name: a model as --model takes it, and perhaps ":"
// and an effort. Any other ending, as in "qwen3:8b", is part of the model's name.
func ParseRoute(name string) tiers.Route {
	name = strings.TrimSpace(name)
	colon := strings.LastIndexByte(name, ':')
	if colon > 0 {
		if effort, err := tiers.ParseEffort(name[colon+1:]); err == nil {
			return tiers.Route{Model: name[:colon], Effort: effort}
		}
	}
	return tiers.Route{Model: name}
}

// NameOf returns the name that [ParseRoute] reads as a route.
func NameOf(route tiers.Route) string {
	return strings.TrimSuffix(route.Provider+"/"+route.Model+":"+string(route.Effort), ":")
}
