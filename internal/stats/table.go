package stats

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/render"
	"dsr/tiers"
)

// Table returns the statistics for a person to read.
func (st Stats) Table(s render.Screen) string {
	var rows [][]string
	for _, section := range []struct {
		name   string
		groups []Group
	}{{"TIER", st.ByTier}, {"MODEL", st.ByModel}, {"MODE", st.ByMode}} {
		header := []string{section.name, "TASKS", "FIRST TRY", "ESCALATED", "CACHED", "TIME", "COST", "/VERIFIED"}
		for i := range header {
			header[i] = s.Paint(render.Faint, header[i])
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
	fmt.Fprintf(&out, "%s in %s: %s\n", render.Count(st.Total.Tasks, "task"), render.Count(st.Runs, "run"),
		render.Spend(st.Total.Usage))
	if hard := st.AllHard; hard != nil {
		fmt.Fprintf(&out, "Estimate for sending everything to the hard tier: %s\n%s\n", render.Dollars(hard.CostUSD),
			s.Paint(render.Faint,
				fmt.Sprintf("  It prices each task's last attempt as %s, and leaves out any extra thinking.", hard.Route)))
		out.WriteString(hard.saving() + "\n")
	} else {
		out.WriteString("No estimate for sending everything to the hard tier: its price is unknown.\n")
	}
	out.WriteString(st.correctedLines())
	for _, suggestion := range st.Suggestions {
		fmt.Fprintf(&out, "%s %s\n", s.Paint(render.Yellow, "Suggestion:"), suggestion)
	}
	return out.String()
}

func (e Estimate) saving() string {
	switch {
	case e.SavedUSD == nil:
		return "What routing saved is unknown, as some model's price is."
	case *e.SavedUSD < 0:
		return fmt.Sprintf("Routing cost about %s more than that.", render.Dollars(-*e.SavedUSD))
	}
	return fmt.Sprintf("Routing saved about %s.", render.Dollars(*e.SavedUSD))
}

// correctedLines says, for each model, how many of its tool calls needed correcting, and why.
func (st Stats) correctedLines() (lines string) {
	for _, model := range slices.Sorted(maps.Keys(st.Corrected)) {
		slips := st.Corrected[model]
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(slips.ByKind)) {
			kinds = append(kinds, fmt.Sprint(kind, " ", slips.ByKind[kind]))
		}
		lines += fmt.Sprintf("Corrected %s of %s: %s\n",
			render.Count(slips.Calls, "tool call"), render.Line(model, 48), render.Line(strings.Join(kinds, ", "), 80))
	}
	return lines
}

func (g Group) row(s render.Screen) []string {
	const barWidth = 10
	firstTry, perVerified := "-", "-"
	if rate := g.FirstTryPassRate; rate != nil {
		firstTry = fmt.Sprintf("%s %4s", s.Bar(render.Green, *rate, barWidth), percent(rate))
	}
	if g.CostPerVerifiedUSD != nil {
		perVerified = render.Dollars(*g.CostPerVerifiedUSD)
	}
	return []string{
		render.Line(g.Name, 48), fmt.Sprint(g.Tasks), firstTry, fmt.Sprint(g.Escalations),
		percent(g.CacheHitRate), render.Duration(g.MeanSeconds), render.Cost(g.Usage), perVerified,
	}
}

func percent(rate *float64) string {
	if rate == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100**rate)
}
