package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dsr/internal/journal"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Review has a reviewer decide on work that a check alone can't vouch for.
type Review struct {
	Files   Files
	Journal *journal.Writer
}

// Judge implements [Gate].
func (r Review) Judge(ctx context.Context, work *Work) error {
	if work.Idle() && !work.ExpectsChange {
		return nil
	}
	concern := concernAbout(work)
	switch {
	case work.Task.Review == orchestrator.ReviewNever:
		return r.withoutReview(work)
	case concern == "" && work.Task.Review != orchestrator.ReviewAlways:
		return nil
	}
	submission, err := r.submission(ctx, work, concern)
	if err != nil {
		return err
	}
	r.Journal.Notify(work.Task.ID, "its work goes to a reviewer: %s", cmp.Or(concern, "review is set to always"))
	review, err := work.Round.Review(ctx, submission)
	if err != nil {
		return err
	}
	work.Findings.Review = &review
	if !review.Approved {
		return orchestrator.Failf(orchestrator.CauseReview, "the reviewer did not approve it: %s", review.Reasons)
	}
	return nil
}

// concernAbout says why work needs a review whatever its check said, or returns "".
func concernAbout(work *Work) string {
	switch {
	case work.altered != "":
		return work.altered
	case work.Vetoed:
		return "an earlier version of it was refused"
	case work.flaked:
		return "the check failed once on this work, and then passed"
	case work.Findings.Evidence == orchestrator.EvidenceFixed:
		return ""
	case work.Unfinished != nil:
		return "the author stopped before it had finished"
	case work.Lowered:
		return "the author is a weaker model than the task seems to call for"
	}
	return ""
}

func (r Review) withoutReview(work *Work) error {
	if work.Unfinished != nil && (work.Findings.Evidence != orchestrator.EvidenceFixed || work.altered != "") {
		return work.Unfinished
	}
	if work.altered != "" {
		work.Findings.Unverified = work.altered + ", and review is set to never"
		r.Journal.Warn(work.Task.ID, "%s", work.Findings.Unverified)
	}
	return nil
}

func (r Review) submission(ctx context.Context, work *Work, concern string) (s Submission, err error) {
	change := work.Change
	s = Submission{From: change.From, Files: work.files(), Output: work.output, Concern: concern}
	command := text.Clip(work.Task.Verify, 4<<10)
	switch work.Findings.Evidence {
	case orchestrator.EvidenceFixed:
		s.Check = fmt.Sprintf("`%s` passes, and fails without the change", command)
	case orchestrator.EvidencePassing:
		s.Check = fmt.Sprintf("`%s` passes, but was not seen to fail without the change", command)
	default:
		s.Check = "no check has passed on it: " + withoutAdvice(work.Findings.Unverified)
	}
	if work.originalOutput != "" {
		s.Check += ". The output below is that with the originals"
		s.Output = work.originalOutput
	}
	if work.Findings.Unchanged {
		s.Concern = cmp.Or(concern, "no file changed")
	}
	if len(s.Files) > 0 && change.Work != "" {
		s.Diff, err = r.Files.Diff(ctx, change.From, change.Work, s.Files...)
	}
	return s, err
}

// withoutAdvice cuts from a reason the part that tells the user what to do next.
func withoutAdvice(reason string) string {
	fact, _, _ := strings.Cut(reason, "; ")
	return fact
}
