package fleet

import (
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/orchestrator"
)

func TestCandidatesAreRefusedBeforeAnythingIsPushed(t *testing.T) {
	plan := orchestrator.Plan{Tasks: []orchestrator.Task{{ID: "one", Candidates: 1}, {ID: "many", Candidates: 2}}}
	err := new(Submitter).Submit(t.Context(), Submission{Plan: plan})
	if err == nil {
		t.Fatal("the plan was taken")
	}
	if got := fault.Text(err); !strings.Contains(got, `"many" has candidates`) || !strings.Contains(got, "--shard") {
		t.Errorf("got %q", got)
	}
}
