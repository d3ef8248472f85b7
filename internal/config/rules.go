package config

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// ToolRule returns the rule for a tool. Each field comes from the most exact key
// that sets it: the tool's name, then the longest glob. What the user's own
// files disable stays disabled, whatever a checkout says.
func (l *Loaded) ToolRule(name string) ToolRule { return rule(l.Tools, l.own.tools, "tool:", name) }

// SkillRule is [Loaded.ToolRule] for a skill.
func (l *Loaded) SkillRule(name string) ToolRule { return rule(l.Skills, l.own.skills, "skill:", name) }

func rule(all, own map[string]ToolRule, idPrefix, name string) ToolRule {
	r := mostExact(all, idPrefix, name)
	if mostExact(own, idPrefix, name).Policy == Disabled {
		r.Policy = Disabled
	}
	return r
}

func mostExact(rules map[string]ToolRule, idPrefix, name string) ToolRule {
	exactness := func(key string) int {
		key = strings.TrimPrefix(key, idPrefix)
		if key == name {
			return 2 * len(name) // more than any glob that matches
		}
		return min(len(key)-strings.Count(key, "*"), len(name))
	}
	var keys []string
	for key := range rules {
		if pattern := strings.TrimPrefix(key, idPrefix); pattern == name || match(pattern, name) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(exactness(b), exactness(a)), cmp.Compare(a, b))
	})
	var r ToolRule
	for _, key := range keys {
		next := rules[key]
		r.Policy, r.Category = cmp.Or(r.Policy, next.Policy), cmp.Or(r.Category, next.Category)
		if r.Aliases == nil {
			r.Aliases = next.Aliases
		}
	}
	return r
}

// GetsMode reports whether modes are chosen automatically for a model.
func (l *Loaded) GetsMode(model string) bool {
	return slices.ContainsFunc(l.Modes.Models, func(glob string) bool {
		return match(strings.ToLower(glob), strings.ToLower(model))
	})
}

// match is [path.Match] for names, in which a slash is nothing special.
func match(glob, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}
