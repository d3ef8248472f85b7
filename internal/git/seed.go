package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// A seed is what every tree of a pool gets besides its commit.
type seed struct {
	*pin
	gitFiles map[string]string // of the tree's own repository
	included map[string]bool   // ignored files to copy from the checkout
	sparse   map[string]bool   // index entries that the checkout leaves out
}

func (p *Pool) seeded(ctx context.Context) (*seed, error) {
	p.seedMu.Lock()
	defer p.seedMu.Unlock()
	if p.seed != nil {
		return p.seed, nil
	}
	r := p.repo
	pinned, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	if len(pinned.Bypassed) > 0 {
		return nil, errors.New("workspace: Pool was called after the first snapshot")
	}
	if r.checkout.begun.Load() == 0 {
		if _, err := r.Snapshot(ctx); err != nil {
			return nil, err
		}
	}
	r.checkout.mu.Lock()
	defer r.checkout.mu.Unlock()
	s := &seed{pin: pinned, sparse: r.checkout.sparse}
	if s.included, err = includedFiles(ctx, pinned); err != nil {
		return nil, err
	}
	if s.gitFiles, err = r.treeGitFiles(ctx, pinned); err != nil {
		return nil, err
	}
	p.seed = s
	return s, nil
}

// treeGitFiles returns a repository in which an agent sees the user's history,
// branches and tags, but not their remotes, which may hold a token.
func (r *Repo) treeGitFiles(ctx context.Context, p *pin) (map[string]string, error) {
	config := maps.Clone(p.Config)
	delete(config, "lfs.storage")
	config["user.name"], config["user.email"] = p.user()
	config["gc.auto"] = "0"
	files := p.files(config)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	files["objects/info/alternates"] = filepath.Join(r.CommonDir, "objects") + "\n"
	if shallow, err := fsutil.ReadRegular(filepath.Join(r.CommonDir, "shallow"), maxRulesSize); err == nil {
		files["shallow"] = shallow
	}
	var err error
	files["packed-refs"], err = r.userGit().output(ctx, "", "for-each-ref", refFormat, "refs/heads", "refs/tags", "refs/remotes")
	return files, err
}

// includedFiles returns the ignored files that .worktreeinclude names.
func includedFiles(ctx context.Context, p *pin) (map[string]bool, error) {
	list := filepath.Join(p.dir, ".worktreeinclude")
	if info, err := os.Stat(list); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil // a pipe would never be read to its end
	}
	patterns, err := text.ReadFile(list, 1<<20)
	if err != nil {
		return nil, err
	}
	decoded := filepath.Join(p.scratch, "worktreeinclude")
	if err := os.WriteFile(decoded, []byte(strings.ReplaceAll(string(patterns), "\r", "\n")), 0o600); err != nil {
		return nil, err
	}
	named, err := p.list(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-from="+decoded)
	if err != nil {
		return nil, err
	}
	ignored, err := ignoredAmong(ctx, p.git, named)
	included := map[string]bool{}
	for _, name := range ignored {
		// Git names a nested repository by its folder alone.
		err = errors.Join(err, filepath.WalkDir(filepath.Join(p.dir, name), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&^fs.ModeSymlink == 0 {
				included[strings.TrimPrefix(name, p.dir+"/")] = true
			}
			return err
		}))
	}
	return included, err
}

// ignoredAmong returns the paths that the ignore rules in g's work tree match.
func ignoredAmong(ctx context.Context, g git, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var input strings.Builder
	for _, name := range names {
		input.WriteString("./" + name + "\x00") // a leading colon would be pathspec magic
	}
	ignored, err := g.list(ctx, input.String(), "check-ignore", "-z", "--no-index", "--stdin")
	if exitedWith(err, 1) {
		return nil, nil
	}
	for i := range ignored {
		ignored[i] = strings.TrimPrefix(ignored[i], "./")
	}
	return ignored, err
}
