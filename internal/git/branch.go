package git

import (
	"context"
	"crypto/rand"
	"dsr/internal/fault"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An EntangledError says that the tasks changed what no commit of the user's
// holds, so that a branch can't have the one without the other.
type EntangledError struct{ Files []string }

func (e *EntangledError) Error() string {
	return "the changes build on uncommitted work or on a submodule's files: " + someOf(e.Files)
}

// Branch points the branch name, such as "dsr/RUN", at a copy on head of the
// commits base..tip. With the checkout's snapshot as base, the branch holds the
// tasks' changes and none of the user's uncommitted work; the error is an
// [*EntangledError] where the two can't be parted. It makes no branch without
// commits. A branch that exists only moves forward, and not while checked out.
func (r *Repo) Branch(ctx context.Context, name, head, base, tip string) error {
	p, err := r.pinned(ctx)
	if err != nil || tip == base {
		return err
	}
	if err := r.checkSubmodules(ctx, head, base, tip); err != nil {
		return err
	}
	if base != head {
		if tip, err = r.replay(ctx, p, head, base, tip); err != nil {
			return err
		}
	}
	ref := "refs/heads/" + name
	refs, err := r.Refs(ctx, ref)
	if err != nil {
		return err
	}
	if old := refs[ref]; old != "" {
		shared, err := p.line(ctx, "", "merge-base", old, tip)
		switch {
		case err != nil && !exitedWith(err, 1):
			return err
		case shared == tip:
			return nil
		case shared != old:
			return fault.Errorf("branch %s has commits that are not this run's", name).WithHint("rename it, then resume the run")
		}
	}
	return r.updatingRefs([]string{ref}, func(g git) error {
		return g.run(ctx, "", "branch", "--force", "--no-track", "--no-recurse-submodules", "--", name, tip)
	})
}

// checkSubmodules refuses changes inside a submodule, which no commit of the
// repository around it can hold.
func (r *Repo) checkSubmodules(ctx context.Context, head, base, tip string) error {
	changes, err := r.changes(ctx, head, tip)
	if err != nil {
		return err
	}
	submodules := submodulesAmong(changes)
	if changes, err = r.changes(ctx, base, tip); err != nil {
		return err
	}
	if changes = slices.DeleteFunc(changes, func(c change) bool { return !isUnder(c.path, submodules) }); len(changes) > 0 {
		return &EntangledError{Files: paths(changes)}
	}
	return nil
}

func submodulesAmong(changes []change) map[string]bool {
	submodules := map[string]bool{}
	for _, c := range changes {
		submodules[c.path] = c.from.mode == gitlinkMode
	}
	return submodules
}

// Alone returns the files in which the tip differs from the branch that was made
// of it, which are the user's uncommitted work, and a commit of the tip without that
// work. Unlike the branch's own, it has the submodules' files, as a tree needs them.
func (r *Repo) Alone(ctx context.Context, branch, tip string) (commit string, uncommitted []string, err error) {
	ref := "refs/heads/" + branch
	refs, err := r.Refs(ctx, ref)
	if err != nil || refs[ref] == "" {
		return tip, nil, err
	}
	changes, err := r.changes(ctx, refs[ref], tip)
	submodules := submodulesAmong(changes)
	uncommitted = paths(slices.DeleteFunc(changes, func(c change) bool { return submodules[c.path] || isUnder(c.path, submodules) }))
	if err != nil || len(uncommitted) == 0 {
		return tip, nil, err
	}
	commit, err = r.Overlay(ctx, tip, tip, refs[ref], uncommitted...)
	return commit, uncommitted, err
}

// A step is one commit to copy.
type step struct {
	stamp
	commit  string
	changes []change
}

// replay copies base..tip onto head. Only the commits that meet uncommitted
// work need a merge; each stretch between them takes one process.
func (r *Repo) replay(ctx context.Context, p *pin, head, base, tip string) (string, error) {
	steps, err := readSteps(ctx, p, base, tip)
	for err == nil && len(steps) > 0 {
		var uncommitted []change
		if uncommitted, err = r.changes(ctx, head, base); err != nil {
			break
		}
		n := slices.IndexFunc(steps, meets(uncommitted))
		if n < 0 {
			n = len(steps)
		}
		if n > 0 {
			head, err = importSteps(ctx, p, head, steps[:n])
		} else {
			head, err = r.mergeStep(ctx, p, head, base, steps[0])
			n = 1
		}
		base, steps = steps[n-1].commit, steps[n:]
	}
	return head, err
}

// meets returns a test for whether a step touches one of these paths, or a
// folder above or a file under one.
func meets(changes []change) func(step) bool {
	files, folders := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		files[c.path] = true
		for dir := range parents(c.path) {
			folders[dir] = true
		}
	}
	return func(s step) bool {
		return slices.ContainsFunc(s.changes, func(c change) bool {
			return files[c.path] || folders[c.path] || isUnder(c.path, files)
		})
	}
}

func (r *Repo) mergeStep(ctx context.Context, p *pin, head, base string, s step) (string, error) {
	tree, err := r.mergeTrees(ctx, p, head, base, s.commit)
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return "", &EntangledError{Files: conflict.Files}
	}
	if err != nil {
		return "", err
	}
	return r.commit(ctx, p, tree, head, s.stamp)
}

func readSteps(ctx context.Context, p *pin, base, tip string) ([]step, error) {
	records, err := p.withoutIndex().list(ctx, "", "log", "-z", "--reverse", "--first-parent", "--raw", "--no-abbrev", "--no-renames",
		"--ignore-submodules=none", "--date=raw", "--format=%H%x00%an <%ae> %ad%x00%B", base+".."+tip, "--")
	if err != nil {
		return nil, err
	}
	var steps []step
	for len(records) > 0 {
		s := step{commit: records[0], stamp: stamp{records[1], records[2]}}
		for records = records[3:]; len(records) > 0 && strings.Contains(records[0], ":"); records = records[2:] {
			s.changes = append(s.changes, parseChange(records[0], records[1]))
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func importSteps(ctx context.Context, p *pin, parent string, steps []step) (string, error) {
	quote := escaper().Replace
	ref := "refs/import/" + rand.Text() // in dsr's git directory, not the user's
	var script strings.Builder
	for i, s := range steps {
		fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter %s\ndata %d\n%s\n", ref, s.who, len(s.message), s.message)
		if i == 0 && parent != "" {
			fmt.Fprintf(&script, "from %s\n", parent)
		}
		// Deletions go first, as a file may take a folder's place.
		var writes strings.Builder
		for _, c := range s.changes {
			if c.to.mode == "000000" {
				fmt.Fprintf(&script, "D \"%s\"\n", quote(c.path))
			} else {
				fmt.Fprintf(&writes, "M %s %s \"%s\"\n", c.to.mode, c.to.hash, quote(c.path))
			}
		}
		script.WriteString(writes.String() + "\n")
	}
	return p.line(ctx, script.String()+"get-mark :1\ndone\n", "fast-import", "--quiet", "--done")
}
