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
	"testing"

	"dsr/internal/testenv"
)

func TestMain(m *testing.M) {
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "GIT_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
		"XDG_CONFIG_HOME": "/nonexistent"} {
		_ = os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// A fixture is a user's checkout and a run in it.
type fixture struct {
	testing.TB
	*Repo
	state string
}

// commitAll is shell that commits every file.
const commitAll = "\ngit add -A; git commit -qm files\n"

// newFixture runs script in a new repository.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	testenv.Need(t, "git")
	dir := filepath.Join(t.TempDir(), "my 项目")
	ok(t, os.Mkdir(dir, 0o755))
	sh(t, dir, "git init -q --template= -b main; mkdir .git/hooks .git/info\n"+script)
	return open(t, dir, filepath.Join(t.TempDir(), "dsr's state"))
}

// inPlace is a new run in the same checkout, with no worktrees.
func (f *fixture) inPlace() *fixture {
	repo, err := Find(f.Root)
	ok(f, err)
	state := f.TempDir()
	repo.Pin(filepath.Join(state, "git"))
	return &fixture{TB: f.TB, Repo: repo, state: state}
}

// open is what a new process does.
func open(t testing.TB, dir, state string) *fixture {
	t.Helper()
	repo, err := Find(dir)
	ok(t, err)
	repo.Pin(filepath.Join(state, "git"))
	repo.UseWorktrees()
	return &fixture{t, repo, state}
}

func (f *fixture) reopen() *fixture { return open(f.TB, f.Root, f.state) }

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=u", "GIT_AUTHOR_EMAIL=u@example.com", "GIT_COMMITTER_NAME=u",
		"GIT_COMMITTER_EMAIL=u@example.com",
		"GIT_ALLOW_PROTOCOL=file", "GIT_OPTIONAL_LOCKS=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (f *fixture) sh(script string) string {
	f.Helper()
	return sh(f, f.Root, script)
}

// prints checks what a script prints in the checkout.
func (f *fixture) prints(script, want string) {
	f.Helper()
	equal(f, f.sh(script), want)
}

func (f *fixture) must(value string, err error) string {
	f.Helper()
	ok(f, err)
	return value
}

func (f *fixture) head() string {
	f.Helper()
	return f.must(f.Head(f.Context()))
}

func (f *fixture) snapshot() string {
	f.Helper()
	return f.must(f.Snapshot(f.Context()))
}

// A testTree is a worktree as a task gets it.
type testTree struct {
	Dir   string
	files Worktree
}

func (f *fixture) get(commit string) testTree {
	f.Helper()
	ctx, slot := f.Context(), f.TempDir()
	template, err := f.Template(ctx)
	ok(f, err)
	dir := filepath.Join(slot, filepath.Base(f.Root))
	files := template.At(dir, filepath.Join(slot, "index"))
	ok(f, os.Mkdir(dir, 0o755))
	ok(f, files.Create(ctx, commit))
	ok(f, files.AddRepository(ctx, History{Head: commit, Files: commit, Objects: filepath.Join(f.CommonDir, "objects")}))
	return testTree{dir, files}
}

func (t testTree) Snapshot(ctx context.Context, parent string) (string, error) {
	commit, _, err := t.files.Snapshot(ctx, parent, Scope{Skip: func(string) bool { return false }})
	return commit, err
}

// work runs script in a tree, as an agent would, and returns the snapshot.
func (f *fixture) work(from, script string) string {
	f.Helper()
	tree := f.get(from)
	sh(f, tree.Dir, script)
	return f.must(tree.Snapshot(f.Context(), from))
}

// task merges the work of script onto tip.
func (f *fixture) task(tip, script string) string {
	f.Helper()
	return f.must(f.Merge(f.Context(), tip, tip, f.work(tip, script), script))
}

// branch points a branch at the commits base..tip, without the uncommitted work in base.
func (f *fixture) branch(name, head, base, tip string) error {
	commit, err := f.Detach(f.Context(), head, base, tip)
	if err != nil {
		return err
	}
	return f.MoveBranch(f.Context(), name, commit)
}

func (f *fixture) changed(from, to string) string {
	f.Helper()
	files, err := f.Changed(f.Context(), from, to)
	ok(f, err)
	return strings.Join(files, " ")
}

func (f *fixture) apply(from, to string, only ...string) string {
	f.Helper()
	files, err := f.Apply(f.Context(), from, to, only...)
	ok(f, err)
	return strings.Join(files, " ")
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func as[E error](t testing.TB, err error) E {
	t.Helper()
	typed, found := errors.AsType[E](err)
	if !found {
		t.Fatalf("got error %v, want a %T", err, typed)
	}
	return typed
}

// contents returns the type and bytes of each file under dir, but git's own.
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	ok(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(name, dir+"/")
		switch {
		case err != nil:
		case rel == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			files[rel], err = os.Readlink(name)
		case entry.Type().IsRegular():
			info, _ := entry.Info()
			data, _ := os.ReadFile(name)
			files[rel] = (info.Mode() & 0o100).String() + string(data)
		case !entry.IsDir():
			files[rel] = "special"
		}
		return err
	}))
	return files
}

func sameFiles(t testing.TB, got, want map[string]string) {
	t.Helper()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		if got[name] != want[name] {
			t.Fatalf("%q is %q, want %q", name, got[name], want[name])
		}
	}
}
