package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

// harmful matches control codes, and what a CI runner would obey.
var harmful = regexp.MustCompile(`(?mi)[\x00-\x08\x0b-\x1f\x7f]|##\[|^\s*::(error|add-mask|stop-commands)[ :]`)

func mixed() *Result {
	needs := &orchestrator.Failure{Cause: orchestrator.CauseNeeds, Message: "needs 迁移"}
	return resultOf(reporttest.Begin("r", "auth", "迁移", "docs", "more").
		Try("auth", orchestrator.Begin, tiers.Easy).Reply("auth", "").Outcome("auth", orchestrator.Outcome{Failure: &checkFailed}).
		Try("auth", orchestrator.Escalate, tiers.Hard).Reply("auth", "").Pass("auth").
		Try("迁移", orchestrator.Begin, tiers.Medium).Reply("迁移", "").Fail("迁移", checkFailed).
		Done("docs", orchestrator.Skipped, needs).Done("more", orchestrator.Skipped, needs).Finish(orchestrator.Failed, 1))
}

func TestTable(t *testing.T) {
	want(t, "table", mixed().Table(Screen{}), `TASK  STATUS   TIER         MODEL                TRIES  FILES  TIME     COST  NOTE
auth  passed   easy → hard  hard-model (high)        2      0  9.0s  $0.5000  verified
迁移  failed   medium       medium-model (high)      1      0  5.0s  $0.2500  make test failed
docs  skipped  -            -                        -      -     -        -  needs 迁移
more  skipped  -            -                        -      -     -        -  needs 迁移

1 passed, 1 failed, 2 skipped in 19.0s; $0.7500, 300 tokens in (120 cached), 30 out
`)
	want(t, "failures", mixed().Failures(Screen{}), "dsr: task 迁移 failed: make test failed\n  | FAIL\ndsr: tasks docs, more skipped: needs 迁移\n")
	rows, _, _ := strings.Cut(mixed().Table(Screen{Color: true, Width: 40}), "\n\n")
	for row := range strings.Lines(rows) {
		if ansi.StringWidth(row) > 40 {
			t.Errorf("too wide: %q", row)
		}
	}
}

func TestANarrowTableCutsNoFigure(t *testing.T) {
	run := New()
	reporttest.Passing("r", 3).Tell(run.Apply)
	for width := 50; width < 100; width++ {
		if table := run.Final().Table(Screen{Width: width}); strings.Count(table, "$0.2500  verified\n") != 3 {
			t.Fatalf("in %d columns:\n%s", width, table)
		}
	}
}

func TestTableSaysWhyThereIsNoBranch(t *testing.T) {
	story := reporttest.Passing("r", 2)
	story.Events[len(story.Events)-1].Text = "there is no branch: entangled"
	if table := resultOf(story).Table(Screen{}); !strings.HasSuffix(table, "\nthere is no branch: entangled\n") {
		t.Error(table)
	}
}

func TestModelTextIsHarmlessInEveryTextView(t *testing.T) {
	story := reporttest.Nasty("r")
	result := resultOf(story)
	var transcripts Transcripts
	story.Tell(transcripts.Apply)
	var document bytes.Buffer
	if err := WriteJSON(&document, result); err != nil {
		t.Fatal(err)
	}
	var s Screen
	for name, view := range map[string]string{
		"table": result.Table(s), "failures": result.Failures(s), "page": result.Page(s), "markdown": result.Markdown(),
		"transcript": s.Transcript(transcripts.Of("a")), "patch": s.Patch(reporttest.Hostile), "json": document.String(),
	} {
		if found := harmful.FindString(view); found != "" || !strings.Contains(view, "onerror") {
			t.Errorf("%s holds %q:\n%s", name, found, view)
		}
	}
	var read Result
	if err := json.Unmarshal(document.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	want(t, "answer in JSON", read.Tasks[0].Answer, reporttest.Hostile)
	if markup := regexp.MustCompile(`<|[^\\]\[|http:/`).FindString(result.Markdown()); markup != "" {
		t.Errorf("markup %q in %s", markup, result.Markdown())
	}
	annotations := result.Annotations()
	if !strings.HasPrefix(annotations, "::error title=dsr task a::") || strings.Count(annotations, "\n") != 1 ||
		!strings.Contains(annotations, "100%25") || harmful.MatchString(annotations[2:]) {
		t.Errorf("annotations: %q", annotations)
	}
}

func TestDefuseLeavesCodeAlone(t *testing.T) {
	const code = "use std::error::Error;\n  ::std::vector<int> v;\n::1\n#[derive(Debug)]"
	want(t, "code", Defuse(code), code)
}

func FuzzDefuse(f *testing.F) {
	f.Add(reporttest.Hostile)
	f.Add("#\x1b[m#[error]\n\t:\x00:ERROR title=x::y")
	f.Fuzz(func(t *testing.T, s string) {
		for _, out := range []string{Block(s, ""), Line(s, 20)} {
			if harmful.MatchString(out) {
				t.Errorf("%q became %q", s, out)
			}
		}
	})
}

func junitOf(t *testing.T, result *Result) junitSuite {
	t.Helper()
	var out bytes.Buffer
	var read junitSuites
	if err := result.WriteJUnit(&out); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	return read.Suite
}

func TestJUnit(t *testing.T) {
	suite := junitOf(t, mixed())
	want(t, "totals", suite.junitTotals, junitTotals{"dsr", 4, 1, 0, 2, "19.000"})
	want(t, "failure", suite.Cases[1].Failure, &junitNote{"make test failed", "check", "make test failed\nFAIL"})
	if text := junitOf(t, resultOf(reporttest.Nasty("r"))).Cases[0].Failure.Text; !strings.Contains(text, "</script><b>bold</b> ]]>") {
		t.Errorf("lost text: %q", text)
	}
}

func TestCancelledRunIsNotGreenInCI(t *testing.T) {
	result := resultOf(reporttest.Begin("r", "a").Finish(orchestrator.Cancelled, 143))
	want(t, "errors", junitOf(t, result).Errors, 1)
	want(t, "annotations", result.Annotations(), "::error title=dsr::the run was cancelled: 1 cancelled\n")
}

func TestGitHubLimitsKeepTheFailures(t *testing.T) {
	story := reporttest.Passing("r", 5000)
	for i := 4981; i <= 5000; i++ {
		story.Fail(fmt.Sprint("task-", i), checkFailed)
	}
	result := resultOf(story.Finish(orchestrator.Failed, 1))
	summary, annotations := result.Markdown(), result.Annotations()
	if len(summary) > 1<<20 || !strings.Contains(summary, "| task-5000 | failed") || !strings.Contains(summary, "more tasks left out") {
		t.Errorf("a summary of %d bytes: %.500s", len(summary), summary)
	}
	if strings.Count(annotations, "\n") != 10 || !strings.HasSuffix(annotations, "11 more tasks failed\n") {
		t.Error(annotations)
	}
}
