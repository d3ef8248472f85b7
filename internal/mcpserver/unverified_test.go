package mcpserver

import (
	"strings"
	"testing"

	"dsr/internal/report"
	"dsr/orchestrator"
)

func TestACallerIsToldWhyWorkIsUnverified(t *testing.T) {
	task := &report.Task{ID: "a", Files: []string{"a.go"}, Unverified: "there is no check"}
	task.Status = orchestrator.Passed
	result := &report.Result{Tasks: []*report.Task{task}}
	for _, text := range []string{answers(result), summary(result, true)} {
		if !strings.Contains(text, "unverified: there is no check") {
			t.Errorf("the reply does not say why:\n%s", text)
		}
	}
}
