package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const gitlabDraft = "Draft: "

// GitLab is gitlab.com, or a server of one's own.
const GitLab Kind = "gitlab"

var gitlabDialect = dialect{
	kind: GitLab, apiPath: "/api/v4", probePath: "/version",
	pageSize: "per_page=100", gitUser: "oauth2", nestsGroups: true,
	scopes:         "the Developer role and the api scope, or read_api only to read",
	tokenVariables: func(Site) []string { return []string{"GITLAB_TOKEN"} },
	repoURL:        func(s Site, api string) string { return api + "/projects/" + url.PathEscape(s.Repo) },
	connect:        func(c *client) Forge { return gitlab{c} },
}

type gitlab struct{ *client }

type gitlabUser struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

// gitlabBot matches the names that GitLab gives to the accounts of access tokens and services.
var gitlabBot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(project|group)_\d+_bot|^service_account_`)
})

func (u gitlabUser) user() User {
	return User{ID: u.ID, Name: u.Username, Bot: gitlabBot().MatchString(u.Username)}
}

type project struct {
	Path          string   `json:"path_with_namespace"`
	DefaultBranch string   `json:"default_branch"`
	CIFile        string   `json:"ci_config_path"`
	Parent        *project `json:"forked_from_project"`
}

func (g gitlab) Repository(ctx context.Context) (Repository, error) {
	var p project
	err := g.call(ctx, http.MethodGet, "", nil, &p)
	repo := Repository{Path: p.Path, DefaultBranch: p.DefaultBranch, CIFile: p.CIFile}
	if p.Parent != nil {
		repo.Parent = p.Parent.Path
	}
	return repo, err
}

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
		AccessLevel int    `json:"access_level"`
		Account     string `json:"state"`
		Membership  string `json:"membership_state"` // only in the paid editions
	}
	err := g.call(ctx, http.MethodGet, fmt.Sprintf("/members/all/%d", user.ID), nil, &member)
	if HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return member.AccessLevel >= developer && member.Account == "active" && member.Membership != "awaiting", err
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
	Status string `json:"status"`
	Errors string `json:"yaml_errors"`
}

// headPipeline returns the pipeline that tests a merge request's head, by itself or merged with its base, or nil.
// A merge request keeps its last pipeline after a push, until that has one of its own.
func (g gitlab) headPipeline(ctx context.Context, pull Pull) (*pipeline, error) {
	var request struct {
		Pipeline *pipeline `json:"head_pipeline"`
	}
	err := g.call(ctx, http.MethodGet, mergeRequestPath(pull), nil, &request)
	p := request.Pipeline
	if err != nil || p == nil || p.SHA == pull.Head {
		return p, err
	}
	if !strings.HasPrefix(p.Ref, "refs/merge-requests/") || strings.HasSuffix(p.Ref, "/head") {
		return nil, nil
	}
	var merge struct {
		Parents []string `json:"parent_ids"`
	}
	err = g.call(ctx, http.MethodGet, "/repository/commits/"+url.PathEscape(p.SHA), nil, &merge)
	switch {
	case slices.Contains(merge.Parents, pull.Head):
		return p, err
	case HasStatus(err, http.StatusNotFound): // an old merge has no ref to keep it
		return nil, nil
	}
	return nil, err
}

func (g gitlab) Jobs(ctx context.Context, pull Pull) ([]Job, error) {
	p, err := g.headPipeline(ctx, pull)
	if err != nil || p == nil {
		return nil, err
	}
	var jobs []Job
	for _, kind := range []string{"jobs", "bridges"} { // a bridge stands for a pipeline that this one started
		list := items[gitlabJob](ctx, g.client, fmt.Sprintf("/pipelines/%d/%s", p.ID, kind))
		more, err := collect(list, func(j gitlabJob) (Job, bool) {
			job := Job{Name: j.Name, URL: j.URL, Summary: j.Reason, Result: resultOf(j.Status)}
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
	// Neither list has the statuses of other services, or a fault in the pipeline's own file.
	whole := Job{Name: "pipeline", URL: p.URL, Summary: p.Errors, Result: resultOf(p.Status)}
	anyFailed := slices.ContainsFunc(jobs, func(j Job) bool { return j.Result == Failed })
	if jobs == nil || whole.Result == Failed && !anyFailed {
		jobs = append(jobs, whole)
	}
	return jobs, nil
}

func (g gitlab) Log(ctx context.Context, job Job) (string, error) { return g.log(ctx, job) }
