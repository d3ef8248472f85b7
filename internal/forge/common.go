package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"dsr/internal/fault"
)

// This file holds what the forges have in common. Gitea's API is modelled on GitHub's, so those two share most.

type hubRepository struct {
	Path          string         `json:"full_name"`
	DefaultBranch string         `json:"default_branch"`
	Parent        *hubRepository `json:"parent"`
}

func (c *client) hubRepository(ctx context.Context) (Repository, error) {
	var h hubRepository
	err := c.call(ctx, http.MethodGet, "", nil, &h)
	repo := Repository{Path: h.Path, DefaultBranch: h.DefaultBranch}
	if h.Parent != nil {
		repo.Parent = h.Parent.Path
	}
	return repo, err
}

// apiPull is a pull request in a forge's own form.
type apiPull interface {
	pull() (pull Pull, fromFork bool)
}

// listPulls implements [Forge.Pulls] from two lists: the open ones, and all with the newest first.
func listPulls[T apiPull](ctx context.Context, c *client, open, all string, since time.Time) ([]Pull, error) {
	pulls, err := collect(items[T](ctx, c, open), func(p T) (Pull, bool) {
		pull, fromFork := p.pull()
		return pull, !fromFork
	})
	if err != nil {
		return nil, err
	}
	for p, err := range items[T](ctx, c, all) {
		if err != nil {
			return nil, err
		}
		pull, fromFork := p.pull()
		if pull.Created.Before(since) {
			break
		}
		if !fromFork {
			pulls = append(pulls, pull)
		}
	}
	slices.SortStableFunc(pulls, func(a, b Pull) int { return a.Number - b.Number })
	return slices.CompactFunc(pulls, func(a, b Pull) bool { return a.Number == b.Number }), nil
}

var draftPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(draft:|\[draft\]|\(draft\)|wip:|\[wip\]) *`)
})

// withoutDraftPrefix returns pull with the mark of a draft taken from its title.
func withoutDraftPrefix(pull Pull) Pull {
	if pull.Draft {
		pull.Title = draftPrefix().ReplaceAllString(pull.Title, "")
	}
	return pull
}

func titleWithPrefix(pull Pull, prefix string) string {
	if pull.Draft {
		return prefix + pull.Title
	}
	return pull.Title
}

func oldestFirst(comments []Comment) []Comment {
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.Created.Compare(b.Created) })
	return comments
}

type commentBody struct {
	Body string `json:"body"`
}

type hubUser struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"`
}

// user takes Gitea's own accounts, whose ids are negative, for bots too.
func (u hubUser) user() User { return User{ID: u.ID, Name: u.Login, Bot: u.Type == "Bot" || u.ID < 0} }

type hubBranch struct {
	Ref   string `json:"ref"`
	Label string `json:"label"`
	SHA   string `json:"sha"`
	Repo  struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

type hubPull struct {
	Number   int        `json:"number"`
	URL      string     `json:"html_url"`
	State    State      `json:"state"`
	Draft    bool       `json:"draft"`
	Title    string     `json:"title"`
	Body     string     `json:"body"`
	User     hubUser    `json:"user"`
	Head     hubBranch  `json:"head"`
	Base     hubBranch  `json:"base"`
	Created  time.Time  `json:"created_at"`
	MergedAt *time.Time `json:"merged_at"`
}

func (p hubPull) pull() (Pull, bool) {
	if p.MergedAt != nil {
		p.State = Merged
	}
	return Pull{
		Number: p.Number, URL: p.URL, State: p.State, Draft: p.Draft, Title: p.Title, Body: p.Body,
		Branch: p.Head.Ref, Base: p.Base.Ref, Head: p.Head.SHA, Author: p.User.user(), Created: p.Created,
	}, p.Head.Repo.ID != p.Base.Repo.ID
}

// hubPullFields is the body that creates or updates a pull request.
type hubPullFields struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Base  string `json:"base,omitempty"`
	Head  string `json:"head,omitempty"`
	Draft bool   `json:"draft,omitempty"`
	State State  `json:"state,omitempty"`
}

func (c *client) updateHubPull(ctx context.Context, pull Pull, title string) error {
	fields := hubPullFields{Title: title, Body: pull.Body, Base: pull.Base}
	if pull.State == Closed {
		fields.Base, fields.State = "", Closed
	}
	return c.call(ctx, http.MethodPatch, fmt.Sprintf("/pulls/%d", pull.Number), fields, nil)
}

// hubComment is a comment in the conversation or on a line, or a review.
type hubComment struct {
	ID        int64     `json:"id"`
	URL       string    `json:"html_url"`
	User      hubUser   `json:"user"`
	Body      string    `json:"body"`
	Created   time.Time `json:"created_at"`
	Submitted time.Time `json:"submitted_at"`
	State     string    `json:"state"`
	Path      string    `json:"path"`
	Hunk      string    `json:"diff_hunk"`
	Hidden    *struct{} `json:"minimized"`
}

// comment takes the kind of comment, since each kind counts its ids apart.
func (h hubComment) comment(kind string) Comment {
	if h.Created.IsZero() {
		h.Created = h.Submitted
	}
	return Comment{
		ID: fmt.Sprintf("%s-%d", kind, h.ID), URL: h.URL, Author: h.User.user(), Body: h.Body, Created: h.Created,
		Path: h.Path, Hunk: h.Hunk, Settled: h.State == "APPROVED" || h.State == "DISMISSED" || h.Hidden != nil,
	}
}

func conversationPath(pull Pull) string { return fmt.Sprintf("/issues/%d/comments", pull.Number) }

func (c *client) hubConversation(ctx context.Context, pull Pull) ([]Comment, error) {
	return collect(items[hubComment](ctx, c, conversationPath(pull)), func(h hubComment) (Comment, bool) {
		return h.comment("comment"), true
	})
}

// hubCanWrite takes a description of the accounts that the forge tells.
func (c *client) hubCanWrite(ctx context.Context, user User, told string) (bool, error) {
	if user.Bot || user.Name == "" { // no name is that of a deleted account
		return user.Bot, nil
	}
	var access struct {
		Permission string `json:"permission"`
	}
	err := c.call(ctx, http.MethodGet, "/collaborators/"+url.PathEscape(user.Name)+"/permission", nil, &access)
	if HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	if HasStatus(err, http.StatusForbidden) {
		return false, fault.Errorf("the comments of %s are not heeded: %w", user.Name, ErrAccessUnknown).
			WithHint("use the token of an account that %s %s; the token itself need only read", told, c.site.Repo)
	}
	return slices.Contains([]string{"write", "admin", "owner"}, access.Permission), err
}

// hubStatus is a commit's status. GitHub calls its result the state, and Gitea the status.
type hubStatus struct {
	Context     string `json:"context"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
	State       string `json:"state"`
	Status      string `json:"status"`
}

func (c *client) hubStatuses(ctx context.Context, pull Pull) ([]Job, error) {
	type page struct {
		Statuses []hubStatus `json:"statuses"`
	}
	list := itemsIn(ctx, c, "/commits/"+pull.Head+"/status", func(p page) []hubStatus { return p.Statuses })
	return collect(list, func(s hubStatus) (Job, bool) {
		return Job{Name: s.Context, URL: s.URL, Summary: s.Description, Result: resultOf(s.State + s.Status)}, true
	})
}

// resultOf reads the word that any of the forges has for how a job stands.
func resultOf(word string) Result {
	switch word {
	case "success":
		return Passed
	case "failure", "failed", "error", "timed_out":
		return Failed
	case "skipped", "cancelled", "canceled", "neutral", "stale", "warning", "manual":
		return Skipped
	}
	return Pending
}
