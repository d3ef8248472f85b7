package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"dsr/tiers"
)

// UpstreamURL is where models.dev publishes its catalogue.
const UpstreamURL = "https://models.dev/api.json"

type upstreamModel struct {
	ToolCall  *bool `json:"tool_call"`
	Reasoning *bool `json:"reasoning"`
	Options   []struct {
		Type   string   `json:"type"`
		Values []string `json:"values"`
	} `json:"reasoning_options"`
	Limit struct {
		Context, Output uint32
	} `json:"limit"`
	Cost struct {
		upstreamCost
		Tiers []struct {
			upstreamCost
			Tier struct{ Size int } `json:"tier"`
		} `json:"tiers"`
	} `json:"cost"`
}

type upstreamCost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// parseUpstream returns the models that can call tools, of the providers that
// dsr knows. A row that it can't read costs that row alone.
func parseUpstream(data []byte) (map[string]Model, error) {
	var providers map[string]struct {
		Models map[string]json.RawMessage `json:"models"`
	}
	if err := json.Unmarshal(data, &providers); err != nil {
		return nil, fmt.Errorf("not a catalogue in the format of models.dev: %w", err)
	}
	models := map[string]Model{}
	for _, d := range dialects {
		if d.Upstream == "" {
			continue
		}
		for id, row := range providers[d.Upstream].Models {
			var m upstreamModel
			if json.Unmarshal(row, &m) == nil && (m.ToolCall == nil || *m.ToolCall) {
				models[d.Type+"/"+id] = Model{m.efforts(), int(m.Limit.Context), int(m.Limit.Output), m.price()}
			}
		}
	}
	if len(models) == 0 {
		return nil, errors.New("the catalogue has no model of a provider that dsr knows")
	}
	return models, nil
}

func (m upstreamModel) efforts() []tiers.Effort {
	if m.Reasoning != nil && !*m.Reasoning {
		return noEfforts
	}
	var levels []tiers.Effort
	canStop := false
	for _, option := range m.Options {
		canStop = canStop || option.Type == "toggle"
		for _, value := range option.Values {
			if e, err := tiers.ParseEffort(value); err == nil {
				levels = append(levels, e)
			}
		}
	}
	if levels == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tiers.Efforts), func(e tiers.Effort) bool {
		return !slices.Contains(levels, e) && (e != tiers.Off || !canStop)
	})
}

// price errs on the high side: no price is unknown rather than free, cached
// input without a price costs what other input does, and several long-context
// tiers become one with the first threshold and the highest prices.
func (m upstreamModel) price() *Price {
	c := m.Cost
	if c.Input <= 0 || c.Output <= 0 || c.CacheRead < 0 || c.CacheWrite < 0 {
		return nil
	}
	p := Price{Input: c.Input, Cached: cmp.Or(c.CacheRead, c.Input), Output: c.Output, CacheWrite: c.CacheWrite}
	for _, t := range c.Tiers {
		long := cmp.Or(p.Long, &LongPrice{Above: t.Tier.Size})
		p.Long = &LongPrice{
			Above:       min(long.Above, t.Tier.Size),
			InputTimes:  max(long.InputTimes, t.Input/c.Input),
			OutputTimes: max(long.OutputTimes, t.Output/c.Output),
		}
	}
	return &p
}
