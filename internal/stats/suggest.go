package stats

import (
	"fmt"
	"math"

	"dsr/internal/report"
	"dsr/orchestrator"
	"dsr/tiers"
)

// A suggestion needs this many checked tasks, from this many runs, and a pass
// rate whose whole 95% interval lies past one of these bounds.
const (
	minTasks = 20
	minRuns  = 3
	tooOften = 0.85
	tooRare  = 0.5
)

// rule gives advice on the checked tasks that began in one way.
type rule struct {
	start orchestrator.Start
	tier  tiers.Tier
	// rarely is for tasks that seldom pass on that tier, and always for those
	// that nearly always do.
	rarely, always string
}

var rules = []rule{
	{orchestrator.Scored, tiers.Easy, "Lower easyThreshold, so that fewer begin there.", ""},
	{
		orchestrator.Scored, tiers.Medium, "Lower hardThreshold, so that more begin on hard.",
		"Try start: cheapest, or raise easyThreshold: a failed check still escalates.",
	},
	{orchestrator.Scored, tiers.Hard, "", "Try start: cheapest, or raise hardThreshold: a failed check still escalates."},
	{orchestrator.Cheapest, tiers.Easy, "Try start: scored, which skips the attempts that are likely to fail.", ""},
}

func suggest(runs []report.Summary) []string {
	suggestions := []string{}
	for _, rule := range rules {
		tally, runCount := rule.evidence(runs)
		if tally.Judged < minTasks || runCount < minRuns {
			continue
		}
		advice := ""
		if low, high := wilson(tally.FirstTier, tally.Judged); high < tooRare {
			advice = rule.rarely
		} else if low > tooOften {
			advice = rule.always
		}
		if advice != "" {
			suggestions = append(suggestions,
				fmt.Sprintf("%d of %d checked tasks that began on %s (start: %s) passed there, over %d runs. %s",
					tally.FirstTier, tally.Judged, rule.tier, rule.start, runCount, advice))
		}
	}
	return suggestions
}

func (r rule) evidence(runs []report.Summary) (tally report.Tally, runCount int) {
	for _, run := range runs {
		before := tally.Judged
		for _, c := range run.Cohorts {
			if c.HasCheck && c.Start == r.start && c.Tier == r.tier {
				tally.Add(c.Tally)
			}
		}
		if tally.Judged > before {
			runCount++
		}
	}
	return tally, runCount
}

// wilson returns the 95% score interval of a rate.
func wilson(hits, tries int) (low, high float64) {
	const z = 1.96
	n := float64(tries)
	p := float64(hits) / n
	middle, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return (middle - spread) / (1 + z*z/n), (middle + spread) / (1 + z*z/n)
}
