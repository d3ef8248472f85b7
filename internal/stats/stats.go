// Package stats says how well routing has worked over past runs.
//
// Start with [Of].
package stats

import (
	"cmp"
	"slices"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/report"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Stats is the document that dsr stats --json writes. A task counts towards the
// tier, model and mode that it began on, with its escalations and its children.
type Stats struct {
	Version int     `json:"version"`
	Runs    int     `json:"runs"`
	Total   Group   `json:"total"`
	ByTier  []Group `json:"byTier"`
	ByModel []Group `json:"byModel"`
	ByMode  []Group `json:"byMode"`
	// Corrected counts a call towards the model that made it.
	Corrected report.Corrected `json:"corrected"`
	// AllHard is nil when the hard tier's price is unknown.
	AllHard     *Estimate `json:"allHardEstimate"`
	Suggestions []string  `json:"suggestions"`
}

// Group holds the figures of some tasks. A figure with nothing to go on is nil.
type Group struct {
	Name        string `json:"name"`
	Tasks       int    `json:"tasks"`
	Verified    int    `json:"verified"`
	Escalations int    `json:"escalations"`
	// FirstTryPassRate leaves out tasks that something other than the model stopped.
	FirstTryPassRate *float64           `json:"firstTryPassRate"`
	CacheHitRate     *float64           `json:"cacheHitRate"`
	MeanSeconds      float64            `json:"meanSeconds"`
	Usage            orchestrator.Usage `json:"usage"`
	// CostPerVerifiedUSD spreads the cost of all tasks with a check, failed ones
	// too, over those that passed it.
	CostPerVerifiedUSD *float64 `json:"costPerVerifiedUSD"`
}

// Estimate prices the tokens of each task's last attempt as if the hard tier
// had served them. Whether that tier would have used more is not known.
type Estimate struct {
	Route   tiers.Route `json:"route"`
	CostUSD float64     `json:"costUSD"`
	// SavedUSD is that less what was spent. It is nil when some price is unknown.
	SavedUSD *float64 `json:"savedUSD"`
}

// Hard is the hard tier's route, with its price if that is known.
type Hard struct {
	Route tiers.Route
	Price *catalog.Price
}

// HardOf returns the hard tier as the settings now have it.
func HardOf(cfg *config.Loaded, stateDir string) Hard {
	models, _ := catalog.Models(cfg.Models).WithRefreshed(stateDir) // The built-in rows serve without.
	route := cfg.Table().Rung(tiers.Hard, tiers.Route{}).Routes[0]
	return Hard{route, models.Lookup(route.Provider, cfg.Providers[route.Provider].Endpoint().Type, route.Model).Price}
}

// sum is a group while it is being added up.
type sum struct{ all, checked report.Tally }

func (s *sum) add(c report.Cohort) {
	if s.all.Add(c.Tally); c.HasCheck {
		s.checked.Add(c.Tally)
	}
}

type sums map[string]sum

func (s sums) add(name string, c report.Cohort) {
	group := s[name]
	group.add(c)
	s[name] = group
}

// Of returns the statistics of some runs.
func Of(runs []report.Summary, hard Hard) Stats {
	var total sum
	byTier, byModel, byMode := sums{}, sums{}, sums{}
	corrected := report.Corrected{}
	for _, run := range runs {
		corrected.Add(run.Corrected)
		for _, c := range run.Cohorts {
			total.add(c)
			byTier.add(string(c.Tier), c)
			byModel.add(c.Model, c)
			byMode.add(c.Mode, c)
		}
	}
	stats := Stats{
		Version: 1, Runs: len(runs), Total: total.group("all"), Suggestions: suggest(runs),
		ByTier: byTier.groups(), ByModel: byModel.groups(), ByMode: byMode.groups(), Corrected: corrected,
	}
	slices.SortStableFunc(stats.ByTier, func(a, b Group) int {
		return slices.Index(tiers.All, tiers.Tier(a.Name)) - slices.Index(tiers.All, tiers.Tier(b.Name))
	})
	if last := total.all.LastUsage; hard.Price != nil && total.all.Tasks > 0 {
		price := *hard.Price
		price.Long = nil // That is for one long request, and these are the tokens of many.
		cost := price.Cost(catalog.Tokens{Input: last.InputTokens, Cached: last.CachedTokens, Output: last.OutputTokens})
		stats.AllHard = &Estimate{Route: hard.Route, CostUSD: cost}
		if spent := total.all.Usage; !spent.Unpriced {
			stats.AllHard.SavedUSD = new(cost - spent.CostUSD)
		}
	}
	return stats
}

func (s sums) groups() []Group {
	groups := make([]Group, 0, len(s))
	for name, group := range s {
		groups = append(groups, group.group(name))
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(b.Tasks-a.Tasks, cmp.Compare(a.Name, b.Name)) })
	return groups
}

func (s sum) group(name string) Group {
	all := s.all
	group := Group{
		Name: name, Tasks: all.Tasks, Verified: all.Verified, Escalations: all.Escalated, Usage: all.Usage,
		FirstTryPassRate: ratio(float64(all.FirstTry), all.Judged),
		CacheHitRate:     ratio(float64(all.Usage.CachedTokens), all.Usage.InputTokens),
		MeanSeconds:      all.Seconds / float64(max(all.Tasks, 1)),
	}
	if !s.checked.Usage.Unpriced {
		group.CostPerVerifiedUSD = ratio(s.checked.Usage.CostUSD, all.Verified)
	}
	return group
}

func ratio(part float64, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(part / float64(whole))
}
