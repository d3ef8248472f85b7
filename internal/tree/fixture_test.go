package tree

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
	"dsr/internal/testenv"
)

// A fixture is a user's checkout, and one process of a run in it.
type fixture struct {
	testing.TB
	dir, state string
	repo       *git.Repo
	box        *sandbox.Sandbox
	pool       *Pool
	base       string
	// setups and touchedSetups count those that ran.
	setups, touchedSetups atomic.Int64
}

const (
	commitAll = "\ngit add -A; git commit -qm files\n"
	stateName = "dsr's: state, here"
)

// newFixture runs script in a new repository, which has a sibling folder.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	testenv.Need(t, "git")
	dir := fsutil.Resolve(t.TempDir())
	t.Cleanup(func() { fsutil.Discard(dir) })
	f := &fixture{TB: t, dir: dir, state: filepath.Join(dir, stateName)}
	ok(t, os.MkdirAll(filepath.Join(dir, "code", "my 项目"), 0o755))
	f.user("git init -q --template= -b main; mkdir .git/info ../sibling; echo near >../sibling/file\n" + script)
	return f.restart(sandbox.Options{Off: os.Getenv(hostVariable) == "sandbox off"})
}

// restart returns what a new process of the run has.
func (f *fixture) restart(opts sandbox.Options) *fixture {
	f.Helper()
	repo, err := git.Find(filepath.Join(f.dir, "code", "my 项目"))
	ok(f, err)
	repo.Pin(filepath.Join(f.state, "git"))
	repo.UseWorktrees()
	opts.Hide = []string{f.state}
	box, err := sandbox.New(opts)
	if err != nil {
		f.Skip(err)
	}
	next := &fixture{TB: f.TB, dir: f.dir, state: f.state, repo: repo, box: box, base: f.base}
	next.pool = NewPool(Options{Repo: repo, Dir: filepath.Join(f.state, "trees"), Sandbox: box})
	if os.Getenv(hostVariable) == "no overlays" {
		_, _ = next.pool.storage.get(func() (storage, error) { return copies{}, nil })
	}
	f.Cleanup(func() { ok(f, box.Close()) })
	if next.base == "" {
		next.base, err = repo.Snapshot(f.Context())
		ok(f, err)
	}
	return next
}

// user runs a script in the checkout, as its owner.
func (f *fixture) user(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Join(f.dir, "code", "my 项目")
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=u", "GIT_AUTHOR_EMAIL=u@example.com",
		"GIT_COMMITTER_NAME=u", "GIT_COMMITTER_EMAIL=u@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// setup returns one that counts its runs.
func (f *fixture) setup(script string, inputs ...string) Setup {
	run := func(ctx context.Context, _ *Tree, cell *sandbox.Cell, touched bool) error {
		f.setups.Add(1)
		if touched {
			f.touchedSetups.Add(1)
		}
		result, err := cell.Run(ctx, sandbox.Command{Script: "set -e\n" + script, Network: !touched})
		if err == nil && result.ExitCode != 0 {
			return &exec.Error{Name: result.Output, Err: os.ErrInvalid}
		}
		return err
	}
	return Setup{Script: script, Inputs: inputs, Run: run}
}

func (f *fixture) open(commit string, setup Setup) *Tree {
	f.Helper()
	t, err := f.pool.Open(f.Context(), Spec{Base: f.base, From: commit, Work: commit, Setup: setup})
	ok(f, err)
	f.Cleanup(t.Leave)
	return t
}

// try runs a script in a tree, as an agent would.
func (f *fixture) try(t *Tree, script string) sandbox.Result {
	f.Helper()
	cell, err := f.box.Open(t.Area())
	ok(f, err)
	defer cell.Close()
	result, err := cell.Run(f.Context(), sandbox.Command{Script: "set -e\n" + script})
	ok(f, err)
	result.Output = strings.TrimSuffix(result.Output, "\n")
	return result
}

func (f *fixture) run(t *Tree, script string) string {
	f.Helper()
	result := f.try(t, script)
	if result.ExitCode != 0 {
		f.Fatalf("%s: %+v", script, result)
	}
	return result.Output
}

func (f *fixture) collect(t *Tree) Change {
	f.Helper()
	change, err := t.Collect(f.Context(), t.Start)
	ok(f, err)
	return change
}

// work returns the commit that a script makes of another.
func (f *fixture) work(from, script string) string {
	f.Helper()
	t := f.open(from, Setup{})
	defer t.Release()
	f.run(t, script)
	return f.collect(t).Work
}

func (f *fixture) changed(from, to string) string {
	f.Helper()
	files, err := f.repo.Changed(f.Context(), from, to)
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
