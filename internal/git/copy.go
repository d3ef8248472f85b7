package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
)

// Copy puts copies of commits on onto, as git cherry-pick would, and returns the last.
// Authors, dates and messages stay, so equal input gives equal commits. A commit that
// would change nothing is left out, and one that is in place already is kept.
//
// It stops at a commit that conflicts. The error is then a [*ConflictError], and
// tip holds the done commits before that one.
func (r *Repo) Copy(ctx context.Context, onto string, commits []Entry) (tip string, done int, err error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", 0, err
	}
	tip = onto
	for done < len(commits) {
		next, n, err := r.copySome(ctx, p, tip, commits[done:])
		if err != nil {
			return tip, done, err
		}
		tip, done = next, done+n
	}
	return tip, done, nil
}

// copySome copies at least the first commit, and says how many. Only a commit that meets
// a file in which onto differs needs a merge; a whole stretch of others takes one process.
func (r *Repo) copySome(ctx context.Context, p *pin, onto string, commits []Entry) (string, int, error) {
	first := commits[0]
	if first.Parent == onto && !first.reworded {
		return first.Commit, 1, nil
	}
	differing, err := r.changes(ctx, onto, first.Parent)
	if err != nil {
		return "", 0, err
	}
	meetsDiffering := meets(differing)
	n := 0
	for n < len(commits) && !meetsDiffering(commits[n]) && (n == 0 || commits[n].Parent == commits[n-1].Commit) {
		n++
	}
	if n > 0 {
		tip, err := importChain(ctx, p, onto, commits[:n])
		return tip, n, err
	}
	tree, err := r.mergeTrees(ctx, p, onto, first.Parent, first.Commit)
	if err != nil {
		return "", 0, err
	}
	tip, err := r.commitIfChanged(ctx, p, tree, onto, first.stamp)
	return tip, 1, err
}

// CopyAs is [Repo.Copy] for one commit, whose change it takes to be that between from
// and work. A change that was made on other files may merge where the commit's own does not.
func (r *Repo) CopyAs(ctx context.Context, onto string, commit Entry, from, work string) (string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", err
	}
	tree, err := r.mergeTrees(ctx, p, onto, from, work)
	if err != nil {
		return "", err
	}
	return r.commitIfChanged(ctx, p, tree, onto, commit.stamp)
}

// meets returns a test for whether a commit touches one of these paths, or a
// folder above or a file under one.
func meets(changes []change) func(Entry) bool {
	files, folders := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		files[c.path] = true
		for dir := range parents(c.path) {
			folders[dir] = true
		}
	}
	return func(e Entry) bool {
		return slices.ContainsFunc(e.changes, func(c change) bool {
			return files[c.path] || folders[c.path] || isUnder(c.path, files)
		})
	}
}

// importChain makes the changes of commits on parent, one after another, and returns the last commit.
func importChain(ctx context.Context, p *pin, parent string, commits []Entry) (string, error) {
	var script importScript
	for _, commit := range commits {
		parent = script.commit(parent, commit.stamp, commit.changes)
	}
	hashes, err := script.run(ctx, p, parent)
	if err != nil {
		return "", err
	}
	return hashes[0], nil
}

// An importScript makes many commits with one git fast-import.
type importScript struct {
	text  strings.Builder
	ref   string // in dsr's git directory, not the user's
	marks int
}

// commit adds a commit, and returns a mark that stands for it as a parent.
func (s *importScript) commit(parent string, stamp stamp, changes []change) (mark string) {
	if s.ref == "" {
		s.ref = "refs/import/" + rand.Text()
	}
	if parent == "" {
		fmt.Fprintf(&s.text, "reset %s\n", s.ref)
	}
	previous := fmt.Sprint(":", s.marks)
	s.marks++
	mark = fmt.Sprint(":", s.marks)
	fmt.Fprintf(&s.text, "commit %s\nmark %s\nauthor %s\ncommitter %s\n", s.ref, mark, stamp.author, stamp.committer)
	fmt.Fprintf(&s.text, "data %d\n%s\n", len(stamp.message), stamp.message)
	// Git goes on from the previous commit by itself, without reading its files again.
	if parent != "" && parent != previous {
		fmt.Fprintf(&s.text, "from %s\n", parent)
	}
	for _, other := range stamp.merged {
		fmt.Fprintf(&s.text, "merge %s\n", other)
	}
	// Deletions go first, as a file may take a folder's place.
	for _, c := range changes {
		if c.to.mode == absentMode {
			fmt.Fprintf(&s.text, "D %s\n", quotePath(c.path))
		}
	}
	for _, c := range changes {
		if c.to.mode != absentMode {
			fmt.Fprintf(&s.text, "M %s %s %s\n", c.to.mode, c.to.hash, quotePath(c.path))
		}
	}
	s.text.WriteString("\n")
	return mark
}

func quotePath(path string) string {
	return `"` + escaper().Replace(path) + `"`
}

// run makes the commits, and returns the hashes of the given marks.
func (s *importScript) run(ctx context.Context, p *pin, marks ...string) ([]string, error) {
	for _, mark := range marks {
		fmt.Fprintf(&s.text, "get-mark %s\n", mark)
	}
	out, err := p.output(ctx, s.text.String()+"done\n", "fast-import", "--quiet", "--done")
	return strings.Fields(out), err
}
