package git

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/fsutil"
)

// Recent returns the latest commits that lead to tip, newest first. It leaves out merges, and needs no [Repo.Pin].
func (r *Repo) Recent(ctx context.Context, tip string, count int) ([]Entry, error) {
	if tip == "" {
		return nil, nil
	}
	log, err := readLog(ctx, r.userGit(), tip+"\n", "--no-merges", "--date-order", "--max-count="+strconv.Itoa(count))
	slices.Reverse(log)
	return log, err
}

// IsShallow reports whether the repository was cloned without all of its history.
func (r *Repo) IsShallow() bool { return fsutil.Exists(filepath.Join(r.CommonDir, "shallow")) }

// Relatives returns the other folders on this machine that hold the repository's history or files from it:
// its git directory, its worktrees, the stores that it borrows objects from, and remotes on the same disk.
func (r *Repo) Relatives(ctx context.Context) ([]string, error) {
	g := r.userGit()
	worktrees, err := g.list(ctx, "", "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	remotes, err := g.list(ctx, "", "config", "-z", "--get-regexp", `^remote\..*\.url$`)
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	dirs := []string{r.CommonDir}
	add := func(from, path string) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(from, path)
		}
		if fsutil.IsDir(path) && fsutil.Resolve(path) != r.Root {
			dirs = append(dirs, fsutil.Resolve(path))
		}
	}
	for _, record := range worktrees {
		if dir, ok := strings.CutPrefix(record, "worktree "); ok {
			add(r.Root, dir)
		}
	}
	for _, record := range remotes {
		_, url, _ := strings.Cut(record, "\n")
		add(r.Root, strings.TrimPrefix(url, "file://"))
	}
	objects := filepath.Join(r.CommonDir, "objects")
	alternates, _ := fsutil.ReadRegular(filepath.Join(objects, "info", "alternates"), 1<<20) // Most have none.
	for line := range strings.Lines(alternates) {
		add(objects, strings.TrimSpace(line))
	}
	return dirs, nil
}
