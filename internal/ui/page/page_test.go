package page

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"dsr/internal/report"
	"dsr/internal/report/reporttest"
)

func TestEveryLabelHasChinese(t *testing.T) {
	chinese := string(join("shared/zh-labels.js"))
	labels := regexp.MustCompile(`\bt\(('[^']+')`).FindAllSubmatch(join("*/*.js"), -1)
	if len(labels) < 100 {
		t.Fatalf("found only %d labels", len(labels))
	}
	for _, match := range labels {
		if !strings.Contains(chinese, string(match[1])+":") {
			t.Errorf("no Chinese for %s", match[1])
		}
	}
}

func TestReportIsOneFileWhoseDataIsNoMarkup(t *testing.T) {
	run := reporttest.Nasty("r").Save(t, t.TempDir())
	result, err := report.Load(run)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := WriteReport(&out, result, run, nil); err != nil {
		t.Fatal(err)
	}
	html := out.String()
	if strings.Contains(html, "<img") || strings.Count(html, "</script>") != 3 || !strings.Contains(html, "Be careful.") {
		t.Error("the data is not all there, or not escaped")
	}
	outside := regexp.MustCompile(`(src|href)="[^d]|url\(|@import|fetch\(|connect-src`).FindString(html)
	if outside != "" {
		t.Errorf("the report reaches out with %s", outside)
	}
}
