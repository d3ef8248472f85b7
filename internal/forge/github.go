package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GitHub is github.com, or an Enterprise Server.
const GitHub Kind = "github"

var githubDialect = dialect{
	kind: GitHub, apiPath: "/api/v3", probePath: "/meta", tell: "X-GitHub-Request-Id",
	headers:  [][2]string{{"Accept", "application/vnd.github+json"}, {"X-GitHub-Api-Version", "2022-11-28"}},
	pageSize: "per_page=100", gitUser: "x-access-token",
	scopes: "contents and pull-requests (write, to publish), and checks, statuses and actions (read); in " +
		"Actions, the repository's settings must also allow workflows to create pull requests",
	tokenVariables: func(s Site) []string {
		if isHostedGitHub(hostOf(s.URL)) {
			return []string{"GH_TOKEN", "GITHUB_TOKEN"}
		}
		// Whoever has a token for an Enterprise Server keeps the one for github.com in GH_TOKEN, as gh asks.
		return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"}
	},
	repoURL: func(s Site, api string) string {
		if isHostedGitHub(hostOf(s.URL)) {
			api = "https://api." + hostOf(s.URL)
		}
		return api + "/repos/" + s.Repo
	},
	connect: func(c *client) Forge { return &github{client: c} },
}

type github struct {
	*client
	// noChecks is set once the token has proved unable to read checks.
	noChecks bool
}

func (g *github) Repository(ctx context.Context) (Repository, error) { return g.hubRepository(ctx) }

func (g *github) Pulls(ctx context.Context, since time.Time) ([]Pull, error) {
	return listPulls[hubPull](ctx, g.client, "/pulls?state=open", "/pulls?state=all&sort=created&direction=desc", since)
}

func (g *github) Create(ctx context.Context, pull Pull) (Pull, error) {
	var created hubPull
	fields := hubPullFields{Title: pull.Title, Body: pull.Body, Base: pull.Base, Head: pull.Branch, Draft: pull.Draft}
	err := g.call(ctx, http.MethodPost, "/pulls", fields, &created)
	pull, _ = created.pull()
	return pull, err
}

func (g *github) Update(ctx context.Context, pull Pull) error {
	return g.updateHubPull(ctx, pull, pull.Title)
}

type githubLineComment struct {
	hubComment
	Review       int64 `json:"pull_request_review_id"`
	InReplyTo    int64 `json:"in_reply_to_id"`
	Line         int   `json:"line"`
	OriginalLine int   `json:"original_line"`
}

func (g *github) Comments(ctx context.Context, pull Pull) ([]Comment, error) {
	conversation, err := g.hubConversation(ctx, pull)
	if err != nil {
		return nil, err
	}
	// The token's own account also sees the reviews that it has not submitted yet.
	unsubmitted := map[int64]bool{}
	path := fmt.Sprintf("/pulls/%d", pull.Number)
	reviews, err := collect(items[hubComment](ctx, g.client, path+"/reviews"), func(h hubComment) (Comment, bool) {
		unsubmitted[h.ID] = h.State == "PENDING"
		return h.comment("review"), h.Body != "" && !unsubmitted[h.ID]
	})
	if err != nil {
		return nil, err
	}
	list := items[githubLineComment](ctx, g.client, path+"/comments")
	onLines, err := collect(list, func(h githubLineComment) (Comment, bool) {
		comment := h.comment("line")
		comment.Line = cmp.Or(h.Line, h.OriginalLine)
		comment.Thread = strconv.FormatInt(cmp.Or(h.InReplyTo, h.ID), 10) // only a thread's first takes replies
		return comment, !unsubmitted[h.Review]
	})
	return oldestFirst(slices.Concat(conversation, reviews, onLines)), err
}

func (g *github) Reply(ctx context.Context, pull Pull, thread, body string) error {
	path := conversationPath(pull)
	if thread != "" {
		path = fmt.Sprintf("/pulls/%d/comments/%s/replies", pull.Number, thread)
	}
	return g.call(ctx, http.MethodPost, path, commentBody{body}, nil)
}

func (g *github) CanWrite(ctx context.Context, user User) (bool, error) {
	return g.hubCanWrite(ctx, user, "may push to")
}

// githubCheck is a check run, or the job of Actions that has the same id.
type githubCheck struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	URL        string `json:"html_url"`
	Conclusion string `json:"conclusion"`
	Output     struct{ Title, Summary, Text string }
	App        struct{ Slug string }
	Run        int64 `json:"run_id"`
}

func (c githubCheck) job() (Job, bool) {
	summary := strings.TrimSpace(c.Output.Title + "\n" + c.Output.Summary + "\n" + c.Output.Text)
	job := Job{Name: c.Name, URL: c.URL, Summary: summary, Result: resultOf(c.Conclusion)}
	if c.App.Slug == "github-actions" || c.Run != 0 {
		job.logPath = fmt.Sprintf("/actions/jobs/%d/logs", c.ID)
	}
	return job, true
}

func (g *github) Jobs(ctx context.Context, pull Pull) ([]Job, error) {
	checks, err := g.checks(ctx, pull.Head)
	if err != nil {
		return nil, err
	}
	statuses, err := g.hubStatuses(ctx, pull)
	return append(checks, statuses...), err
}

// checks falls back on the jobs of Actions, since a fine-grained personal token can't be given access to checks.
func (g *github) checks(ctx context.Context, commit string) ([]Job, error) {
	if g.noChecks {
		return g.actionsJobs(ctx, commit)
	}
	type page struct {
		Checks []githubCheck `json:"check_runs"`
	}
	list := itemsIn(ctx, g.client, "/commits/"+commit+"/check-runs", func(p page) []githubCheck { return p.Checks })
	checks, err := collect(list, githubCheck.job)
	if !HasStatus(err, http.StatusForbidden) {
		return checks, err
	}
	g.noChecks = true
	g.notify("the token may not read checks, so only those of GitHub Actions are seen")
	return g.actionsJobs(ctx, commit)
}

func (g *github) actionsJobs(ctx context.Context, commit string) (jobs []Job, err error) {
	type run struct{ ID int64 }
	type page struct {
		Runs []run         `json:"workflow_runs"`
		Jobs []githubCheck `json:"jobs"`
	}
	for r, err := range itemsIn(ctx, g.client, "/actions/runs?head_sha="+commit, func(p page) []run { return p.Runs }) {
		if err != nil {
			return nil, err
		}
		path := fmt.Sprintf("/actions/runs/%d/jobs", r.ID)
		more, err := collect(itemsIn(ctx, g.client, path, func(p page) []githubCheck { return p.Jobs }), githubCheck.job)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, more...)
	}
	return jobs, nil
}

// Log ends at the last error, which the runner follows with the log of its own cleaning up.
func (g *github) Log(ctx context.Context, job Job) (string, error) {
	log, err := g.log(ctx, job)
	start := strings.LastIndex(log, "##[error]")
	if start < 0 {
		return log, err
	}
	line, _, _ := strings.Cut(log[start:], "\n")
	return log[:start] + line, err
}
