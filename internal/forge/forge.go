// Package forge speaks to the services that host repositories: GitHub, GitLab, and Gitea or Forgejo.
//
// Start with [Locate], then [Site.Connect]. The token goes only to the site that was located.
//
// The package uses net/http, because every start of dsr would pay for a client library. Those of go-github v75,
// GitLab v1.46 and Gitea v0.25 together add 1.6 million instructions and 1,000 allocations before main, and 4 MB.
package forge

import (
	"context"
	"errors"
	"time"
)

// The most that every forge takes.
const (
	MaxTitle = 240    // characters, leaving room for a draft's prefix
	MaxBody  = 60_000 // bytes of a description or a comment
)

// ErrAccessUnknown says that the forge won't tell the token whether a user may write.
var ErrAccessUnknown = errors.New("the token may not ask who has write access")

// Forge is one repository on a forge. GitLab's merge requests are pull requests here.
type Forge interface {
	Repository(ctx context.Context) (Repository, error)
	// Pulls returns every open pull request, and the others that were created after since.
	// It leaves out those from forks.
	Pulls(ctx context.Context, since time.Time) ([]Pull, error)
	// Create opens a pull request from its Title, Body, Branch, Base and Draft.
	Create(ctx context.Context, pull Pull) (Pull, error)
	// Update sets a pull request's Title, Body and Base, and closes it if that is its State.
	Update(ctx context.Context, pull Pull) error
	// Comments returns what was said in the conversation, in reviews and on lines, oldest first.
	Comments(ctx context.Context, pull Pull) ([]Comment, error)
	// Reply answers in a comment's Thread, or in the conversation if thread is empty.
	Reply(ctx context.Context, pull Pull, thread, body string) error
	// CanWrite reports whether a user may push to the repository. An app may, since an administrator installed it.
	CanWrite(ctx context.Context, user User) (bool, error)
	// Jobs returns the latest CI jobs of a pull request's Head.
	Jobs(ctx context.Context, pull Pull) ([]Job, error)
	// Log returns the end of what a job printed, or "" if the forge doesn't have it.
	Log(ctx context.Context, job Job) (string, error)
}

// Repository is what a forge says of a repository.
type Repository struct {
	// Path is where it is now. Its old paths lead there, but some forges take no write at those.
	Path          string
	DefaultBranch string
	// Parent is the path of the repository that it is a fork of, if any.
	Parent string
	// CIFile is the file that says what CI runs, if the settings name one.
	CIFile string
}

// State says how a pull request stands.
type State string

// The states.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// Pull is a pull request.
type Pull struct {
	Number int
	URL    string
	State  State
	Draft  bool
	// Title is without the prefix by which some forges mark a draft.
	Title, Body string
	// Branch is to be merged into Base, and Head is its commit.
	Branch, Base, Head string
	Author             User
	Created            time.Time
}

// User is an account.
type User struct {
	ID   int64
	Name string
	Bot  bool
}

// Comment is something that a user said of a pull request.
type Comment struct {
	// ID is unique in the repository, and holds no space.
	ID string
	// Thread is where a reply goes. It is empty if that is the conversation.
	Thread  string
	URL     string
	Author  User
	Body    string
	Created time.Time
	// Path, Line and Hunk place a comment on the diff.
	Path string
	Line int
	Hunk string
	// Settled is set for one that asks for nothing more: an approval, or one dismissed, hidden or resolved.
	Settled bool
}

// Result says how a job stands.
type Result string

// The results. Skipped also covers a job that was cancelled, or is allowed to fail.
const (
	Pending Result = "pending"
	Passed  Result = "passed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Job is a CI job, or a status that another service reported.
type Job struct {
	Name, URL, Summary string
	Result             Result

	logPath string
}
