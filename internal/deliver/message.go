package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/text"
	"dsr/orchestrator"
)

// The trailers that tie a commit to what made it.
const (
	RunTrailer  = "Dsr-Run"
	TaskTrailer = "Dsr-Task"
)

const (
	messageWidth = 72
	// How much of each text a message repeats, in bytes.
	maxAnswer  = 4 << 10
	maxRequest = 600
)

// Message returns the message for the next commit of a task.
func (w *Work) Message(id string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	task := w.past.tasks[id]
	return task.description.Message(w.Run.ID, task.Task)
}

// Reissue returns a commit's message for a copy of that commit in another run.
func Reissue(message, run string) string {
	const label = "\n" + RunTrailer + ": "
	start := strings.LastIndex(message, label)
	if start < 0 {
		return message
	}
	_, rest, _ := strings.Cut(message[start+len(label):], "\n")
	return message[:start] + label + run + "\n" + rest
}

// How a message says that its check went.
const (
	checkPasses = "Checked with:"
	checkFails  = "Not verified, as this fails on the run's branch:"
	checkFixed  = "\nThe check fails without this change."
)

// Restate returns a commit's message, saying that its check passes or that it fails on the run's branch.
func Restate(message string, fails bool) string {
	passed, failed := strings.LastIndex(message, "\n\n"+checkPasses), strings.LastIndex(message, "\n\n"+checkFails)
	switch {
	case fails && passed > failed:
		rest := strings.Replace(message[passed:], checkFixed, "", 1)
		return message[:passed] + strings.Replace(rest, checkPasses, checkFails, 1)
	case !fails && failed > passed:
		return message[:failed] + strings.Replace(message[failed:], checkFails, checkPasses, 1)
	}
	return message
}

// A Description is what a task's events say for the message of its next commit.
type Description struct {
	action                        orchestrator.Action
	answer, firstAnswer, followUp string
	verified                      bool
	findings                      orchestrator.Findings
	// delivered says that some of its work has merged.
	delivered bool
}

// Apply takes in an event of the task.
func (d *Description) Apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStep:
		d.action = e.Step.Action
	case orchestrator.KindFollowUp:
		d.followUp, d.answer = requestOf(e), ""
	case orchestrator.KindOutcome:
		d.verified, d.findings = e.Outcome.Verified, e.Outcome.Findings
		// The answer to a repair or a conflict speaks of that, and not of the whole change.
		anew := d.action == orchestrator.Begin || d.action == orchestrator.Escalate || d.action == orchestrator.Choose
		if d.answer == "" || anew {
			d.answer = text.Clip(e.Outcome.Answer, maxAnswer)
		}
		if d.followUp == "" {
			d.firstAnswer = d.answer
		}
	case orchestrator.KindDone:
		d.delivered = d.delivered || e.Status == orchestrator.Passed
	}
}

// whole returns the description for one commit that holds a task's follow-ups too.
func (d Description) whole() Description {
	d.answer, d.followUp = d.firstAnswer, ""
	return d
}

// Message says what changed, in the agent's words; why, in the user's; and how it was checked.
func (d Description) Message(run string, t *orchestrator.Task) string {
	request, label, title := t.Prompt, "Task: ", t.Title
	// The follow-up to a task that failed makes its first commit.
	if d.followUp != "" && d.delivered {
		request, label, title = d.followUp, "Asked next: ", ""
	}
	request = text.Plain(request)
	summary := plainProse(d.answer)
	subject, rest, usable := subjectOf(summary)
	switch {
	case title != "":
		subject = text.Line(title, 2*messageWidth)
	case usable:
		subject, summary = inert(subject), rest
	default:
		subject = inert(shorten(cmp.Or(asSubject(firstSentence(plainProse(request))), t.ID)))
	}
	if !usable && len(strings.Fields(summary)) < 4 {
		summary = "" // such as "Done."
	}
	paragraphs := []string{subject, inert(wrap(summary))}
	if why := excerpt(request); !strings.EqualFold(strings.TrimRight(why, "."), subject) {
		paragraphs = append(paragraphs, inert(wrap(label+why)))
	}
	trailers := fmt.Sprintf("%s: %s\n%s: %s", RunTrailer, run, TaskTrailer, t.ID)
	paragraphs = append(paragraphs, d.checkedWith(t.Verify), d.reviewed(), trailers)
	paragraphs = slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" })
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func (d Description) checkedWith(verify string) string {
	check := strings.TrimSpace(text.Clip(text.Plain(verify), maxRequest))
	if !d.verified || check == "" {
		return d.unverified()
	}
	evidence := ""
	if d.findings.Evidence == orchestrator.EvidenceFixed {
		evidence = checkFixed
	}
	if strings.Contains(check, "\n") {
		return checkPasses + "\n    " + strings.ReplaceAll(check, "\n", "\n    ") + evidence
	}
	return checkPasses + " " + check + evidence
}

func (d Description) unverified() string {
	why := Reason(d.findings.Unverified)
	if why == "" {
		return "Not verified by a check."
	}
	return inert(wrap("Not verified by a check: " + excerpt(why) + "."))
}

// Reason returns why some work is unverified, without the advice that follows for whoever started the run.
func Reason(unverified string) string {
	if advice := strings.LastIndex(unverified, "; "); advice >= 0 {
		return unverified[:advice]
	}
	return unverified
}

func (d Description) reviewed() string {
	review := d.findings.Review
	if review == nil || !review.Approved {
		return ""
	}
	return inert(wrap("Approved by a model: " + excerpt(review.Reasons)))
}

// excerpt returns the start of a request, on one line.
func excerpt(request string) string {
	return text.Line(request[:min(len(request), 4*maxRequest)], maxRequest)
}

// requestOf returns what a follow-up asks. For a review it only points there, since the whole text has logs and diffs.
func requestOf(followUp orchestrator.Event) string {
	if followUp.Feedback == nil {
		return followUp.Text
	}
	var sources []string
	for _, feedback := range followUp.Feedback {
		sources = append(sources, cmp.Or(feedback.URL, "the failed job "+feedback.Job))
	}
	return "Answer the review. See " + text.List(sources)
}
