package git

import (
	"context"
	"io"
	"slices"
	"strings"
)

// absentMode is the mode that git gives to a path with nothing at it.
const absentMode = "000000"

// An entry is what a commit holds at one path.
type entry struct{ mode, hash string }

func (e entry) isFile() bool {
	return e.mode != "" && e.mode != absentMode && e.mode != gitlinkMode
}

// A change is a path whose entry differs between two commits.
type change struct {
	path     string
	from, to entry
}

// parseChange reads one record of git's raw diff format.
func parseChange(info, path string) change {
	f := strings.Fields(strings.TrimLeft(info, ":\n"))
	return change{path, entry{f[0], f[2]}, entry{f[1], f[3]}}
}

func paths(changes []change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.path
	}
	return names
}

// diffTree writes the difference between two commits in the format that args ask
// for. They may end with "--" and pathspecs.
func (r *Repo) diffTree(ctx context.Context, w io.Writer, from, to string, args ...string) error {
	p, err := r.pinned(ctx)
	if err != nil {
		return err
	}
	before, after, err := r.treesOf(ctx, from, to)
	if err != nil || before == after {
		return err
	}
	// Git would read the whole index, and use none of it.
	command := []string{"diff-tree", "-r", "--ignore-submodules=none", before, after}
	return p.withoutIndex().stream(ctx, nil, w, append(command, args...)...)
}

func (p *pin) withoutIndex() git {
	return p.withIndex(p.scratch + "/no-index")
}

func (r *Repo) changes(ctx context.Context, from, to string) ([]change, error) {
	var out strings.Builder
	if err := r.diffTree(ctx, &out, from, to, "-z"); err != nil {
		return nil, err
	}
	var changes []change
	for records := strings.Split(out.String(), "\x00"); len(records) > 1; records = records[2:] {
		changes = append(changes, parseChange(records[0], records[1]))
	}
	return changes, nil
}

// Changed returns the paths that differ between two commits, sorted. A renamed
// file gives both of its names.
func (r *Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	changes, err := r.changes(ctx, from, to)
	return slices.Sorted(slices.Values(paths(changes))), err
}

// Holds reports whether a commit has something at a path.
func (r *Repo) Holds(ctx context.Context, commit, path string) (bool, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return false, err
	}
	kind, err := p.withoutIndex().line(ctx, commit+":"+path+"\n", "cat-file", "--batch-check=%(objecttype)")
	return !strings.HasSuffix(kind, " missing"), err
}

// WritePatch writes the whole change between two commits as a patch for git apply.
func (r *Repo) WritePatch(ctx context.Context, w io.Writer, from, to string) error {
	return r.diffTree(ctx, w, from, to, "--binary", "--find-renames")
}
