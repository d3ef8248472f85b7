package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"

	"dsr/internal/journal"
	"dsr/internal/ladder"
	"dsr/internal/report"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

// bothViews saves a run, and returns its address on the page and in a report, each up to "/tasks".
func bothViews(t *testing.T, story *reporttest.Story) []string {
	s := serve(t, "")
	run := story.Save(t, s.StateDir)
	result, err := report.Load(run)
	must(t, err)
	return []string{s.URL() + "#/runs/" + run.ID, reportOf(t, result, run) + "#"}
}

func (b tab) seeRows(want string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll('.row')].map((row) => row.dataset.task).join(' ') === '` + want + `'`)
}

func markupStaysText(t *testing.T, browser *rod.Browser) {
	for _, url := range bothViews(t, reporttest.Nasty("nasty")) {
		b := openTab(t, browser, url)
		for view, selector := range map[string]string{"overview": ".body section", "transcript": ".said"} {
			b.click("[data-tab=" + view + "]")
			b.see(selector, `<img src=x onerror="document.title='pwned'"></script><b>bold</b>`)
			if b.MustHas(`#app img, .panel a:not([href^="#/"])`) || b.MustInfo().Title == "pwned" {
				t.Errorf("markup was obeyed in the %s of %s", view, url)
			}
		}
	}
}

func longRunByKeyboard(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	reporttest.Passing("long", 1000).Save(t, s.StateDir)
	b := openTab(t, browser, s.URL()+"#/runs/long")
	b.see(".run-head", "1000")
	b.MustElement("[type=search]").MustInput("task-99")
	b.press(input.Tab, input.Tab, input.Tab, input.ArrowDown, input.Enter)
	b.see(".panel h2", "task-990")
	b.press(input.ArrowDown, input.ArrowRight)
	b.see(".panel h2", "task-991")
	b.see(".row:focus-visible", "task-991")
	b.see(".tabs [aria-current]", "Transcript")
	b.press(input.Escape)
	b.until(`!document.querySelector('.panel')`)

	b.resize(390, 800)
	b.press(input.Enter)
	b.see(".panel :focus-visible", "Overview")
	b.press(input.ArrowDown)
	b.see(".panel h2", "task-992")
	for range 12 {
		b.press(input.Tab)
		if b.MustHas(".page :focus") {
			t.Fatal("Tab went behind the panel")
		}
	}
	b.press(input.Escape)
	b.see(".row:focus", "task-992")
}

// night is a run with one task of each kind that a user would look for.
func night() *reporttest.Story {
	output := strings.Repeat("\x1b[32mok\x1b[0m a test that passes\n", 400)
	failure := orchestrator.Failure{
		Cause: orchestrator.CauseCheck, Message: "make test failed", Output: output + "--- FAIL: TestLogin\n" + output,
	}
	s := reporttest.Begin("night", "plain", "climber", "broken", "after", "unchecked", "killed")
	s.Events[0].Plan.Tasks[0].Prompt = strings.Repeat("A line of a long prompt.\n", 60) + "Mind the zebra."
	s.Events[0].Plan.Tasks[3].Needs = []string{"broken"}
	write := orchestrator.Call{ID: "1", Name: "write", Arguments: `{"path": "half.go"}`}
	s.Try("plain", orchestrator.Begin, tiers.Easy).Try("plain/1", "", tiers.Easy).Reply("plain/1", "", write)
	s.Pass("plain/1").Pass("plain")
	s.Try("climber", orchestrator.Begin, tiers.Easy).Reply("climber", "")
	s.Outcome("climber", orchestrator.Outcome{Failure: &failure})
	s.Try("climber", orchestrator.Escalate, tiers.Hard).Reply("climber", "").Pass("climber")
	s.Try("broken", orchestrator.Begin, tiers.Medium).Fail("broken", failure)
	s.Done("after", orchestrator.Skipped, orchestrator.Failf(orchestrator.CauseNeeds, "it needs broken"))
	s.Try("unchecked", orchestrator.Begin, tiers.Easy).Outcome("unchecked", orchestrator.Outcome{})
	s.Done("unchecked", orchestrator.Passed, nil)
	return s.Try("killed", orchestrator.Begin, tiers.Easy).Reply("killed", "", write)
}

