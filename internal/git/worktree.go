package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
)

// A Worktree is a folder with a commit's files, and an index of them that is out
// of an agent's reach. It is no linked worktree: it takes no lock and leaves no
// entry in the user's repository, and dsr never reads the .git inside it.
type Worktree struct {
	*Template
	dir, index string
	mount      Mount
}

// A Mount is a folder that only some processes can see.
type Mount interface {
	// Path returns the name by which this process reaches the files.
	Path() string
	// Run runs a command where the folder is at its own name.
	Run(context.Context, *exec.Cmd) error
}

// At returns the worktree with the given folder and index file. It touches nothing.
func (t *Template) At(dir, index string) Worktree {
	return Worktree{Template: t, dir: dir, index: index}
}

// Through returns the worktree whose folder is a mount.
func (w Worktree) Through(mount Mount) Worktree {
	w.mount = mount
	return w
}

func (w Worktree) git() git {
	g := w.pin.in(w.dir).withIndex(w.index)
	g.mount = w.mount
	return g
}

// folder returns the name by which this process reaches g's work tree.
func (g git) folder() string {
	if g.mount != nil {
		return g.mount.Path()
	}
	return g.dir
}

// Create fills an empty folder with a commit's files.
func (w Worktree) Create(ctx context.Context, commit string) error {
	if err := w.markSparse(ctx, commit); err != nil {
		return err
	}
	if err := w.Reset(ctx, commit); err != nil {
		return err
	}
	return w.backdate(ctx)
}

// Reset makes every file of a commit what it is there, and removes the other tracked files.
func (w Worktree) Reset(ctx context.Context, commit string) error {
	return w.git().run(ctx, "", "read-tree", "--reset", "-u", commit)
}

// Switch goes from the commit that the index holds to another. It looks at no
// file on which the two agree.
func (w Worktree) Switch(ctx context.Context, from, to string) error {
	before, after, err := w.repo.treesOf(ctx, from, to)
	if err != nil || before == after {
		return err
	}
	return w.git().run(ctx, "", "read-tree", "--reset", "-u", before, after)
}

// markSparse leaves out the files that the checkout does, which a partial clone
// may not even have.
func (w Worktree) markSparse(ctx context.Context, commit string) error {
	if len(w.sparse) == 0 {
		return nil
	}
	g := w.git()
	if err := g.run(ctx, "", "read-tree", commit); err != nil {
		return err
	}
	entries, err := g.list(ctx, "", "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if w.sparse[entry] {
			_, name, _ := strings.Cut(entry, "\t")
			names = append(names, name)
		}
	}
	return g.feed(ctx, names, "update-index", "-z", "--skip-worktree", "--stdin")
}

// backdate makes new files older than their index. Git can't trust the time of a
// file from the same second, and would read it all again in each command.
func (w Worktree) backdate(ctx context.Context) error {
	index, err := os.Stat(w.index)
	if err != nil {
		return err
	}
	second := index.ModTime().Truncate(time.Second)
	earlier := unix.NsecToTimeval(second.Add(-time.Second).UnixNano())
	err = filepath.WalkDir(w.dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.ModTime().Before(second) {
			return err
		}
		return unix.Lutimes(name, []unix.Timeval{earlier, earlier})
	})
	if err != nil {
		return err
	}
	return w.git().run(ctx, "", "update-index", "-q", "--ignore-submodules", "--refresh")
}

