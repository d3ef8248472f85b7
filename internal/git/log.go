package git

import (
	"context"
	"slices"
	"strings"

	"dsr/internal/fault"
)

// An Entry is a commit in a log, with what it changed in its first parent.
type Entry struct {
	Commit, Parent string
	// Trailer is the value of the trailer that [Repo.History] was asked for.
	Trailer string
	Files   []string

	stamp    stamp
	changes  []change
	reworded bool
}

// Reworded returns the entry with the message that [Repo.Copy] is to give it.
func (e Entry) Reworded(message string) Entry {
	e.stamp.message, e.reworded = message, true
	return e
}

// Message returns the commit's whole message.
func (e Entry) Message() string { return e.stamp.message }

// Subject returns the first line of the commit's message.
func (e Entry) Subject() string {
	subject, _, _ := strings.Cut(e.stamp.message, "\n")
	return subject
}

// Trailers returns the value of each "key: value" line in the commit's message. It reads
// the whole message, since squashing commits leaves their trailers in the middle.
func (e Entry) Trailers(key string) []string {
	var values []string
	for line := range strings.Lines(e.stamp.message) {
		value, ok := strings.CutPrefix(strings.TrimSpace(line), key+": ")
		if ok {
			values = append(values, value)
		}
	}
	return values
}

// Commits returns the commits that lead to tip and that from lacks, oldest first. It follows first parents.
func (r *Repo) Commits(ctx context.Context, from, tip string) ([]Entry, error) {
	if from == tip || tip == "" {
		return nil, nil
	}
	p, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	return readLog(ctx, p.withoutIndex(), revisions([]string{tip}, []string{from}), "--first-parent")
}

// History is [Repo.Commits] for a branch, which may be local or fetched from any remote. It needs no [Repo.Pin].
func (r *Repo) History(ctx context.Context, branch, from, trailer string) ([]Entry, error) {
	g := r.userGit()
	tip, err := g.line(ctx, "", "for-each-ref", "--count=1", "--format=%(objectname)", "--",
		branchRefs+branch, "refs/remotes/*/"+branch)
	if err != nil {
		return nil, err
	}
	if tip == "" {
		return nil, fault.Errorf("this repository has no branch %s", branch).
			WithHint("fetch it from the runner that made it")
	}
	log, err := readLog(ctx, g, revisions([]string{tip}, []string{from}), "--first-parent")
	for i, entry := range log {
		for _, value := range entry.Trailers(trailer) {
			log[i].Trailer = value
		}
	}
	return log, err
}

// revisions returns the input for git's --stdin that names the history of some commits,
// less that of others. Empty ones are passed over.
func revisions(include, exclude []string) string {
	var lines strings.Builder
	for i, commit := range slices.Concat(include, exclude) {
		if commit == "" {
			continue
		}
		if i >= len(include) {
			lines.WriteString("^")
		}
		lines.WriteString(commit + "\n")
	}
	return lines.String()
}

// readLog returns the commits that revisions names, parents first.
func readLog(ctx context.Context, g git, revisions string, options ...string) ([]Entry, error) {
	const (
		format = "--format=%H %P%x00%an <%ae> %ad%x00%cn <%ce> %cd%x00%B"
		fields = 4
	)
	args := []string{
		"log", "-z", "--stdin", "--reverse", "--topo-order", "--date=raw", "--no-show-signature", "--encoding=UTF-8",
		"--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", "--ignore-submodules=none",
		"--diff-merges=first-parent", format,
	}
	records, err := g.list(ctx, revisions, append(args, options...)...)
	if err != nil {
		return nil, err
	}
	var log []Entry
	for len(records) >= fields {
		hashes := strings.Fields(records[0])
		entry := Entry{Commit: hashes[0], stamp: stamp{author: records[1], committer: records[2], message: records[3]}}
		if len(hashes) > 1 {
			entry.Parent, entry.stamp.merged = hashes[1], hashes[2:]
		}
		records = records[fields:]
		for len(records) > 1 && strings.Contains(records[0], ":") {
			entry.changes = append(entry.changes, parseChange(records[0], records[1]))
			entry.Files = append(entry.Files, records[1])
			records = records[2:]
		}
		log = append(log, entry)
	}
	return log, nil
}

// Resolve returns the commit that a revision of the user's names, such as "origin/main".
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	commit, err := r.userGit().line(ctx, "", "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if exitedWith(err, 1) {
		return "", fault.Errorf("%q names no commit in %s", revision, r.Root).
			WithHint("git branch --all lists the branches, and git fetch brings new ones")
	}
	return commit, err
}

// Has reports whether the repository holds a commit.
func (r *Repo) Has(ctx context.Context, commit string) bool {
	_, err := r.TreeOf(ctx, commit)
	return err == nil
}

// MergeBase returns the latest commit that two commits share, or "" if there is none.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	if a == b || a == "" || b == "" {
		return min(a, b), nil
	}
	shared, err := r.userGit().line(ctx, "", "merge-base", "--end-of-options", a, b)
	if exitedWith(err, 1) {
		return "", nil
	}
	return shared, err
}

// ForkPoint returns the latest commit, on the way to commit, that is also on another branch than
// the named one, local or remote. It follows first parents, and returns "" if there is none.
func (r *Repo) ForkPoint(ctx context.Context, commit, branch string) (string, error) {
	own, err := r.userGit().output(ctx, "", "rev-list", "--first-parent", "--parents", commit, "--not",
		"--exclude="+branch, "--branches", "--exclude=*/"+branch, "--remotes", "--")
	if err != nil || own == "" {
		return commit, err
	}
	lines := strings.Split(strings.TrimSpace(own), "\n")
	oldest := strings.Fields(lines[len(lines)-1])
	if len(oldest) == 1 {
		return "", nil
	}
	return oldest[1], nil
}
