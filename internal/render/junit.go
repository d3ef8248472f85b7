package render

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"dsr/internal/report"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// The elements and attributes are those of Jenkins's junit-10.xsd, which allows
// "skipped" on a suite but not on the root.
type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	Skipped   int         `xml:"skipped,attr"`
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
func WriteJUnit(w io.Writer, r *report.Result) error {
	suite := newJUnitSuite(r)
	data, err := xml.MarshalIndent(junitRoot{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func newJUnitSuite(r *report.Result) junitSuite {
	suite := junitSuite{
		junitTotals: junitTotals{Name: "dsr", Time: junitTime(r.Seconds)},
		Timestamp:   r.Started.UTC().Format("2006-01-02T15:04:05"),
	}
	for _, task := range r.Tasks {
		c := junitCase{Name: text.Plain(task.ID), Class: "dsr", Time: junitTime(task.Seconds), Out: junitOut(task)}
		switch {
		case task.Measured() && !*task.Trial.Resolved:
			c.Failure = &junitNote{Message: gradeOf(task)}
			suite.Failures++
		case task.Measured() || task.Status == orchestrator.Passed:
		case task.Status == orchestrator.Failed:
			c.Failure = newJUnitNote(task.Verdict, task.ErrorOutput)
			suite.Failures++
		default:
			c.Skipped = &junitNote{Message: Line(cmp.Or(task.Message(), string(task.Status)), 2*noteWidth)}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	if r.Status != orchestrator.Passed && (r.Error != nil || suite.Failures == 0) {
		run := junitCase{Name: "(run)", Class: "dsr", Time: junitTime(0), Error: newJUnitNote(r.Verdict, "")}
		suite.Cases = append(suite.Cases, run)
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	return suite
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

func newJUnitNote(verdict report.Verdict, output string) *junitNote {
	message := cmp.Or(verdict.Message(), string(verdict.Status))
	return &junitNote{
		Message: Line(message, 2*noteWidth),
		Type:    string(verdict.Cause),
		Text:    strings.TrimSpace(text.Plain(message + "\n" + output)),
	}
}

func junitOut(t *report.Task) string {
	out := text.Clip(t.Answer, 4*outputLimit)
	if t.Model != "" {
		out = fmt.Sprintf("%s tier, %s; %s\n\n%s", t.Tier, t.Used(), Spend(t.Usage), out)
	}
	// Jenkins and GitLab attach the file that such a marker names.
	return strings.ReplaceAll(strings.TrimSpace(text.Plain(out)), "[[ATTACHMENT|", "[[ATTACHMENT |")
}
