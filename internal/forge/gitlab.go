package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const gitlabDraft = "Draft: "

type gitlab struct{ *client }

type gitlabUser struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

func (u gitlabUser) user() User { return User{ID: u.ID, Name: u.Username} }

type mergeRequest struct {
	IID           int        `json:"iid"`
	URL           string     `json:"web_url"`
	State         string     `json:"state"`
	Draft         bool       `json:"draft"`
	Title         string     `json:"title"`
	Description   string     `json:"description"`
	Author        gitlabUser `json:"author"`
	Source        string     `json:"source_branch"`
	Target        string     `json:"target_branch"`
	SHA           string     `json:"sha"`
	SourceProject int64      `json:"source_project_id"`
	TargetProject int64      `json:"target_project_id"`
	Created       time.Time  `json:"created_at"`
}

func (m mergeRequest) pull() (Pull, bool) {
	state := State(m.State)
	if state != Merged && state != Closed {
		state = Open // "opened", or "locked" while it is being merged
	}
	return withoutDraftPrefix(Pull{
		Number: m.IID, URL: m.URL, State: state, Draft: m.Draft, Title: m.Title, Body: m.Description,
		Branch: m.Source, Base: m.Target, Head: m.SHA, Author: m.Author.user(), Created: m.Created,
	}), m.SourceProject != m.TargetProject
}

type mergeRequestFields struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Source      string `json:"source_branch,omitempty"`
	Target      string `json:"target_branch,omitempty"`
	StateEvent  string `json:"state_event,omitempty"`
}

func mergeRequestPath(pull Pull) string { return fmt.Sprintf("/merge_requests/%d", pull.Number) }

func (g gitlab) Pulls(ctx context.Context, since time.Time) ([]Pull, error) {
	const all = "/merge_requests?state=all&order_by=created_at&sort=desc"
	return listPulls[mergeRequest](ctx, g.client, "/merge_requests?state=opened", all, since)
}

func (g gitlab) Create(ctx context.Context, pull Pull) (Pull, error) {
	var created mergeRequest
	fields := mergeRequestFields{
		Title: titleWithPrefix(pull, gitlabDraft), Description: pull.Body, Source: pull.Branch, Target: pull.Base,
	}
	err := g.call(ctx, http.MethodPost, "/merge_requests", fields, &created)
	pull, _ = created.pull()
	return pull, err
}

func (g gitlab) Update(ctx context.Context, pull Pull) error {
	fields := mergeRequestFields{Title: titleWithPrefix(pull, gitlabDraft), Description: pull.Body, Target: pull.Base}
	if pull.State == Closed {
		fields.Target, fields.StateEvent = "", "close"
	}
	return g.call(ctx, http.MethodPut, mergeRequestPath(pull), fields, nil)
}

type discussion struct {
	ID    string `json:"id"`
	Lone  bool   `json:"individual_note"`
	Notes []struct {
		ID       int64      `json:"id"`
		Body     string     `json:"body"`
		Author   gitlabUser `json:"author"`
		Created  time.Time  `json:"created_at"`
		System   bool       `json:"system"`
		Internal bool       `json:"internal"`
		Hidden   bool       `json:"confidential"` // what older servers call an internal note
		Resolved bool       `json:"resolved"`
		Position struct {
			Path    string `json:"new_path"`
			Line    int    `json:"new_line"`
			OldLine int    `json:"old_line"`
		} `json:"position"`
	} `json:"notes"`
}

// Comments leaves out internal notes, which a commit or a reply could give away.
func (g gitlab) Comments(ctx context.Context, pull Pull) ([]Comment, error) {
	var comments []Comment
	for d, err := range items[discussion](ctx, g.client, mergeRequestPath(pull)+"/discussions") {
		if err != nil {
			return nil, err
		}
		if d.Lone {
			d.ID = ""
		}
		for _, note := range d.Notes {
			if note.System || note.Internal || note.Hidden {
				continue
			}
			comments = append(comments, Comment{
				ID: fmt.Sprintf("note-%d", note.ID), Thread: d.ID, URL: fmt.Sprintf("%s#note_%d", pull.URL, note.ID),
				Author: note.Author.user(), Body: note.Body, Created: note.Created, Settled: note.Resolved,
				Path: note.Position.Path, Line: cmp.Or(note.Position.Line, note.Position.OldLine),
			})
		}
	}
	return oldestFirst(comments), nil
}

func (g gitlab) Reply(ctx context.Context, pull Pull, thread, body string) error {
	path := mergeRequestPath(pull)
	if thread != "" {
		path += "/discussions/" + url.PathEscape(thread)
	}
	return g.call(ctx, http.MethodPost, path+"/notes", commentBody{body}, nil)
}

func (g gitlab) CanWrite(ctx context.Context, user User) (bool, error) {
	const developer = 30
	var member struct {
		AccessLevel int `json:"access_level"`
	}
	err := g.call(ctx, http.MethodGet, fmt.Sprintf("/members/all/%d", user.ID), nil, &member)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return member.AccessLevel >= developer, err
}

type gitlabJob struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	Status       string `json:"status"`
	URL          string `json:"web_url"`
	Reason       string `json:"failure_reason"`
	AllowFailure bool   `json:"allow_failure"`
}

type pipeline struct {
	ID     int64  `json:"id"`
	SHA    string `json:"sha"`
	Ref    string `json:"ref"`
	URL    string `json:"web_url"`
	Errors string `json:"yaml_errors"`
}

// isOf reports whether the pipeline tests a commit, or a merge whose parents the API does not give.
// A merge request keeps its head pipeline after a push, until that has one of its own.
func (p *pipeline) isOf(commit string) bool {
	isMerge := strings.HasPrefix(p.Ref, "refs/merge-requests/") && !strings.HasSuffix(p.Ref, "/head")
	return p.SHA == commit || isMerge
}

// Jobs goes by the head pipeline, since one for merged results runs on another commit than the head.
func (g gitlab) Jobs(ctx context.Context, pull Pull) ([]Job, error) {
	var request struct {
		Pipeline *pipeline `json:"head_pipeline"`
	}
	err := g.call(ctx, http.MethodGet, mergeRequestPath(pull), nil, &request)
	if err != nil || request.Pipeline == nil || !request.Pipeline.isOf(pull.Head) {
		return nil, err
	}
	if p := request.Pipeline; p.Errors != "" { // it failed before it had any job
		return []Job{{Name: "pipeline", URL: p.URL, Summary: p.Errors, Result: Failed, Commit: p.SHA}}, nil
	}
	var jobs []Job
	for _, kind := range []string{"jobs", "bridges"} { // a bridge stands for a pipeline that this one started
		list := items[gitlabJob](ctx, g.client, fmt.Sprintf("/pipelines/%d/%s", request.Pipeline.ID, kind))
		more, err := collect(list, func(j gitlabJob) (Job, bool) {
			job := Job{Name: j.Name, URL: j.URL, Summary: j.Reason, Result: resultOf(j.Status), Commit: request.Pipeline.SHA}
			if j.AllowFailure && job.Result == Failed {
				job.Result = Skipped
			}
			if kind == "jobs" {
				job.logPath = fmt.Sprintf("/jobs/%d/trace", j.ID)
			}
			return job, true
		})
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, more...)
	}
	return jobs, nil
}

func (g gitlab) Log(ctx context.Context, job Job) (string, error) { return g.log(ctx, job) }
