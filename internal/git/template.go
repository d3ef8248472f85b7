package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// A Template is what the worktrees of a run take from the checkout, besides their commits.
type Template struct {
	repo     *Repo
	pin      *pin
	gitFiles map[string]string // of a worktree's own repository
	sparse   map[string]bool   // index entries that the checkout leaves out
}

// UseWorktrees says that no agent works in the checkout, so that filters whose
// programs live there are safe to run. Call it before the run's first snapshot.
func (r *Repo) UseWorktrees() {
	r.pinMu.Lock()
	defer r.pinMu.Unlock()
	r.pooled = true
}

// indexed returns the pin once a snapshot has filled its index.
func (r *Repo) indexed(ctx context.Context) (*pin, error) {
	if r.checkout.begun.Load() == 0 {
		if _, err := r.Snapshot(ctx); err != nil {
			return nil, err
		}
	}
	return r.pinned(ctx)
}

// Template reads the checkout's settings, branches and tags.
func (r *Repo) Template(ctx context.Context) (*Template, error) {
	p, err := r.indexed(ctx)
	if err != nil {
		return nil, err
	}
	t := &Template{repo: r, pin: p}
	r.checkout.mu.Lock()
	t.sparse = r.checkout.sparse
	r.checkout.mu.Unlock()
	t.gitFiles, err = r.worktreeGitFiles(ctx, p)
	return t, err
}

// worktreeGitFiles returns a repository in which an agent sees the user's
// branches and tags, but not their remotes' addresses, which may hold a token.
func (r *Repo) worktreeGitFiles(ctx context.Context, p *pin) (map[string]string, error) {
	config := maps.Clone(p.Config)
	delete(config, "lfs.storage")
	config["user.name"], config["user.email"] = p.user()
	config["gc.auto"] = "0"
	// The user's key is out of an agent's reach, and these commits never leave the worktree.
	config["commit.gpgsign"], config["tag.gpgsign"] = "false", "false"
	files := p.files(config)
	const mostShallow = 64 << 20
	files["shallow"], _ = fsutil.ReadRegular(filepath.Join(r.CommonDir, "shallow"), mostShallow)
	var err error
	files["packed-refs"], err = r.userGit().output(ctx, "",
		"for-each-ref", refFormat, "refs/heads", "refs/tags", "refs/remotes")
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files, err
}

// Ignored returns what the checkout holds and git ignores. A folder of nothing
// else stands for its files.
func (r *Repo) Ignored(ctx context.Context) ([]string, error) {
	p, err := r.indexed(ctx)
	if err != nil {
		return nil, err
	}
	names, err := p.list(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return withoutSlashes(names), err
}

// Included returns the ignored files of the checkout that its .worktreeinclude
// names. A nested repository stands for its files.
func (t *Template) Included(ctx context.Context) ([]string, error) {
	list := filepath.Join(t.repo.Root, ".worktreeinclude")
	info, err := os.Stat(list)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil // a pipe would never be read to its end
	}
	patterns, err := text.ReadFile(list, 1<<20)
	if err != nil {
		return nil, err
	}
	decoded := filepath.Join(t.pin.scratch, "worktreeinclude")
	err = os.WriteFile(decoded, []byte(strings.ReplaceAll(string(patterns), "\r", "\n")), 0o600)
	if err != nil {
		return nil, err
	}
	named, err := t.pin.list(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-from="+decoded)
	if err != nil {
		return nil, err
	}
	ignored, err := ignoredAmong(ctx, t.pin.git, named)
	return withoutSlashes(ignored), err
}

func withoutSlashes(names []string) []string {
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names
}

// ignoredAmong returns the paths that the ignore rules in g's work tree match.
func ignoredAmong(ctx context.Context, g git, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = "./" + name // a leading colon would be pathspec magic
	}
	ignored, err := g.list(ctx, terminated(names), "check-ignore", "-z", "--no-index", "--stdin")
	if exitedWith(err, 1) {
		return nil, nil
	}
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, err
}
