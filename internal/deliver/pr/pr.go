// Package pr publishes a run as pull requests, and turns their reviews into follow-ups.
//
// Start with [Connect]. [Client.Open] makes the forge match the run, however often it is called,
// and overwrites nothing that someone else pushed. [Client.Feedback] finds what is to be revised.
package pr

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/git"
	"dsr/internal/report"
)

const noForks = "dsr opens no pull request from a fork"

// Target says where pull requests go.
type Target struct {
	Remote string
	// Site holds what the user said of the forge. It never comes from a run, which may be a stranger's.
	Site forge.Site
}

// Client is one run, with its pull requests as the forge had them on connecting.
type Client struct {
	work       *deliver.Work
	result     *report.Result
	history    *history
	forge      forge.Forge
	repository forge.Repository
	remote     *git.Remote
	notify     func(string)

	// pulls holds the run's own by branch, and others those of other runs by their markers' keys.
	pulls, others map[string]forge.Pull
	// heads holds the commit of each of the remote's branches, once [Client.fetch] has run.
	heads   map[string]string
	writers map[forge.User]bool
}

// Connect finds a run's pull requests. notify is told of waits, and of what is passed over.
func Connect(ctx context.Context, work *deliver.Work, target Target, notify func(string)) (*Client, error) {
	c := &Client{work: work, remote: work.Repo.Remote(target.Remote), notify: notify, writers: map[forge.User]bool{}}
	if err := c.connect(ctx, target); err != nil {
		return nil, err
	}
	var err error
	c.history, c.result, err = readRun(work.Run)
	if err != nil {
		return nil, err
	}
	return c, c.findPulls(ctx)
}

func (c *Client) connect(ctx context.Context, target Target) error {
	fetchURL, pushURL, err := c.remote.URLs(ctx)
	if err != nil {
		return err
	}
	if !forge.SameRepo(fetchURL, pushURL) {
		return fault.Errorf("the remote %q fetches from one repository and pushes to another", target.Remote).
			WithHint("%s; name a remote of one that you may push to with --remote", noForks)
	}
	site, err := forge.Locate(ctx, pushURL, target.Site, os.Getenv)
	if err != nil {
		return err
	}
	token, err := site.Token(os.Getenv)
	if err != nil {
		return err
	}
	c.repository, err = site.Connect(token, c.notify).Repository(ctx)
	if err != nil {
		return err
	}
	if now := c.repository.Path; now != "" && !strings.EqualFold(now, site.Repo) {
		c.notify(fmt.Sprintf("%s has moved to %s; git remote set-url gives the remote its new URL", site.Repo, now))
		site.Repo = now
	}
	c.forge = site.Connect(token, c.notify)
	return c.remote.Authorize(ctx, site.URL, site.GitHeader(token))
}

func (c *Client) findPulls(ctx context.Context) error {
	const day = 24 * time.Hour
	since := c.result.Started.Add(-day) // the forge's clock may be behind
	if slices.ContainsFunc(c.result.Tasks, func(t *report.Task) bool { return t.Reused != "" }) {
		since = since.Add(-30 * day) // someone may have turned down the same work
	}
	pulls, err := c.forge.Pulls(ctx, since)
	c.pulls, c.others = map[string]forge.Pull{}, map[string]forge.Pull{}
	for _, pull := range pulls {
		index, key := c.others, markerOf(pull.Body).key
		_, isOwn := c.taskOf(pull.Branch)
		if isOwn {
			index, key = c.pulls, pull.Branch
		}
		if key != "" && isDsrBranch(pull.Branch) && index[key].State != forge.Open {
			index[key] = pull
		}
	}
	return err
}

// fetch lists the remote's branches, and brings those of the run's open pull requests here.
func (c *Client) fetch(ctx context.Context) (err error) {
	c.heads, err = c.remote.Branches(ctx)
	if err != nil {
		return err
	}
	var commits []string
	for branch, commit := range c.heads {
		if _, isOwn := c.taskOf(branch); isOwn {
			commits = append(commits, commit)
		}
	}
	return c.remote.Fetch(ctx, commits...)
}

// branchOf returns the remote's branch for a task or, for "", for the whole run.
func (c *Client) branchOf(task string) string {
	if task == "" {
		return c.work.Branch()
	}
	return c.work.Branch() + "-" + task
}

// taskOf is the inverse of [Client.branchOf].
func (c *Client) taskOf(branch string) (task string, ok bool) {
	task, found := strings.CutPrefix(branch, c.work.Branch()+"-")
	if !found {
		return "", branch == c.work.Branch()
	}
	return task, c.history.tasks[task] != nil
}

func isDsrBranch(branch string) bool { return strings.HasPrefix(branch, deliver.BranchOf("")) }

// ownPulls returns the run's pull requests in the order of their numbers.
func (c *Client) ownPulls() []forge.Pull {
	return slices.SortedFunc(maps.Values(c.pulls), func(a, b forge.Pull) int { return a.Number - b.Number })
}

func (c *Client) newRow(pull forge.Pull) Row {
	task, _ := c.taskOf(pull.Branch)
	row := Row{Task: task}
	row.setPull(pull)
	return row
}
