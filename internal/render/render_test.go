package render

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/report"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
)

// harmful matches control codes, and what a CI runner would obey.
var harmful = regexp.MustCompile(`(?mi)[\x00-\x08\x0b-\x1f\x7f]|##\[|^\s*::(error|add-mask|stop-commands)[ :]`)

func resultOf(s *reporttest.Story) *report.Result {
	run := report.New()
	s.Tell(run.Apply)
	return run.Result()
}

func mixed() *report.Result { return resultOf(reporttest.Mixed()) }

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestTable(t *testing.T) {
	want(
		t,
		"table",
		Screen{}.TaskTable(mixed()),
		`TASK  STATUS   TIER         MODEL                TRIES  FILES  TIME     COST  NOTE
auth  passed   easy → hard  hard-model (high)        2      0  9.0s  $0.5000  verified
迁移  failed   medium       medium-model (high)      1      0  5.0s  $0.2500  make test failed
docs  skipped  -            -                        -      -     -        -  needs 迁移
more  skipped  -            -                        -      -     -        -  needs 迁移

1 passed, 1 failed, 2 skipped in 19.0s; $0.7500, 300 tokens in (120 cached), 30 out
`,
	)
	want(
		t,
		"failures",
		Screen{}.Failures(mixed()),
		`dsr: task 迁移 failed: make test failed
  | FAIL
hint: tell its agent how to go on: dsr resume r --task 迁移 --message "..."
dsr: tasks docs, more skipped: needs 迁移
`,
	)
	rows, _, _ := strings.Cut(Screen{Color: true, Width: 40}.TaskTable(mixed()), "\n\n")
	for row := range strings.Lines(rows) {
		if ansi.StringWidth(row) > 40 {
			t.Errorf("too wide: %q", row)
		}
	}
}

func TestAHintQuotesATasksID(t *testing.T) {
	const id = "a b;$(c)"
	story := reporttest.Begin("r", id, "other").Try(id, orchestrator.Begin, "easy").
		Fail(id, orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "make test failed"})
	if got := (Screen{}).Failures(resultOf(story)); !strings.Contains(got, "--task 'a b;$(c)' --message") {
		t.Error(got)
	}
}

func TestANarrowTableCutsNoFigure(t *testing.T) {
	run := report.New()
	reporttest.Passing("r", 3).Tell(run.Apply)
	for width := 50; width < 100; width++ {
		table := Screen{Width: width}.TaskTable(run.Final())
		if strings.Count(table, "$0.2500  verified\n") != 3 {
			t.Fatalf("in %d columns:\n%s", width, table)
		}
	}
}

func TestTableSaysWhyThereIsNoBranch(t *testing.T) {
	story := reporttest.Passing("r", 2)
	story.Events[len(story.Events)-1].Text = "there is no branch: entangled"
	table := Screen{}.TaskTable(resultOf(story))
	if !strings.HasSuffix(table, "\nthere is no branch: entangled\n") {
		t.Error(table)
	}
}

func TestModelTextIsHarmlessInEveryTextView(t *testing.T) {
	story := reporttest.Nasty("r")
	result := resultOf(story)
	var transcripts report.Transcripts
	story.Tell(transcripts.Apply)
	var document bytes.Buffer
	if err := WriteJSON(&document, result); err != nil {
		t.Fatal(err)
	}
	var s Screen
	for name, view := range map[string]string{
		"table": s.TaskTable(result), "failures": s.Failures(result), "page": s.Run(result), "markdown": Markdown(result),
		"transcript": s.Transcript(transcripts.Of("a")), "patch": s.Patch(reporttest.Hostile), "json": document.String(),
	} {
		if found := harmful.FindString(view); found != "" || !strings.Contains(view, "onerror") {
			t.Errorf("%s holds %q:\n%s", name, found, view)
		}
	}
	var read report.Result
	if err := json.Unmarshal(document.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	want(t, "answer in JSON", read.Tasks[0].Answer, reporttest.Hostile)
	if markup := regexp.MustCompile(`<|[^\\]\[|http:/`).FindString(Markdown(result)); markup != "" {
		t.Errorf("markup %q in %s", markup, Markdown(result))
	}
	annotations := Annotations(result)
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

func junitOf(t *testing.T, result *report.Result) junitSuite {
	t.Helper()
	var out bytes.Buffer
	var read junitRoot
	if err := WriteJUnit(&out, result); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	return read.Suite
}

func TestJUnit(t *testing.T) {
	suite := junitOf(t, mixed())
	want(t, "totals", suite.junitTotals, junitTotals{"dsr", 4, 1, 0, "19.000"})
	want(t, "skipped", suite.Skipped, 2)
	want(t, "failure", *suite.Cases[1].Failure, junitNote{"make test failed", "check", "make test failed\nFAIL"})
	if text := junitOf(t, resultOf(reporttest.Nasty("r"))).Cases[0].Failure.Text; !strings.Contains(
		text,
		"</script><b>bold</b> ]]>",
	) {
		t.Errorf("lost text: %q", text)
	}
}

func TestCancelledRunIsNotGreenInCI(t *testing.T) {
	result := resultOf(reporttest.Begin("r", "a").Finish(orchestrator.Cancelled, 143))
	want(t, "errors", junitOf(t, result).Errors, 1)
	want(t, "annotations", Annotations(result), "::error title=dsr::the run was cancelled: 1 cancelled\n")
}

func TestGitHubLimitsKeepTheFailures(t *testing.T) {
	story := reporttest.Passing("r", 5000)
	for i := 4981; i <= 5000; i++ {
		story.Fail(fmt.Sprint("task-", i), orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "make test failed"})
	}
	result := resultOf(story.Finish(orchestrator.Failed, 1))
	summary, annotations := Markdown(result), Annotations(result)
	if len(summary) > 1<<20 || !strings.Contains(summary, "| task-5000 | failed") ||
		!strings.Contains(summary, "more tasks left out") {
		t.Errorf("a summary of %d bytes: %.500s", len(summary), summary)
	}
	if strings.Count(annotations, "\n") != 10 || !strings.HasSuffix(annotations, "11 more tasks failed\n") {
		t.Error(annotations)
	}
}

// Jenkins validates a report against junit-10.xsd, which allows the root only these attributes.
func TestJUnitRootFitsJenkinsSchema(t *testing.T) {
	var out bytes.Buffer
	if err := WriteJUnit(&out, mixed()); err != nil {
		t.Fatal(err)
	}
	var root struct {
		Attributes []xml.Attr `xml:",any,attr"`
	}
	if err := xml.Unmarshal(out.Bytes(), &root); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, attribute := range root.Attributes {
		names = append(names, attribute.Name.Local)
	}
	want(t, "attributes", strings.Join(names, " "), "name tests failures errors time")
}

func BenchmarkReports(b *testing.B) {
	for _, tasks := range []int{1000, 10000} {
		story := reporttest.Passing("r", tasks)
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			for b.Loop() {
				result := resultOf(story)
				_, _ = Screen{}.TaskTable(result), Markdown(result)
				_, _ = WriteJSON(io.Discard, result), WriteJUnit(io.Discard, result)
			}
		})
	}
}
