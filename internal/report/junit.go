package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"dsr/internal/text"
	"dsr/orchestrator"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Out     string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each task. A run that did not pass always
// holds a failure or an error, so that no reader takes it for green.
func (r *Result) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05")}
	for _, task := range r.Tasks {
		c := junitCase{Name: text.Plain(task.ID), Class: "dsr", Time: junitTime(task.Span), Out: task.junitOut()}
		switch task.Status {
		case orchestrator.Passed:
		case orchestrator.Failed:
			c.Failure = newJUnitNote(task.Verdict, task.ErrorOutput)
			suite.Failures++
		default:
			c.Skipped = &junitNote{Message: Line(cmp.Or(task.Message(), string(task.Status)), 2*noteWidth)}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	if r.Status != orchestrator.Passed && (r.Error != nil || suite.Failures == 0) {
		suite.Cases = append(suite.Cases, junitCase{Name: "(run)", Class: "dsr", Time: "0.000", Error: newJUnitNote(r.Verdict, "")})
		suite.Errors++
	}
	suite.Name, suite.Tests, suite.Time = "dsr", len(suite.Cases), junitTime(r.Span)
	data, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func junitTime(span Span) string { return fmt.Sprintf("%.3f", span.Seconds) }

func newJUnitNote(verdict Verdict, output string) *junitNote {
	message := cmp.Or(verdict.Message(), string(verdict.Status))
	return &junitNote{Line(message, 2*noteWidth), string(verdict.Cause), strings.TrimSpace(text.Plain(message + "\n" + output))}
}

func (t *Task) junitOut() string {
	if t.Model == "" {
		return text.Plain(t.Answer)
	}
	out := fmt.Sprintf("%s tier, %s; %s\n\n%s", t.Tier, t.Used(), Spend(t.Usage), text.Clip(t.Answer, 4*outputLimit))
	// Jenkins and GitLab attach the file that such a marker names.
	return strings.ReplaceAll(strings.TrimSpace(text.Plain(out)), "[[ATTACHMENT|", "[[ATTACHMENT |")
}
