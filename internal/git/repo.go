// Package git does all of dsr's work with git: snapshots of a checkout,
// a pool of trees for tasks, merges, and bringing a result back.
//
// Start with [Find] and [Repo.Pin]. Commits are hashes, and the empty string
// stands for a commit without files. Paths are relative to [Repo.Root] and use
// slashes. Each step is safe for concurrent use, to repeat, and to be killed in.
//
// Whatever reads or writes files runs in a git directory of dsr's own, which
// shares the user's objects and holds a copy of their settings from before the
// run. So nothing that an agent writes can make git run a program.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"
)

// ErrNoRepo is what [Find] returns outside git.
var ErrNoRepo = errors.New("not in a git repository")

// A Repo is the user's checkout.
type Repo struct {
	Root   string // the top folder, with symlinks resolved
	Prefix string // the folder given to Find, relative to Root; "" for Root itself

	GitDir    string // holds HEAD and the index
	CommonDir string // holds objects and refs; differs from GitDir in a linked worktree

	pinDir string
	pinMu  sync.Mutex
	pin    *pin
	pooled bool

	private bool

	baseOnce sync.Once
	base     git

	trees    sync.Map // the tree of each commit seen
	checkout checkout
}

// Find returns the checkout that holds dir. It starts no process.
func Find(dir string) (*Repo, error) {
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	found, ok := gitdir.Find(dir)
	if !ok {
		return nil, ErrNoRepo
	}
	prefix := strings.TrimPrefix(dir[len(found.Root):], "/")
	return &Repo{Root: found.Root, Prefix: prefix, GitDir: found.GitDir, CommonDir: found.CommonDir}, nil
}

// Private returns a Repo for a folder outside git, and keeps its objects in
// gitDir. It needs no [Repo.Pin].
func Private(ctx context.Context, dir, gitDir string) (*Repo, error) {
	root, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	if err := makeGitDir(gitDir, map[string]string{"HEAD": unborn}); err != nil {
		return nil, err
	}
	gitDir, err = resolve(gitDir)
	if err != nil {
		return nil, err
	}
	r := &Repo{Root: root, GitDir: gitDir, CommonDir: gitDir, pinDir: filepath.Join(gitDir, "dsr"), private: true}
	if _, err := r.pinned(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// IsPrivate reports whether [Private] made the Repo, so that the user's git does not know of it.
func (r *Repo) IsPrivate() bool { return r.private }

// Pin names a folder of the run's own, out of agents' reach, for dsr's git
// directory. Call it before any method but Head, TreeOf, Keep, KeepAll, Refs
// and Drop. It touches nothing: the first of the other methods copies the user's
// git settings there, so call one before an agent can write to the checkout.
// Name the same folder to resume, apply or undo the run, and those settings
// still hold.
func (r *Repo) Pin(dir string) {
	r.pinDir = fsutil.Abs(dir)
}

// Close frees the scratch files of a Repo. Neither it nor its pools may be used again.
func (r *Repo) Close() error {
	r.pinMu.Lock()
	defer r.pinMu.Unlock()
	p := r.pin
	if p == nil {
		return nil
	}
	r.pin = nil
	return p.lock.Close()
}

// Head returns the commit that is checked out, or "" before the first commit.
func (r *Repo) Head(ctx context.Context) (string, error) {
	head, err := r.userGit().line(ctx, "", "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if exitedWith(err, 1) {
		return "", nil
	}
	return head, err
}

// TreeOf returns the hash of a commit's files. It fails if the repository lacks
// the commit.
func (r *Repo) TreeOf(ctx context.Context, commit string) (string, error) {
	if tree, ok := r.trees.Load(commit); ok {
		return tree.(string), nil
	}
	args := []string{"rev-parse", "--quiet", "--verify", "--end-of-options", commit + "^{tree}"}
	if commit == "" {
		args = []string{"hash-object", "-t", "tree", "--stdin"}
	}
	tree, err := r.userGit().line(ctx, "", args...)
	if exitedWith(err, 1) {
		return "", fmt.Errorf("%s has no commit %s", r.Root, commit)
	}
	if err != nil {
		return "", err
	}
	r.trees.Store(commit, tree)
	return tree, nil
}

func resolve(dir string) (string, error) {
	return filepath.EvalSymlinks(fsutil.Abs(dir))
}

const unborn = "ref: refs/heads/main\n"

// makeGitDir lays out a git directory with the given files.
func makeGitDir(dir string, files map[string]string) error {
	for _, sub := range []string{"objects/info", "refs", "info"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
