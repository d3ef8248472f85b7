package run

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dsr/internal/check"
	"dsr/internal/fsutil"
	"dsr/internal/gate"
	"dsr/internal/profile"
	"dsr/internal/toolchain"
)

// newGates returns what work must pass, in order.
func (p *parts) newGates() []gate.Gate {
	repo, opts := p.changes.Repo, p.services.runner.opts
	var dir string
	if repo != nil {
		dir = repo.Prefix
	}
	sandbox := p.commands.Sandbox
	return []gate.Gate{
		gate.Protect{Dir: dir},
		gate.Stray{Files: repo, Journal: p.journal, Head: func() string { return p.base.Checkout().Head }},
		gate.Change{},
		&gate.Verify{
			Checker: p.checker, Files: repo, Apart: sandbox != nil && sandbox.KeepsCellsApart(), SiteDiffers: p.siteDiffers,
			Slow: check.Slow{StateDir: opts.StateDir, Project: opts.Dir}, FoundLimit: gate.FoundLimit,
		},
		&gate.Originals{
			Checker: p.checker, Files: repo, Dir: dir, Base: func() string { return p.base.Resolve("") },
			Elsewhere: p.services.plan.Elsewhere,
		},
		gate.Review{Files: repo, Journal: p.journal},
	}
}

// hasIgnoredFiles reports whether the checkout has files that a copy of it would lack.
func (l *inPlace) hasIgnoredFiles(ctx context.Context) bool {
	ignored, err := l.repo.IgnoredPaths(ctx)
	return err != nil ||
		slices.ContainsFunc(ignored, func(path string) bool { return !toolchain.IsInstalledOrCached(path) })
}

// asLoaded returns settings as they are: no agent had worked on the checkout when they were read.
func asLoaded(_ context.Context, settings profile.Settings, _ string) (profile.Settings, error) {
	return settings, nil
}

// settingsAt returns settings with the agent files, prompts and instructions that a commit has. A run that
// is resumed in place has read those from files that its agents could edit.
func (l *inPlace) settingsAt(ctx context.Context, settings profile.Settings, commit string) (profile.Settings, error) {
	if !l.resumed || commit == "" {
		return settings, nil
	}
	return l.parts.loadSettings(ctx, settings, commit)
}

// loadSettings returns settings whose project files are read from a commit.
func (p *parts) loadSettings(ctx context.Context, settings profile.Settings, commit string) (profile.Settings, error) {
	scratch, err := fsutil.NewScratch(filepath.Join(p.services.run.Dir, "base"))
	if err != nil {
		return settings, err
	}
	defer scratch.Close()
	if err := p.writeMarkdown(ctx, commit, scratch.Dir); err != nil {
		return settings, err
	}
	dir := filepath.Join(scratch.Dir, p.changes.Repo.Prefix)
	project, err := profile.LoadProject(dir, scratch.Dir, p.services.runner.home)
	if err != nil {
		return settings, err
	}
	project.Dir, project.Root = settings.Project.Dir, settings.Project.Root
	settings.Project = project
	return settings, nil
}

// writeMarkdown writes a commit's Markdown files into a folder.
func (p *parts) writeMarkdown(ctx context.Context, commit, dir string) error {
	files, err := p.changes.Repo.Files(ctx, commit)
	if err != nil {
		return err
	}
	paths := map[string][]string{} // by hash
	for path, hash := range files {
		if filepath.Ext(path) == ".md" && filepath.IsLocal(path) {
			paths[hash] = append(paths[hash], filepath.Join(dir, path))
		}
	}
	var errs []error
	err = p.changes.Repo.ReadBlobs(ctx, slices.Collect(maps.Keys(paths)), func(hash, content string) {
		for _, path := range paths[hash] {
			errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		}
	})
	return errors.Join(append(errs, err)...)
}
