package stats

import (
	"fmt"
	"strings"

	"dsr/internal/report"
	"dsr/tiers"
)

// Table returns the statistics for a person to read.
func (st Stats) Table(s report.Screen) string {
	var rows [][]string
	for _, section := range []struct {
		name   string
		groups []Group
	}{{"TIER", st.ByTier}, {"MODEL", st.ByModel}, {"MODE", st.ByMode}} {
		header := []string{section.name, "TASKS", "FIRST TRY", "ESCALATED", "CACHED", "TIME", "COST", "/VERIFIED"}
		for i := range header {
			header[i] = s.Paint(report.Faint, header[i])
		}
		rows = append(rows, header)
		for _, group := range section.groups {
			row := group.row(s)
			if section.name == "TIER" {
				row[0] = s.Tier(tiers.Tier(group.Name))
			}
			rows = append(rows, row)
		}
		rows = append(rows, nil)
	}
	var out strings.Builder
	out.WriteString(strings.Join(s.Columns("lrlrrrrr", rows), "\n") + "\n")
	fmt.Fprintf(&out, "%s in %s: %s\n", report.Count(st.Total.Tasks, "task"), report.Count(st.Runs, "run"), report.Spend(st.Total.Usage))
	if hard := st.AllHard; hard != nil {
		fmt.Fprintf(&out, "Estimate for sending everything to the hard tier: %s\n%s\n", report.Dollars(hard.CostUSD),
			s.Paint(report.Faint, fmt.Sprintf("  It prices each task's last attempt as %s, and leaves out any extra thinking.", hard.Route)))
	} else {
		out.WriteString("No estimate for sending everything to the hard tier: its price is unknown.\n")
	}
	for _, suggestion := range st.Suggestions {
		fmt.Fprintf(&out, "%s %s\n", s.Paint(report.Yellow, "Suggestion:"), suggestion)
	}
	return out.String()
}

func (g Group) row(s report.Screen) []string {
	const barWidth = 10
	firstTry, perVerified := "-", "-"
	if rate := g.FirstTryPassRate; rate != nil {
		firstTry = fmt.Sprintf("%s %4s", s.Bar(report.Green, *rate, barWidth), percent(rate))
	}
	if g.CostPerVerifiedUSD != nil {
		perVerified = report.Dollars(*g.CostPerVerifiedUSD)
	}
	return []string{
		report.Line(g.Name, 48), fmt.Sprint(g.Tasks), firstTry, fmt.Sprint(g.Escalations),
		percent(g.CacheHitRate), report.Duration(g.MeanSeconds), report.Cost(g.Usage), perVerified,
	}
}

func percent(rate *float64) string {
	if rate == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100**rate)
}
