package git

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const ownName, ownEmail = "dsr", "dsr@localhost"

// A stamp is all of a commit but its files and its first parent.
type stamp struct {
	author, committer string // name, address and time, as git stores them
	message           string
	merged            []string // a merge's other parents
}

// fixedStamp is the same every time, so that equal files give an equal commit.
func fixedStamp(message string) stamp {
	const who = ownName + " <" + ownEmail + "> 946684800 +0000"
	return stamp{author: who, committer: who, message: message + "\n"}
}

func (p *pin) userStamp(message string) stamp { return p.userStampAt(message, time.Now()) }

func (p *pin) userStampAt(message string, when time.Time) stamp {
	name, email := p.user()
	who := fmt.Sprintf("%s <%s> %d %s", name, email, when.Unix(), when.Format("-0700"))
	message = strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))
	return stamp{author: who, committer: who, message: message + "\n"}
}

func (r *Repo) commit(ctx context.Context, p *pin, tree, parent string, s stamp) (string, error) {
	header := "tree " + tree
	if parent != "" {
		header += "\nparent " + parent
	}
	for _, other := range s.merged {
		header += "\nparent " + other
	}
	body := fmt.Sprintf("%s\nauthor %s\ncommitter %s\n\n%s", header, s.author, s.committer, s.message)
	commit, err := p.line(ctx, body, "hash-object", "-t", "commit", "-w", "--stdin")
	if err != nil {
		return "", err
	}
	r.trees.Store(commit, tree)
	return commit, nil
}

// CommitAt returns a child of parent with the files of another commit, made by the
// user at the given time, or parent itself if it has those files.
func (r *Repo) CommitAt(ctx context.Context, parent, files, message string, when time.Time) (string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", err
	}
	tree, err := r.TreeOf(ctx, files)
	if err != nil {
		return "", err
	}
	return r.commitIfChanged(ctx, p, tree, parent, p.userStampAt(message, when.UTC()))
}

// commitIfChanged returns a child of parent that holds tree, or parent if it does.
func (r *Repo) commitIfChanged(ctx context.Context, p *pin, tree, parent string, s stamp) (string, error) {
	if parent != "" {
		before, err := r.TreeOf(ctx, parent)
		if err != nil {
			return "", err
		}
		if before == tree {
			return parent, nil
		}
	}
	return r.commit(ctx, p, tree, parent, s)
}

func (r *Repo) snapshotOf(ctx context.Context, p *pin, tree, parent string) (string, error) {
	return r.commitIfChanged(ctx, p, tree, parent, fixedStamp("Snapshot of the working files"))
}

// treesOf is [Repo.TreeOf] for two commits.
func (r *Repo) treesOf(ctx context.Context, from, to string) (before, after string, err error) {
	before, err = r.TreeOf(ctx, from)
	if err != nil {
		return "", "", err
	}
	after, err = r.TreeOf(ctx, to)
	return before, after, err
}

// writeTree stores g's index. A partial clone lacks some of the files in it.
func writeTree(ctx context.Context, g git) (string, error) {
	return g.line(ctx, "", "write-tree", "--missing-ok")
}
