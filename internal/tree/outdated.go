package tree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dsr/internal/deps"
	"dsr/internal/fsutil"
	"dsr/internal/git"
)

// Outdated returns the files that work changed since base for which the
// checkout's packages may no longer do: manifests that name other packages, and
// code of which a copy is installed. It is for work that has no setup.
func (p *Pool) Outdated(ctx context.Context, base, work string) ([]string, error) {
	repo := p.opts.Repo
	changed, err := repo.Changed(ctx, base, work)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	installed, err := p.installedLayer(ctx, base)
	if err != nil {
		return nil, err
	}
	outdated, err := ChangedManifests(ctx, repo, base, work, changed)
	if err != nil {
		return nil, err
	}
	files := os.DirFS(installed.files())
	for name := range installed.manifest {
		source := deps.CopiedFrom(files, name)
		if source == "" {
			continue
		}
		for _, file := range changed {
			if path.Ext(file) == ".py" && fsutil.Within(filepath.Join(repo.Root, file), source) {
				outdated = append(outdated, file)
			}
		}
	}
	slices.Sort(outdated)
	return slices.Compact(outdated), nil
}

// ChangedManifests returns those of the changed files that name other packages in one commit than in another.
func ChangedManifests(ctx context.Context, repo *git.Repo, from, to string, changed []string) ([]string, error) {
	manifests := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !deps.IsManifest(file) })
	if len(manifests) == 0 {
		return nil, nil
	}
	var contents [2]map[string]string
	for i, commit := range []string{from, to} {
		listing, err := repo.List(ctx, commit)
		if err != nil {
			return nil, err
		}
		contents[i], err = repo.Read(ctx, listing, manifests...)
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(manifests, func(file string) bool {
		return !deps.ChangesPackages(file, contents[0][file], contents[1][file])
	}), nil
}
