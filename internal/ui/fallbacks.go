package ui

import (
	"encoding/json"
	"errors"
	"slices"

	"dsr/internal/config"
)

// fallback is an item of an edited list of fallbacks.
type fallback struct {
	config.Route
	// From is its place in the list that the user saw. It is nil for a new one.
	From *int `json:"from"`
}

// fallbackChanges carries the edits to a list of fallbacks over to the list that the file has now.
func (e edit) fallbackChanges(saved any) (changes []config.Change, conflict bool, err error) {
	var was []config.Route
	var edited []fallback
	if err := errors.Join(json.Unmarshal(e.Was, &was), json.Unmarshal(e.Value, &edited)); err != nil {
		return nil, false, err
	}
	now, _ := saved.([]config.Route)
	kept, merged, conflict := mergeFallbacks(was, now, edited)
	if len(merged) == 0 {
		return []config.Change{{Path: e.Path}}, conflict, nil
	}
	if len(kept) > 0 {
		// With the removals made first, it is plain which item each comment belongs to.
		changes = append(changes, config.Change{Path: e.Path, Value: kept})
	}
	return append(changes, config.Change{Path: e.Path, Value: merged}), conflict, nil
}

// mergeFallbacks returns now without the items that the user removed, and that with the user's other edits too.
func mergeFallbacks(was, now []config.Route, edited []fallback) (kept, merged []config.Route, conflict bool) {
	mine := map[int]config.Route{}
	var added []config.Route
	for _, item := range edited {
		if item.From == nil {
			added = append(added, item.Route)
		} else {
			mine[*item.From] = item.Route
		}
	}
	origins := originsOf(was, now)
	for i, theirs := range now {
		origin := origins[i]
		route, stays := mine[origin]
		switch {
		case origin < 0:
			route = theirs
		case !stays:
			conflict = conflict || theirs != was[origin]
			continue
		default:
			base := was[origin]
			route.Provider = mergeField(base.Provider, route.Provider, theirs.Provider, &conflict)
			route.Model = mergeField(base.Model, route.Model, theirs.Model, &conflict)
			route.Effort = mergeField(base.Effort, route.Effort, theirs.Effort, &conflict)
		}
		kept, merged = append(kept, theirs), append(merged, route)
	}
	for i, base := range was {
		route, stays := mine[i]
		editedButGone := stays && route != base && !slices.Contains(origins, i)
		if editedButGone {
			merged, conflict = append(merged, route), true
		}
	}
	return kept, append(merged, added...), conflict
}

// originsOf returns the place in was of each item of now, or -1 for one that is new. An item is
// known by its value or, if that was changed, by its place.
func originsOf(was, now []config.Route) []int {
	origins := slices.Repeat([]int{-1}, len(now))
	taken := make([]bool, len(was))
	pair := func(fits func(i, origin int) bool) {
		for i := range now {
			for origin := range was {
				if origins[i] < 0 && !taken[origin] && fits(i, origin) {
					origins[i], taken[origin] = origin, true
				}
			}
		}
	}
	pair(func(i, origin int) bool { return now[i] == was[origin] })
	pair(func(i, origin int) bool { return i == origin && len(now) == len(was) })
	return origins
}

// mergeField returns whichever of mine and theirs differs from base. If both do, that is mine, and a conflict.
func mergeField[T comparable](base, mine, theirs T, conflict *bool) T {
	if mine == base {
		return theirs
	}
	if theirs != base && theirs != mine {
		*conflict = true
	}
	return mine
}
