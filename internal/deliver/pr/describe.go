package pr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/deliver"
	"dsr/internal/forge"
	"dsr/internal/render"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// maxQuote is the most bytes of one text that a description or a reply repeats.
const maxQuote = 6 << 10

const issuePattern = `(?:[\w.-]+/[\w./-]+)?#\d+\b`

// issueLink matches a title that opens by naming issues, as in "Fix #12", "Closes #1, #2" or "Fix ABC-3".
var issueLink = sync.OnceValue(func() *regexp.Regexp {
	const verb = `(?:fix|close|resolve)(?:e?[sd])?:? +(?:issue +)?`
	const issue = `(?:` + issuePattern + `|(?-i:` + text.JiraKey + `))`
	return regexp.MustCompile(`(?i)^` + verb + issue + `(?:(?:, *| and )` + issue + `)*`)
})

var issueNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(issuePattern) })

// title returns the title of a proposal. Only the words that open a task's own title may act on the forge,
// since the rest may be those of an item or a model.
func (c *Client) title(p *proposal) string {
	tasks := p.described()
	subject := p.commits[0].Subject()
	own := ""
	if len(tasks) > 0 {
		first := slices.IndexFunc(p.commits, func(commit deliver.Commit) bool { return commit.Task == tasks[0] })
		own = c.history.tasks[tasks[0]].Title
		subject = cmp.Or(own, p.commits[first].Subject())
	}
	link := issueLink().FindString(own)
	title := link + text.Inert(subject[len(link):])
	more := ""
	if len(tasks) > 1 {
		more = ", and " + render.Count(len(tasks)-1, "more task")
	}
	runes := []rune(cmp.Or(title, c.work.Branch()))
	return string(runes[:min(len(runes), forge.MaxTitle-len(more))]) + more
}

// issueLines links the issues that a title names. A forge closes only those that the description says are fixed.
func issueLines(title string) (lines []string) {
	for _, issue := range issueNumber().FindAllString(issueLink().FindString(title), -1) {
		lines = append(lines, "Fixes "+issue+".")
	}
	issue := issueNumber().FindString(title)
	if lines == nil && issue != "" {
		return []string{"See " + issue + "."}
	}
	return lines
}

// description returns dsr's part of a proposal's description.
func (c *Client) description(p *proposal, m marker) string {
	const limit = forge.MaxBody - 10_000 // people may add their own words
	tasks := p.described()
	var links []string
	for _, id := range tasks {
		links = append(links, issueLines(c.history.tasks[id].Title)...)
	}
	parts := []string{m.String(), strings.Join(links[:min(len(links), 200)], " "), c.stackNote(p)}
	if p.task == "" {
		parts = append(parts, c.unchangedNote())
	}
	size := len(strings.Join(parts, ""))
	room := min(max(limit/max(len(tasks), 1)/4, 300), maxQuote)
	for i, id := range tasks {
		section := c.history.tasks[id].describe(room, len(tasks) > 1)
		size += len(section)
		if size > limit {
			parts = append(parts, fmt.Sprintf("The commits describe the other %d tasks.", len(tasks)-i))
			break
		}
		parts = append(parts, section)
	}
	footer := "Made by dsr in run " + code(c.work.Run.ID)
	if p.task == "" {
		footer += ", which cost " + render.Cost(c.result.Usage) + " in all"
	}
	return paragraphs(append(parts, footer+".", markerEnd)...)
}

func (c *Client) stackNote(p *proposal) string {
	var sentences []string
	if p.parent != nil && p.parent.pull.State == forge.Open {
		sentences = append(sentences, "This builds on "+p.parent.pull.URL+", which should be merged first.")
	}
	if len(p.tasks) > 1 && p.task != "" {
		others := slices.DeleteFunc(slices.Clone(p.tasks), func(id string) bool { return id == p.task })
		sentences = append(sentences, "It also holds the commits of "+code(text.List(others))+", which it needs.")
	}
	return strings.Join(sentences, " ")
}

// unchangedNote names the tasks that have no commit because their agents found nothing to change.
func (c *Client) unchangedNote() string {
	ids := c.unchanged()
	if ids == nil {
		return ""
	}
	return "Nothing was found to change for " + code(text.List(ids)) + "."
}

func (c *Client) unchanged() (ids []string) {
	for _, task := range c.result.Tasks {
		if task.Unchanged && task.Commit == "" {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// describe returns a task's section. room is the most bytes for each text in it.
func (t *taskHistory) describe(room int, oneOfMany bool) string {
	heading := ""
	if oneOfMany {
		heading = "### " + code(text.Line(cmp.Or(t.Title, t.ID), 100))
	}
	parts := []string{heading, "**Task**", quote(t.Prompt, room), "**Summary**", quote(t.summary, room)}
	var revisions []string
	for _, r := range t.revisions {
		if r.changed {
			revisions = append(revisions, r.answer)
		}
	}
	if revisions != nil {
		parts = append(parts, "**Revisions**", quote(strings.Join(revisions, "\n\n"), room))
	}
	route := render.ShortRoute(t.result.Model, string(t.result.Effort))
	cost := render.Cost(t.result.Usage) + " on " + code(route)
	if t.result.Reused != "" && t.result.Usage.OutputTokens == 0 {
		cost = "none here; the work is that of run " + code(t.result.Reused)
	}
	facts := fmt.Sprintf("- **Evidence:** %s\n- **Review:** %s\n- **Cost:** %s", t.evidence(), t.review(room), cost)
	return paragraphs(append(parts, facts)...)
}

func (t *taskHistory) evidence() string {
	check := "the project's check"
	if t.Verify != "" {
		check = code(text.Script(t.Verify, 200))
	}
	switch {
	case !t.passed.Verified && t.passed.Unverified != "":
		return "none. No check has verified this change: " + code(text.Line(deliver.Reason(t.passed.Unverified), 300))
	case !t.passed.Verified:
		return "none. No check has verified this change."
	case !t.verified():
		return "none. " + check + " passed where the change was made, but fails on the run's branch."
	case t.passed.Evidence == orchestrator.EvidenceFixed:
		return "fixed. " + check + " fails without the change, and passes with it."
	}
	return "passing. " + check + " passes with the change."
}

func (t *taskHistory) review(room int) string {
	review := t.passed.Review
	if review == nil {
		return "none."
	}
	verdict := "approved by a model: "
	if !review.Approved {
		verdict = "not approved: "
	}
	return verdict + code(text.Line(review.Reasons, min(room, 1000)))
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// quote returns a text from a model or a stranger as a block, in which no link, image or tag is live.
func quote(s string, limit int) string {
	s = text.Inert(ansi.Wrap(text.Plain(text.Clip(strings.TrimSpace(s), limit)), 100, ""))
	fence := fenceFor(s, 3)
	return fence + "text\n" + s + "\n" + fence
}

// code is [quote] within a line.
func code(s string) string {
	s = text.Inert(strings.ReplaceAll(s, "\n", " "))
	fence := fenceFor(s, 1)
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + cmp.Or(s, " ") + fence
}

// fenceFor returns more backticks than s has in a row.
func fenceFor(s string, least int) string {
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
