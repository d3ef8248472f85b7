package inplace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dsr/internal/deps"
	"dsr/internal/fsutil"
	"dsr/internal/toolchain"
	"dsr/internal/tree"
	"dsr/internal/workspace"
)

// installSlack allows for what an installer writes just after its own record.
const installSlack = 2 * time.Second

// packages is what a look at the installed packages finds of a task's doing.
type packages struct {
	// installed is when the task last ran an installer, if it has.
	installed time.Time
	// written holds the other installed files that it changed, and when.
	written map[string]time.Time
	// copied holds the folders of the project whose code is installed as a copy.
	copied []string
	// steering holds the ignored files that it wrote and that a test runner obeys.
	steering []string
}

// inspectPackages notes in a change whether the installed packages can be trusted to check it.
func (s *site) inspectPackages(ctx context.Context, change *workspace.Change) error {
	repo := s.w.opts.Repo
	if s.task.Verify == "" {
		return nil
	}
	found, err := s.findPackages(ctx)
	if err != nil {
		return err
	}
	sinceInstall := func(at time.Time) bool { return at.After(found.installed.Add(installSlack)) }
	for _, path := range slices.Sorted(maps.Keys(found.written)) {
		if sinceInstall(found.written[path]) {
			change.Tampered = append(change.Tampered, path)
		}
	}
	change.Tampered = append(change.Tampered, found.steering...)
	if s.task.Setup != "" {
		return nil
	}
	inputs, err := tree.ChangedManifests(ctx, repo, change.From, change.Work, change.Files)
	for _, file := range change.Files {
		isIn := func(dir string) bool { return fsutil.Within(filepath.Join(repo.Root, file), dir) }
		if filepath.Ext(file) == ".py" && slices.ContainsFunc(found.copied, isIn) {
			inputs = append(inputs, file)
		}
	}
	change.Outdated = slices.DeleteFunc(inputs, func(file string) bool {
		at, err := fsutil.ChangeTime(filepath.Join(repo.Root, file))
		return err == nil && !sinceInstall(at)
	})
	return err
}

func (s *site) findPackages(ctx context.Context) (packages, error) {
	root, found := s.w.opts.Repo.Root, packages{written: map[string]time.Time{}}
	project := os.DirFS(root)
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case entry.IsDir() && (deps.IsBuildCache(path) || entry.Name() == "__pycache__"):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		if source := deps.CopiedFrom(project, path); source != "" {
			found.copied = append(found.copied, source)
		}
		at, _ := fsutil.ChangeTime(filepath.Join(root, path))
		switch byTool := s.written.Has(path); {
		case !byTool && (!during(s.busy, at) || !at.After(s.entered)): // the latter is what setup had just made
		case !byTool && deps.IsInstallRecord(path):
			found.installed = slices.MaxFunc([]time.Time{found.installed, at}, time.Time.Compare)
		default:
			found.written[path] = at
		}
		return nil
	}
	names, err := s.w.opts.Repo.Ignored(ctx)
	for _, name := range names {
		switch {
		case deps.IsInstalled(project, name):
			_ = fs.WalkDir(project, name, visit) // visit returns no error
		case toolchain.SteersRunner(filepath.Base(name)) && s.wroteTo(name):
			found.steering = append(found.steering, name)
		}
	}
	return found, err
}

// wroteTo reports whether a file that exists was last changed by one of the task's agents.
func (s *site) wroteTo(path string) bool {
	at, err := fsutil.ChangeTime(filepath.Join(s.w.opts.Repo.Root, path))
	return err == nil && (s.written.Has(path) || during(s.busy, at) && at.After(s.entered))
}
