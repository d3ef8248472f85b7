package git

import (
	"context"
	"fmt"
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

const maxDiff = 256 << 10

// Diff returns the change between two commits as a patch for people: that of
// the given paths, or of all. Past 256 KiB it says how much is left out.
func (r *Repo) Diff(ctx context.Context, from, to string, only ...string) (string, error) {
	const pathsAtOnce = 200 // A command line has a limit.
	groups := [][]string{nil}
	if len(only) > 0 {
		groups = slices.Collect(slices.Chunk(only, pathsAtOnce))
	}
	var patch headWriter
	for _, group := range groups {
		args := []string{"--patch", "--find-renames", "--"}
		for _, path := range group {
			args = append(args, ":(top,literal)"+path)
		}
		if err := r.diffTree(ctx, &patch, from, to, args...); err != nil {
			return "", err
		}
	}
	shown := string(patch.head)
	if patch.total > len(shown) {
		shown = shown[:strings.LastIndexByte(shown, '\n')+1]
		shown += fmt.Sprintf("[%d bytes left out]\n", patch.total-len(shown))
	}
	return strings.ToValidUTF8(shown, "\uFFFD"), nil
}

// A headWriter keeps the first maxDiff bytes, and counts the rest.
type headWriter struct {
	head  []byte
	total int
}

func (w *headWriter) Write(p []byte) (int, error) {
	w.head = append(w.head, p[:min(len(p), maxDiff-len(w.head))]...)
	w.total += len(p)
	return len(p), nil
}
