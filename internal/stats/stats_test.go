package stats

import (
	"fmt"
	"strings"
	"testing"

	"dsr/internal/catalog"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

var checkFailed = orchestrator.Outcome{Failure: &orchestrator.Failure{Cause: orchestrator.CauseCheck}}

func summary(s *reporttest.Story) report.Summary {
	run := report.New()
	s.Tell(run.Apply)
	return run.Final().Summary()
}

func TestFigures(t *testing.T) {
	s := reporttest.Begin("r", "first", "repaired", "escalated", "outage", "unstarted")
	s.Try("first", orchestrator.Begin, tiers.Easy).Reply("first", "").Pass("first")
	s.Try("repaired", orchestrator.Begin, tiers.Easy).Reply("repaired", "").Outcome("repaired", checkFailed).
		Step("repaired", orchestrator.Repair).Reply("repaired", "").Pass("repaired")
	s.Try("escalated", orchestrator.Begin, tiers.Easy).Reply("escalated", "").Outcome("escalated", checkFailed).
		Try("escalated", orchestrator.Escalate, tiers.Hard).Reply("escalated", "").Pass("escalated")
	s.Try("outage", orchestrator.Begin, tiers.Easy).Reply("outage", "").Fail("outage",
		orchestrator.Failure{Cause: orchestrator.CauseRoute})
	hard := Hard{reporttest.Route(tiers.Hard), &catalog.Price{Input: 1e4, Cached: 1e3, Output: 1e5}}
	got := Of([]report.Summary{summary(s)}, hard).Table(render.Screen{})
	// The outage is no verdict on the model, and the escalated task's first attempt is no part of the estimate.
	const want = `TIER            TASKS  FIRST TRY        ESCALATED  CACHED  TIME   COST  /VERIFIED
easy                4  ━━━───────  33%          1     40%  6.8s  $1.50    $0.5000

MODEL           TASKS  FIRST TRY        ESCALATED  CACHED  TIME   COST  /VERIFIED
lab/easy-model      4  ━━━───────  33%          1     40%  6.8s  $1.50    $0.5000

MODE            TASKS  FIRST TRY        ESCALATED  CACHED  TIME   COST  /VERIFIED
spec                4  ━━━───────  33%          1     40%  6.8s  $1.50    $0.5000

4 tasks in 1 run: $1.50, 600 tokens in (240 cached), 60 out
Estimate for sending everything to the hard tier: $8.20
`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestUnknownPriceIsNeverZero(t *testing.T) {
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).
		Add(orchestrator.Event{Kind: orchestrator.KindSpent, Task: "a", Usage: &orchestrator.Usage{Unpriced: true}}).Pass("a")
	stats := Of([]report.Summary{summary(s)}, Hard{})
	if table := stats.Table(render.Screen{}); stats.AllHard != nil || stats.Total.CostPerVerifiedUSD != nil ||
		strings.Contains(table, "$") {
		t.Error(table)
	}
}

func TestSuggestionsNeedEvidence(t *testing.T) {
	for _, c := range []struct {
		name                  string
		runs, passed, climbed int
		tier                  tiers.Tier
		change                func(*orchestrator.Task)
		want                  string
	}{
		{"easy fails", 3, 1, 9, tiers.Easy, nil, "Lower easyThreshold"},
		{"medium fails", 3, 1, 9, tiers.Medium, nil, "Lower hardThreshold"},
		{"medium passes", 3, 10, 0, tiers.Medium, nil, "start: cheapest, or raise easyThreshold"},
		{"cheapest fails", 3, 1, 9, tiers.Easy, func(t *orchestrator.Task) { t.Start = orchestrator.Cheapest },
			"Try start: scored"},
		{"too few runs", 2, 0, 50, tiers.Easy, nil, ""},
		{"too few tasks", 6, 0, 3, tiers.Easy, nil, ""},
		{"unclear", 3, 4, 6, tiers.Easy, nil, ""},
		{"unchecked", 3, 10, 0, tiers.Medium, func(t *orchestrator.Task) { t.Verify = "" }, ""},
		{"pinned", 3, 1, 9, tiers.Easy, func(t *orchestrator.Task) { t.Tier = tiers.Easy }, ""},
	} {
		var ids []string
		for i := range c.passed + c.climbed {
			ids = append(ids, fmt.Sprint(i))
		}
		s := reporttest.Begin("r", ids...)
		for i, id := range ids {
			if c.change != nil {
				c.change(&s.Events[0].Plan.Tasks[i])
			}
			if s.Try(id, orchestrator.Begin, c.tier); i < c.climbed {
				s.Outcome(id, checkFailed).Try(id, orchestrator.Escalate, tiers.Hard)
			}
			s.Pass(id)
		}
		var runs []report.Summary
		for range c.runs {
			runs = append(runs, summary(s))
		}
		if got := strings.Join(Of(runs, Hard{}).Suggestions, "\n"); !strings.Contains(got, c.want) ||
			(got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
