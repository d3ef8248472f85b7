package git

import (
	"context"
	"strings"

	"dsr/internal/fault"
)

// An Entry is a commit in a [Repo.History].
type Entry struct {
	Commit, Parent string
	// Trailer is the value of the trailer that was asked for.
	Trailer string
	Files   []string
}

// History returns the commits of a branch since from, oldest first. The branch may
// be local or fetched from any remote. It needs no [Repo.Pin].
func (r *Repo) History(ctx context.Context, branch, from, trailer string) ([]Entry, error) {
	g := r.userGit()
	tip, err := g.line(ctx, "", "for-each-ref", "--count=1", "--format=%(objectname)", "--", "refs/heads/"+branch, "refs/remotes/*/"+branch)
	if err != nil {
		return nil, err
	}
	if tip == "" {
		return nil, fault.Errorf("this repository has no branch %s", branch).WithHint("fetch it from the runner that made it")
	}
	revisions := tip + "\n"
	if from != "" {
		revisions += "^" + from + "\n"
	}
	fields, err := g.list(ctx, revisions, "log", "-z", "--stdin", "--reverse", "--first-parent", "--name-only", "--no-renames", "--no-relative", "--root", "--no-show-signature",
		"--format=/%H/%P/%(trailers:key="+trailer+",valueonly,separator=)")
	var log []Entry
	for _, field := range fields {
		// No path begins with a slash.
		if header := strings.SplitN(field, "/", 4); len(header) == 4 && header[0] == "" {
			parent, _, _ := strings.Cut(header[2], " ")
			log = append(log, Entry{Commit: header[1], Parent: parent, Trailer: header[3]})
		} else if len(log) > 0 {
			log[len(log)-1].Files = append(log[len(log)-1].Files, strings.TrimPrefix(field, "\n"))
		}
	}
	return log, err
}
