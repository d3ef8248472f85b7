// Package forgetest serves a repository on loopback, for tests: from a real Gitea, or
// from stand-ins for GitHub and GitLab that refuse what those services' API descriptions don't allow.
package forgetest

import (
	"net/url"
	"path"

	"dsr/internal/forge"
)

// The accounts of every host.
const (
	Owner    = "owner"    // administers the repository, and has the tokens
	Writer   = "writer"   // may push
	Stranger = "stranger" // may only read and comment
)

// T is the part of a test that a host needs.
type T interface {
	Fatal(...any)
	Cleanup(func())
}

// Host is a forge with one public repository, which is empty at first.
type Host struct {
	forge.Site
	// Token may write, and ReadToken only read.
	Token, ReadToken string
	People
	// SetQuirk puts a quirk in the place of the last. It is nil for Gitea.
	SetQuirk func(Quirk)
}

// Quirk is a state of a service that a client must cope with.
type Quirk string

// The quirks. The last four are GitHub's alone.
const (
	Throttled   Quirk = "throttled"    // the next request meets a rate limit, which ends at once
	Fork        Quirk = "fork"         // the repository is a fork of upstream/shop
	Locked      Quirk = "locked"       // the conversation of the first pull request is locked
	Reviewing   Quirk = "reviewing"    // the tokens' account has a review that it has not submitted
	FineGrained Quirk = "fine-grained" // the tokens are fine-grained personal ones, which can't read checks
	Outsider    Quirk = "outsider"     // the tokens' account may not push, and so may not ask who may
)

// formerName is what the repository was called before it was renamed to shop.
const formerName = "store"

// People does what people and CI do on a host. Pull requests are named by their numbers.
type People interface {
	Comment(user string, pull int, body string)
	CommentOnLine(user string, pull int, path string, line int, body string)
	Approve(user string, pull int, body string)
	// FailJob reports a failed job on a pull request's head.
	FailJob(pull int, name, log string)
	// Merge squashes a pull request into its base.
	Merge(pull int)
}

// Remote returns the URL of the repository.
func (h Host) Remote() string { return h.URL + "/" + h.Repo + ".git" }

// FormerRemote returns the URL that the repository had before it was renamed.
func (h Host) FormerRemote() string {
	return h.URL + "/" + path.Dir(h.Repo) + "/" + formerName + ".git"
}

// PushURL returns the URL of the repository with the token in it.
func (h Host) PushURL() string {
	address, _ := url.Parse(h.Remote())
	address.User = url.UserPassword(Owner, h.Token)
	return address.String()
}

// Start returns a host of any kind. Gitea needs the program gitea.
func Start(t T, kind forge.Kind) Host {
	if kind == forge.Gitea {
		return startGitea(t)
	}
	return startStandIn(t, kind)
}

func check(t T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}
