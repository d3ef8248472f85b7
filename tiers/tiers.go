// Package tiers turns a score into a tier, and a tier into the routes that
// serve it.
//
// Start with [Table]. Its methods are pure: equal tables give equal answers.
package tiers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Tier is a class of difficulty. The zero Tier means that none was chosen.
type Tier string

// The tiers.
const (
	Easy   Tier = "easy"
	Medium Tier = "medium"
	Hard   Tier = "hard"
)

// All lists the tiers from cheapest to strongest.
var All = []Tier{Easy, Medium, Hard}

// Parse reads a tier's name in any case.
func Parse(s string) (Tier, error) {
	t := Tier(strings.ToLower(strings.TrimSpace(s)))
	if !slices.Contains(All, t) {
		return "", fmt.Errorf("unknown tier %q: use easy, medium or hard", s)
	}
	return t, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is the zero Tier.
func (t *Tier) UnmarshalText(text []byte) (err error) {
	*t = ""
	if len(text) > 0 {
		*t, err = Parse(string(text))
	}
	return err
}

// Route names where a request goes. An empty field is inherited.
type Route struct {
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Effort   Effort `json:"effort,omitempty"`
}

// Or returns r with each empty field taken from other.
func (r Route) Or(other Route) Route {
	return Route{cmp.Or(r.Provider, other.Provider), cmp.Or(r.Model, other.Model), cmp.Or(r.Effort, other.Effort)}
}

// String gives the route as "provider/model (effort)".
func (r Route) String() string {
	if r.Effort == "" {
		return r.Provider + "/" + r.Model
	}
	return fmt.Sprintf("%s/%s (%s)", r.Provider, r.Model, r.Effort)
}

// Rung is a tier with its routes: the one to ask first, then its fallbacks.
type Rung struct {
	Tier   Tier    `json:"tier"`
	Routes []Route `json:"routes"`
}

// Table holds the routing rules.
type Table struct {
	// Default gives its provider and model to the tiers that name none.
	Default Route
	// Routes holds each tier's first route, then its fallbacks.
	Routes map[Tier][]Route
	// A score of at least HardThreshold is hard; of at most EasyThreshold, easy.
	HardThreshold, EasyThreshold float64
}

// Tier returns the tier of a score.
func (t Table) Tier(score float64) Tier {
	switch {
	case score >= t.HardThreshold:
		return Hard
	case score <= t.EasyThreshold:
		return Easy
	}
	return Medium
}

// Rung returns a tier's routes in full. The fields that pin sets replace those
// of the first route. A fallback inherits from the tier as it is written.
func (t Table) Rung(tier Tier, pin Route) Rung {
	routes := slices.Clone(t.Routes[tier])
	if len(routes) == 0 {
		routes = []Route{{}}
	}
	written := routes[0].Or(Route{Provider: t.Default.Provider, Model: t.Default.Model})
	for i, route := range routes {
		routes[i] = route.Or(written)
	}
	routes[0] = pin.Or(written)
	return Rung{tier, routes}
}

// Ladder returns the rungs that a task climbs as it fails: start, then each
// higher tier whose route differs from the one below it.
func (t Table) Ladder(start Tier, pin Route) []Rung {
	var ladder []Rung
	for _, tier := range All[max(slices.Index(All, start), 0):] {
		rung := t.Rung(tier, pin)
		if len(ladder) == 0 || rung.Routes[0] != ladder[len(ladder)-1].Routes[0] {
			ladder = append(ladder, rung)
		}
	}
	return ladder
}

// Under returns the table for the children of an agent on the given route:
// tiers that name no provider or model inherit the parent's.
func (t Table) Under(parent Route) Table {
	t.Default = parent
	return t
}