func everyViewHasAnAddress(t *testing.T, browser *rod.Browser) {
	for _, url := range bothViews(t, night()) {
		b := openTab(t, browser, url+"/tasks/plain/1/diff")
		b.see(".body", "half.go")
		b.click(".body .notice a")
		b.see(".body", "No changes.")
		b.until(`location.href === '` + url + `/tasks/plain/diff'`)
		b.MustEval(`() => history.back()`)
		b.see(".panel h2", "plain/1")

		b.click("[data-task=killed]")
		b.see(".body", "stopped before its latest changes were recorded")
		b.choose("sort", "cost")
		b.seeRows("climber plain plain/1 killed broken after unchecked")
		b.choose("show", "escalated")
		b.MustReload()
		b.seeRows("climber")
		b.see(".body", "half.go")
		b.choose("show", "unverified")
		b.seeRows("unchecked")

		b.MustNavigate(url + "/tasks/plain?q=the+zebra")
		b.seeRows("plain")
		b.click(".long summary")
		b.see(".long[open] .prompt", "Mind the zebra.")
	}
}

// leastContrast is a function that returns the lowest contrast of any badge.
const leastContrast = `() => {
	const pen = document.createElement('canvas').getContext('2d');
	const light = (colour) => {
		pen.fillStyle = colour;
		pen.fillRect(0, 0, 1, 1);
		const linear = (c) => (c <= 10 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	return Math.min(...[...document.querySelectorAll('.badge')].map((badge) => {
		const style = getComputedStyle(badge);
		const ratio = light(style.color) / light(style.backgroundColor);
		return Math.max(ratio, 1 / ratio);
	}));
}`

func failureCanBeRead(t *testing.T, browser *rod.Browser) {
	b := openTab(t, browser, bothViews(t, night())[0]+"/tasks/broken")
	b.see(".body pre", "--- FAIL: TestLogin")
	if strings.Contains(b.texts(".body"), "[32m") {
		t.Error("colour codes are shown")
	}
	b.Mouse.MustMoveTo(1000, 400)
	must(t, b.Mouse.Scroll(0, 20000, 1))
	b.until(`document.querySelector('.attempts').getBoundingClientRect().bottom < innerHeight`)
	for range 2 {
		contrast := b.MustEval(leastContrast).Num()
		if contrast < 4.5 {
			t.Errorf("a badge has a contrast of %.1f", contrast)
		}
		b.click("#theme")
	}
	b.click(`.findings a[href$="/after"]`)
	b.see(".panel h2", "after")
}

func openRunFollowsAResume(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	story := reporttest.Mixed()
	story.Save(t, s.StateDir)
	b := openTab(t, browser, s.URL()+"#/runs/r")
	b.see(".run-head .badge", "failed")

	// The news comes while a row is pressed.
	b.MustElement("[data-task=迁移] b").MustHover()
	b.Mouse.MustDown("left")
	story.Add(orchestrator.Event{Kind: orchestrator.KindResumed})
	story.Try("迁移", orchestrator.Begin, tiers.Hard).Pass("迁移").Finish(orchestrator.Passed, 0).Save(t, s.StateDir)
	b.until(`new Set(performance.getEntriesByType('resource').map((r) => r.name)).size > 2`)
	b.Mouse.MustUp("left")
	b.see(".panel h2", "迁移")
	b.see(".run-head .badge", "passed")
}

func findingsAreShown(t *testing.T, browser *rod.Browser) {
	s := reporttest.Begin("gated", "fix", "idle", "junk", "bare")
	veto := orchestrator.Failf(orchestrator.CauseReview, "the reviewer did not approve it")
	for id, outcome := range map[string]orchestrator.Outcome{
		"fix": {Verified: true, Findings: orchestrator.Findings{
			Evidence: orchestrator.EvidenceFixed, Review: &orchestrator.Review{Approved: true, Reasons: "It does it."},
		}},
		"idle": {Findings: orchestrator.Findings{Unchanged: true}},
		"junk": {Failure: veto, Findings: orchestrator.Findings{Review: &orchestrator.Review{Reasons: "It is junk."}}},
		"bare": {Findings: orchestrator.Findings{Unverified: "it has no check"}},
	} {
		status := orchestrator.Passed
		if outcome.Failure != nil {
			status = orchestrator.Failed
		}
		s.Try(id, orchestrator.Begin, tiers.Easy).Outcome(id, outcome).Done(id, status, outcome.Failure)
	}
	b := openTab(t, browser, bothViews(t, s.Finish(orchestrator.Failed, 1))[0])
	for id, words := range map[string][]string{
		"fix":  {"The check fails without the change", "approvedIt does it."},
		"idle": {"The agent found nothing to change."},
		"junk": {"vetoedIt is junk."},
		"bare": {"it has no check"},
	} {
		b.click("[data-task=" + id + "]")
		for _, text := range words {
			b.see(".findings", text)
		}
	}
	b.choose("show", "vetoed")
	b.seeRows("junk")
}

