package git

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const ownName, ownEmail = "dsr", "dsr@localhost"

// A stamp is all of a commit but its files and its parent.
type stamp struct {
	who     string // name, address and time, as git stores them
	message string
}

// fixedStamp is the same every time, so that equal files give an equal commit.
func fixedStamp(message string) stamp {
	return stamp{ownName + " <" + ownEmail + "> 946684800 +0000", message + "\n"}
}

func (p *pin) userStamp(message string) stamp {
	name, email := p.user()
	now := time.Now()
	return stamp{
		who:     fmt.Sprintf("%s <%s> %d %s", name, email, now.Unix(), now.Format("-0700")),
		message: strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n",
	}
}

func (r *Repo) commit(ctx context.Context, p *pin, tree, parent string, s stamp) (string, error) {
	header := "tree " + tree
	if parent != "" {
		header += "\nparent " + parent
	}
	body := fmt.Sprintf("%s\nauthor %s\ncommitter %[2]s\n\n%s", header, s.who, s.message)
	commit, err := p.line(ctx, body, "hash-object", "-t", "commit", "-w", "--stdin")
	if err != nil {
		return "", err
	}
	r.trees.Store(commit, tree)
	return commit, nil
}

// snapshotOf returns a child of parent that holds tree, or parent if it does.
func (r *Repo) snapshotOf(ctx context.Context, p *pin, tree, parent string) (string, error) {
	before, err := r.TreeOf(ctx, parent)
	if err != nil {
		return "", err
	}
	if before == tree && parent != "" {
		return parent, nil
	}
	return r.commit(ctx, p, tree, parent, fixedStamp("Snapshot of the working files"))
}

// treesOf is [Repo.TreeOf] for two commits.
func (r *Repo) treesOf(ctx context.Context, from, to string) (before, after string, err error) {
	if before, err = r.TreeOf(ctx, from); err != nil {
		return "", "", err
	}
	after, err = r.TreeOf(ctx, to)
	return before, after, err
}

// writeTree stores g's index. A partial clone lacks some of the files in it.
func writeTree(ctx context.Context, g git) (string, error) {
	return g.line(ctx, "", "write-tree", "--missing-ok")
}