// Tracked returns the files that the index holds, less those that a sparse checkout leaves out.
func (w Worktree) Tracked(ctx context.Context) ([]string, error) {
	records, err := w.git().list(ctx, "", "ls-files", "-z", "-t")
	var names []string
	for _, record := range records {
		if name, ok := strings.CutPrefix(record, "H "); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// A Scope limits a snapshot of a worktree.
type Scope struct {
	// Only names the files and folders that may differ from the index. Nil is all.
	Only []string
	// Skip reports whether to leave out a file that the index lacks.
	Skip func(name string) bool
}

// Snapshot returns a child of parent that holds the worktree's files, without
// ignored ones, or parent itself when nothing differs. It goes by the files alone,
// whatever an agent did with git. The set has the commit's files within the scope.
func (w Worktree) Snapshot(ctx context.Context, parent string, scope Scope) (string, map[string]bool, error) {
	temp, err := os.MkdirTemp(filepath.Dir(w.index), ".dsr-step")
	if err != nil {
		return "", nil, err
	}
	defer fsutil.Discard(temp)
	index := filepath.Join(temp, "index")
	if err := ShareIndex(w.index, index); err != nil {
		return "", nil, err
	}
	g := w.git().withIndex(index)
	s := w.pin.newScan(g, scope.Skip)
	s.only, s.held = scope.Only, map[string]bool{}
	if err := s.run(ctx); err != nil {
		return "", nil, err
	}
	tree, err := writeTree(ctx, g)
	if err != nil {
		return "", nil, err
	}
	commit, err := w.repo.snapshotOf(ctx, w.pin, tree, parent)
	return commit, s.held, err
}

// ShareIndex gives an index a second name. Git replaces an index and never edits
// one, so a link is as good as a copy.
func ShareIndex(index, name string) error {
	err := os.Link(index, name)
	if err == nil {
		return nil
	}
	return copyFile(filepath.Dir(name), filepath.Base(name), index)
}

// Force returns a child of commit that also holds the named files of the
// worktree, even if git ignores them, or commit itself if that adds nothing.
func (w Worktree) Force(ctx context.Context, commit string, names []string) (string, error) {
	disk := newProber(w.git().folder())
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return disk.kind(name) != file })
	if len(names) == 0 {
		return commit, nil
	}
	return w.repo.amend(ctx, commit, func(_ *pin, g git) error {
		g.mount = w.mount
		return g.in(w.dir).feed(ctx, names, "update-index", "-z", "--add", "--replace", "--stdin")
	})
}

// A History is what the repository inside a worktree starts with.
type History struct {
	// Head is checked out. Files is the commit that the worktree holds, so `git
	// diff` shows the change between the two.
	Head, Files string
	// Objects is the user's object folder, by the name that it has for an agent.
	// With "" the repository has Head alone: no other commit, branch or tag.
	Objects string
}

// AddRepository gives an agent a .git of its own, for its commits and stashes.
func (w Worktree) AddRepository(ctx context.Context, h History) error {
	dir := filepath.Join(w.git().folder(), ".git")
	files := maps.Clone(w.gitFiles)
	files["HEAD"] = h.Head + "\n"
	if h.Objects == "" {
		delete(files, "packed-refs")
		files["shallow"] = h.Head + "\n"
	} else {
		files["objects/info/alternates"] = h.Objects + "\n"
	}
	// A copy, since an agent could write through a link.
	err := errors.Join(makeGitDir(dir, files), copyFile(dir, "index", w.index))
	if err == nil && h.Objects == "" {
		err = w.packInto(ctx, dir, h.Head)
	}
	if err != nil || h.Head == h.Files {
		return err
	}
	return w.git().withIndex(filepath.Join(w.dir, ".git", "index")).run(ctx, "", "read-tree", "--reset", h.Head)
}

// SetObjects tells the repository inside the worktree that the user's objects have another name.
func (w Worktree) SetObjects(objects string) error {
	root, err := os.OpenRoot(w.git().folder())
	if err != nil {
		return err
	}
	defer root.Close()
	const alternates = ".git/objects/info/alternates"
	if err := root.Remove(alternates); err != nil {
		return err
	}
	return root.WriteFile(alternates, []byte(objects+"\n"), 0o600)
}

// packInto gives a git directory one commit and its files.
func (w Worktree) packInto(ctx context.Context, gitDir, commit string) error {
	objects, err := w.pin.output(ctx, "", "rev-list", "--objects", "--no-walk", "--missing=allow-any", commit)
	if err != nil {
		return err
	}
	// Git writes a pack beside the user's own and renames it, which fails across disks.
	pack, err := os.CreateTemp(filepath.Dir(w.index), ".dsr-pack")
	if err != nil {
		return err
	}
	defer fsutil.Discard(pack.Name())
	defer pack.Close()
	err = w.pin.stream(ctx, strings.NewReader(objects), pack, "pack-objects", "-q", "--stdout", "--window=0")
	if err != nil {
		return err
	}
	if _, err := pack.Seek(0, 0); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(gitDir, "objects", "pack"), 0o700); err != nil {
		return err
	}
	own := w.git().with("GIT_OBJECT_DIRECTORY=" + filepath.Join(w.dir, ".git", "objects"))
	return own.stream(ctx, pack, nil, "index-pack", "--stdin")
}