func candidatesStandSideBySide(t *testing.T, browser *rod.Browser) {
	s := reporttest.Begin("tries", "a")
	for _, id := range []string{"a/c1", "a/c2"} {
		s.Try(id, orchestrator.Begin, tiers.Easy).Reply(id, "done").Pass(id)
	}
	choice := &orchestrator.Choice{Candidate: "a/c2", By: orchestrator.ByJudge, Reasons: "It is clearer."}
	s.Outcome("a", orchestrator.Outcome{Verified: true, Choice: choice}).Done("a", orchestrator.Passed, nil)
	b := openTab(t, browser, bothViews(t, s.Finish(orchestrator.Passed, 0))[1]+"/tasks/a/candidates")
	b.see(".body .notice", "The judge chose a/c2. It is clearer.")
	b.see(".candidate[data-chosen]", "a/c2")
	b.until(`new Set([...document.querySelectorAll('.candidate')].map((c) => c.offsetTop)).size === 1`)
}

func evaluationIsCharted(t *testing.T, browser *rod.Browser) {
	var tasks []ladder.Task
	for i := range 100 {
		tasks = append(tasks, ladder.Task{ID: fmt.Sprint(i), Tier: tiers.Medium, Outcomes: map[string]ladder.Outcome{
			"small": {Resolved: i%10 < 7, Cost: new(0.1)},
			"large": {Resolved: i%10 < 9, Cost: new(1.0)},
			"free":  {Resolved: i%10 < 2},
		}})
	}
	fold := report.New()
	reporttest.Passing("measured", 2).Tell(fold.Apply)
	result := fold.Final()
	result.Evaluation = report.Evaluate(tasks, ladder.Gates{Catch: 1}, func(name string) tiers.Route {
		return tiers.Route{Provider: "lab", Model: name}
	})
	result.Tasks[0].Trial = &report.Trial{Resolved: new(false)}
	b := openTab(t, browser, reportOf(t, result, journal.Run{}))
	b.see("[data-task=task-1]", "hidden tests fail")
	b.see(".finding", "Proposed: small → large")
	b.see(".evaluation .command", "dsr config set tiers.easy")
	points := b.texts(".point title")
	if points != "large: 90%, $1.00|small: 70%, $0.1000|proposed ladder: 90%, $0.4000" {
		t.Errorf("the points are %s", points)
	}
}

func shardsShareOneClock(t *testing.T, browser *rod.Browser) {
	var files []report.File
	for i, id := range []string{"a", "b"} {
		story := reporttest.Begin("shard-"+id, id)
		story.Events[0].Run.Shard = &orchestrator.Shard{Index: i + 1, Count: 2}
		story.Events[0].Time = story.Events[0].Time.Add(time.Duration(i) * time.Hour)
		fold := report.New()
		story.Try(id, orchestrator.Begin, tiers.Easy).Pass(id).Finish(orchestrator.Passed, 0).Tell(fold.Apply)
		files = append(files, report.File{Name: id, Result: fold.Final()})
	}
	whole, err := report.Combine(files)
	must(t, err)
	b := openTab(t, browser, reportOf(t, whole, journal.Run{})+"#/tasks/b")
	b.see(".tile .value", "6.0s")
	b.see(".commands", "dsr drop shard-b --task b")
	b.until(`new Set([...document.querySelectorAll('.bar:last-child')].map((bar) => bar.offsetLeft)).size === 1`)
}
