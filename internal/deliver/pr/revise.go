package pr

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// FollowUp is a message to a task, and the feedback that it passes on.
type FollowUp struct {
	Task, Message string
	Feedback      []orchestrator.Feedback
}

//go:embed revise.md
var revisePrompt string

// Revision is the work that a run's pull requests call for.
type Revision struct {
	// FollowUps holds one for each task that has new comments or failed jobs.
	FollowUps []FollowUp
	// Unfinished names the tasks whose last follow-up was cut short. Their new feedback waits until that has ended.
	Unfinished []string
	// CutShort says that the run has to go on from where it stopped, and can't take the follow-ups alone.
	CutShort bool
}

// Feedback finds what is to be revised. It writes nothing to the forge.
func (c *Client) Feedback(ctx context.Context) (todo Revision, _ Report, err error) {
	if len(c.pulls) == 0 {
		err := fault.Errorf("run %s has no pull request", c.work.Run.ID).WithHint("dsr pr open opens them")
		return todo, c.report(nil), err
	}
	rows, requests, err := c.surveyAll(ctx)
	if err != nil {
		return todo, c.report(rows), err
	}
	byTask := map[string][]request{}
	for i := range rows {
		row := &rows[i]
		row.Action = Unchanged
		if len(requests[i]) == 0 {
			continue
		}
		if err := c.catchUp(ctx, c.pulls[row.Branch], row.Task); err != nil {
			row.Action = Failed
			row.fail(err)
			continue
		}
		for _, r := range requests[i] {
			if r.job != nil {
				err = c.readLog(ctx, &r)
			}
			if err != nil {
				return todo, c.report(rows), err
			}
			task := c.taskFor(row.Task, r)
			if task != "" && !c.history.tasks[task].unfinished() {
				byTask[task] = append(byTask[task], r)
				row.Action = Revised
			}
		}
	}
	for _, task := range c.work.Plan().Tasks {
		if byTask[task.ID] != nil {
			todo.FollowUps = append(todo.FollowUps, newFollowUp(task.ID, byTask[task.ID]))
		}
		if c.history.tasks[task.ID].unfinished() {
			todo.Unfinished = append(todo.Unfinished, task.ID)
		}
	}
	todo.CutShort = todo.Unfinished != nil || c.result.Cause == orchestrator.CauseInterrupted
	return todo, c.report(rows), nil
}

func newFollowUp(task string, requests []request) FollowUp {
	followUp := FollowUp{Task: task}
	var parts []string
	for _, r := range requests {
		parts = append(parts, r.text)
		followUp.Feedback = append(followUp.Feedback, r.Feedback)
	}
	followUp.Message = strings.Replace(revisePrompt, "{{feedback}}", text.Clip(paragraphs(parts...), maxFeedback), 1)
	return followUp
}

// taskFor returns the task that is to answer a request, or "" if it was dropped. In a pull request of the whole run,
// that is the last task that changed the file which the request is on, or that it names, or whose file it names.
// Failing those, it is the last task that changed anything.
func (c *Client) taskFor(owner string, r request) string {
	endsName := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("`'\",:()?", r) }
	words := strings.FieldsFunc(r.text, endsName)
	isNamed := func(name string) bool { return slices.Contains(words, name) || slices.Contains(words, name+".") }
	best, bestRank := "", 0
	for _, result := range c.result.Tasks {
		t := c.history.tasks[result.ID]
		rank := 1
		switch {
		case t.dropped() || owner != "" && t.ID != owner || t.passed.Work == "":
			continue
		case slices.Contains(result.Files, r.path):
			rank = 4
		case r.job == nil && isNamed(t.ID):
			rank = 3
		case slices.ContainsFunc(result.Files, func(file string) bool { return isNamed(file) || isNamed(path.Base(file)) }):
			rank = 2
		}
		if rank >= bestRank {
			best, bestRank = t.ID, rank
		}
	}
	return best
}
