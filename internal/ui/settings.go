package ui

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/tiers"
)

// setting is one field of a form: as the edited file has it, and as it is in effect.
type setting struct {
	Path []string `json:"path"`
	// Saved is nil if the file leaves the key out.
	Saved     any `json:"saved"`
	Effective any `json:"effective"`
	// OverriddenBy names the higher layer that sets it, if one does.
	OverriddenBy string `json:"overriddenBy,omitempty"`
}

// edit is the change to one field. It names the value that the user saw, so that a save can't undo another.
type edit struct {
	Path []string `json:"path"`
	// Was and Value are null for a key that is left out. Inherited is what stood in for a null Was.
	Was       json.RawMessage `json:"was"`
	Inherited json.RawMessage `json:"inherited"`
	Value     json.RawMessage `json:"value"`
}

// errConflict stops a save whose edits meet another editor's.
var errConflict = errors.New("the settings were changed elsewhere")

// fields returns the value of each key that the routing form edits.
func fields(c *config.Config) map[string]any {
	values := map[string]any{
		"provider": c.Provider, "model": c.Model, "reclassify": c.Reclassify,
		"hardThreshold": c.HardThreshold, "easyThreshold": c.EasyThreshold,
	}
	for _, name := range tiers.All {
		tier, key := c.Tiers.Of(name), "tiers."+string(name)+"."
		values[key+"provider"], values[key+"model"] = tier.Provider, tier.Model
		values[key+"reasoningEffort"], values[key+"fallback"] = tier.Effort, tier.Fallback
	}
	return values
}

// valueAt returns the value at a path, and whether the page may change it.
// Endpoints, commands and the sandbox are not for a browser to change.
func valueAt(c *config.Config, path []string) (value any, editable bool) {
	switch {
	case len(path) == 3 && path[0] == "tools" && path[2] == "policy":
		return c.Tools[path[1]].Policy, true
	case len(path) == 3 && path[0] == "skills" && path[2] == "policy":
		return c.Skills[path[1]].Policy, true
	}
	value, editable = fields(c)[config.JoinKey(path)]
	return value, editable
}

// savedAt returns what the edited file has at a path, or nil.
func savedAt(draft *config.Draft, path []string) any {
	if !draft.Has(path...) {
		return nil
	}
	value, _ := valueAt(&draft.Saved, path)
	return value
}

// overrider names the layer above the edited file that sets a key, or returns "".
func (s *Server) overrider(cfg *config.Loaded, path []string) string {
	_, edited := s.Config.Edited()
	origin := cfg.Origin(path...)
	if !origin.Layer.Above(edited) {
		return ""
	}
	return origin.String()
}

// saveResult names the keys that another editor has changed meanwhile. If there are any, nothing was saved.
type saveResult struct {
	Conflicts []string `json:"conflicts"`
}

// save makes the edits that the page sends, all of them or none.
func (s *Server) save(r *http.Request) (saveResult, error) {
	edits, err := readJSON[[]edit](r)
	if err != nil {
		return saveResult{}, err
	}
	result := saveResult{Conflicts: []string{}}
	err = config.Revise(s.Config, func(draft *config.Draft) ([]config.Change, error) {
		changes, conflicts, err := changesOf(draft, edits)
		if len(conflicts) > 0 {
			result.Conflicts = conflicts
			return nil, errConflict
		}
		return changes, err
	})
	if errors.Is(err, errConflict) {
		return result, nil
	}
	return result, err
}

// changesOf turns edits into changes to the file as it is now. It also returns the keys at which they
// would replace another editor's work.
func changesOf(draft *config.Draft, edits []edit) (changes []config.Change, conflicts []string, err error) {
	for _, e := range edits {
		_, editable := valueAt(&draft.Saved, e.Path)
		if !editable {
			return nil, nil, fault.Errorf("the page can't change %s", config.JoinKey(e.Path)).WithHint("use dsr config set")
		}
		convert := e.valueChange
		if e.Path[len(e.Path)-1] == "fallback" {
			convert = e.fallbackChanges
		}
		more, conflict, err := convert(savedAt(draft, e.Path))
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, more...)
		if conflict {
			conflicts = append(conflicts, strings.Join(e.Path, "."))
		}
	}
	return append(changes, keptEfforts(draft, changes)...), conflicts, nil
}

func (e edit) valueChange(now any) (changes []config.Change, conflict bool, err error) {
	var value any
	if err := json.Unmarshal(e.Value, &value); err != nil {
		return nil, false, err
	}
	// To write down what was inherited anyway is no change of another's.
	onlySpelledOut := sameJSON(nil, e.Was) && sameJSON(now, e.Inherited)
	conflict = !sameJSON(now, e.Was) && !sameJSON(now, e.Value) && !onlySpelledOut
	return []config.Change{{Path: e.Path, Value: value}}, conflict, nil
}

// sameJSON reports whether a single value is the one that the page sent. One that it left out is null.
func sameJSON(value any, sent json.RawMessage) bool {
	var decoded any
	_ = json.Unmarshal(sent, &decoded) // The request was valid JSON, so only an absent field fails.
	a, _ := json.Marshal(value)
	b, _ := json.Marshal(decoded)
	return bytes.Equal(a, b)
}

// keptEfforts writes down the effort of each tier that changes write for the first time.
// Only a tier that no file names has a default effort, and choosing a model must not take it away.
func keptEfforts(draft *config.Draft, changes []config.Change) (kept []config.Change) {
	before, _ := draft.Try()
	if before == nil {
		return nil
	}
	for _, tier := range tiers.All {
		path := []string{"tiers", string(tier), "reasoningEffort"}
		writes := func(prefix []string) bool {
			return slices.ContainsFunc(changes, func(c config.Change) bool {
				return c.Value != nil && len(c.Path) == len(path) && slices.Equal(c.Path[:len(prefix)], prefix)
			})
		}
		effort := before.Tiers.Of(tier).Effort
		isDefault := effort != "" && before.Origin(path...).Layer == config.FromDefault
		if isDefault && writes(path[:2]) && !writes(path) {
			kept = append(kept, config.Change{Path: path, Value: string(effort)})
		}
	}
	return kept
}
