package render

import (
	"fmt"
	"strings"

	"dsr/internal/report"
	"dsr/orchestrator"
)

// Unverified returns a line for each reason for which tasks passed without being verified.
// Unless all is set, it leaves out the tasks that only gave an answer.
func Unverified(r *report.Result, all bool) string {
	const most = 5
	var reasons []string
	ids := map[string][]string{}
	for _, task := range r.Tasks {
		onlyAnswered := len(task.Files) == 0 && !task.Unchanged
		if task.Status != orchestrator.Passed || task.Verified || task.Unverified == "" || onlyAnswered && !all {
			continue
		}
		reason := task.Unverified
		if task.Unchanged && len(r.Tasks) > 1 {
			reason = "no change"
		}
		if ids[reason] == nil {
			reasons = append(reasons, reason)
		}
		ids[reason] = append(ids[reason], task.ID)
	}
	var out strings.Builder
	for _, reason := range reasons[:min(len(reasons), most)] {
		var which string
		if len(r.Tasks) > 1 {
			which = someTasks(ids[reason]) + ": "
		}
		fmt.Fprintf(&out, "unverified: %s%s\n", which, Line(reason, 600))
	}
	if len(reasons) > most {
		fmt.Fprintf(&out, "unverified: more tasks, for %d other reasons; dsr show --task gives each\n", len(reasons)-most)
	}
	return out.String()
}

// findings returns what the gates made of a task, in a few words each.
func findings(t *report.Task) (notes []string) {
	switch {
	case t.Unchanged:
		notes = append(notes, "no change")
	case t.Verified && t.Evidence == orchestrator.EvidenceFixed:
		notes = append(notes, "fixed", "verified")
	case t.Verified:
		notes = append(notes, "verified")
	case t.Status == orchestrator.Passed && t.Unverified != "" && len(t.Files) > 0:
		notes = append(notes, "unverified")
	}
	if t.Review != nil && t.Review.Approved {
		notes = append(notes, "reviewed")
	}
	return notes
}

func describeEvidence(t *report.Task) string {
	switch t.Evidence {
	case orchestrator.EvidenceFixed:
		return "passed, and fails without the change"
	case orchestrator.EvidencePassing:
		return "passed"
	}
	return ""
}

func describeReview(review *orchestrator.Review) string {
	switch {
	case review == nil:
		return ""
	case review.Approved:
		return "approved: " + review.Reasons
	}
	return "vetoed: " + review.Reasons
}
