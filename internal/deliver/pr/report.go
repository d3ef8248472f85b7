package pr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/render"
)

// Version is the version of the format of a [Report].
const Version = 1

// Report is the document that the pr commands write with --json.
type Report struct {
	Version      int    `json:"version"`
	Run          string `json:"run"`
	PullRequests []Row  `json:"pullRequests"`
}

// Failed reports whether anything that was asked could not be done.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.PullRequests, func(row Row) bool { return row.Error != "" })
}

// Action says what a command did to a pull request.
type Action string

// The actions.
const (
	Opened    Action = "opened"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	Closed    Action = "closed"
	Skipped   Action = "skipped"
	Failed    Action = "failed"
	Revised   Action = "revised" // in the run, with nothing pushed yet
)

// Row is one pull request, or one that could not be opened.
type Row struct {
	// Task is empty for a pull request of the whole run.
	Task   string      `json:"task"`
	Branch string      `json:"branch"`
	Base   string      `json:"base,omitempty"`
	Number int         `json:"number,omitempty"`
	URL    string      `json:"url,omitempty"`
	Title  string      `json:"title,omitempty"`
	State  forge.State `json:"state,omitempty"`
	Draft  bool        `json:"draft,omitempty"`

	Action Action `json:"action,omitempty"`
	// Note says why it was skipped, or what else the user should know.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`

	// CI is how its jobs stand as a whole, and is empty if it has none.
	CI forge.Result `json:"ci,omitempty"`
	// Feedback counts the comments and failed jobs that are new, and Replies those that were answered now.
	Feedback int `json:"feedback"`
	Replies  int `json:"replies"`
}

func (r *Row) setPull(pull forge.Pull) {
	r.Branch, r.Base, r.Title = pull.Branch, pull.Base, pull.Title
	r.Number, r.URL, r.State, r.Draft = pull.Number, pull.URL, pull.State, pull.Draft
}

func (r *Row) fail(err error) { r.Error, r.Hint = err.Error(), fault.Hint(err) }

func (c *Client) report(rows []Row) Report {
	return Report{Version: Version, Run: c.work.Run.ID, PullRequests: append([]Row{}, rows...)}
}

// After returns a report of publishing, with what an earlier report of the same pull requests found.
func (r Report) After(earlier Report) Report {
	found := map[string]Row{}
	for _, row := range earlier.PullRequests {
		found[row.Branch] = row
	}
	for i := range r.PullRequests {
		row := &r.PullRequests[i]
		before := found[row.Branch]
		row.Feedback = before.Feedback
		if row.Error == "" {
			row.Error, row.Hint = before.Error, before.Hint
		}
	}
	return r
}

// Table returns the report for people.
func (r Report) Table(screen render.Screen) string {
	var rows [][]string
	for _, row := range r.PullRequests {
		state := string(row.State)
		if row.Draft && row.State == forge.Open {
			state = "draft"
		}
		notes := []string{string(row.Action), row.Note}
		if row.CI != "" {
			notes = append(notes, "CI "+string(row.CI))
		}
		if row.Feedback > 0 {
			notes = append(notes, render.Count(row.Feedback, "new request"))
		}
		if row.Replies > 0 {
			notes = append(notes, fmt.Sprintf("answered %d", row.Replies))
		}
		notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
		rows = append(rows, []string{
			render.Line(cmp.Or(row.Task, "(all)"), 60), render.Line(cmp.Or(state, "-"), 10),
			render.Line(cmp.Or(row.URL, "-"), 200), render.Line(strings.Join(notes, "; "), 300),
		})
	}
	return screen.Table("llll", []string{"task", "state", "pull request", "note"}, rows)
}
