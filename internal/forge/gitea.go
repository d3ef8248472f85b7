package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const giteaDraft = "WIP: "

// Gitea is also Forgejo, which has the same API.
const Gitea Kind = "gitea"

var giteaDialect = dialect{
	kind: Gitea, apiPath: "/api/v1", probePath: "/version",
	pageSize: "limit=50", gitUser: "x-access-token",
	scopes:         "the repository and issue scopes, with write to publish",
	tokenVariables: func(Site) []string { return []string{"GITEA_TOKEN"} },
	repoURL:        func(s Site, api string) string { return api + "/repos/" + s.Repo },
	connect:        func(c *client) Forge { return gitea{c} },
}

type gitea struct{ *client }

type giteaPull struct{ hubPull }

func (p giteaPull) pull() (Pull, bool) {
	pull, fromFork := p.hubPull.pull()
	pull.Branch = p.Head.Label // once the branch is deleted, the ref is refs/pull/N/head
	return withoutDraftPrefix(pull), fromFork
}

func (g gitea) Repository(ctx context.Context) (Repository, error) { return g.hubRepository(ctx) }

func (g gitea) Pulls(ctx context.Context, since time.Time) ([]Pull, error) {
	return listPulls[giteaPull](ctx, g.client, "/pulls?state=open", "/pulls?state=all", since)
}

func (g gitea) Create(ctx context.Context, pull Pull) (Pull, error) {
	var created giteaPull
	fields := hubPullFields{Title: titleWithPrefix(pull, giteaDraft), Body: pull.Body, Base: pull.Base, Head: pull.Branch}
	err := g.call(ctx, http.MethodPost, "/pulls", fields, &created)
	pull, _ = created.pull()
	return pull, err
}

func (g gitea) Update(ctx context.Context, pull Pull) error {
	return g.updateHubPull(ctx, pull, titleWithPrefix(pull, giteaDraft))
}

type giteaReview struct {
	hubComment
	Dismissed bool `json:"dismissed"`
	Comments  int  `json:"comments_count"`
}

type giteaLineComment struct {
	hubComment
	Line     int      `json:"position"`
	OldLine  int      `json:"original_position"`
	Resolver *hubUser `json:"resolver"`
}

func (g gitea) Comments(ctx context.Context, pull Pull) ([]Comment, error) {
	comments, err := g.hubConversation(ctx, pull)
	if err != nil {
		return nil, err
	}
	path := fmt.Sprintf("/pulls/%d/reviews", pull.Number)
	for review, err := range items[giteaReview](ctx, g.client, path) {
		if err != nil {
			return nil, err
		}
		if review.State == "PENDING" {
			continue
		}
		if review.Body != "" {
			comment := review.comment("review")
			comment.Settled = comment.Settled || review.Dismissed
			comments = append(comments, comment)
		}
		if review.Comments == 0 {
			continue
		}
		var onLines []giteaLineComment
		if err := g.call(ctx, http.MethodGet, fmt.Sprintf("%s/%d/comments", path, review.ID), nil, &onLines); err != nil {
			return nil, err
		}
		for _, h := range onLines {
			comment := h.comment("line")
			comment.Line = cmp.Or(h.Line, h.OldLine)
			comment.Settled = h.Resolver != nil
			comments = append(comments, comment)
		}
	}
	return oldestFirst(comments), nil
}

// Reply always writes in the conversation, since the API has no way to answer on a line.
func (g gitea) Reply(ctx context.Context, pull Pull, _, body string) error {
	return g.call(ctx, http.MethodPost, conversationPath(pull), commentBody{body}, nil)
}

func (g gitea) CanWrite(ctx context.Context, user User) (bool, error) {
	owner, _, _ := strings.Cut(g.site.Repo, "/")
	if strings.EqualFold(owner, user.Name) {
		return true, nil
	}
	return g.hubCanWrite(ctx, user, "administers")
}

func (g gitea) Jobs(ctx context.Context, pull Pull) ([]Job, error) { return g.hubStatuses(ctx, pull) }

// Log finds the job of Gitea Actions that a status links to. The link doesn't hold the id that its log needs.
func (g gitea) Log(ctx context.Context, job Job) (string, error) {
	_, link, isAction := strings.Cut(job.URL, "/actions/runs/")
	if !isAction {
		return "", nil
	}
	type action struct {
		ID  int64  `json:"id"`
		URL string `json:"html_url"`
	}
	type page struct {
		Jobs []action `json:"jobs"`
	}
	for a, err := range itemsIn(ctx, g.client, "/actions/jobs?status=failure", func(p page) []action { return p.Jobs }) {
		if err != nil {
			g.notify(fmt.Sprintf("going on without the log of %q: %v", job.Name, err))
			break
		}
		if strings.HasSuffix(a.URL, "/actions/runs/"+link) {
			job.logPath = "/actions/jobs/" + strconv.FormatInt(a.ID, 10) + "/logs"
			break
		}
	}
	return g.log(ctx, job)
}
