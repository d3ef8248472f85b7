package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
)

// project has a lock file, and install makes packages of it that name the tree as a virtual environment's do.
const (
	project = "echo 1 >lock; echo user >code; echo deps >.gitignore" + commitAll
	install = `mkdir deps; cp lock deps/version; printf 'cat "%s/code"' "$PWD" >deps/run; ln -s "$PWD/code" deps/link`
)

func TestTreesThatStartAlikeShareOneSetup(t *testing.T) {
	f := newFixture(t, project)
	trees := make([]*Tree, 6)
	var group errgroup.Group
	for i := range trees {
		group.Go(func() (err error) {
			trees[i], err = f.pool.Open(t.Context(), Spec{Base: f.base, From: f.base, Work: f.base, Setup: f.setup(install)})
			return err
		})
	}
	ok(t, group.Wait())
	for i, tree := range trees {
		script := fmt.Sprintf("cat deps/version; echo %d | tee code >deps/version; sh deps/run; cat deps/link", i)
		equal(t, f.run(tree, script), fmt.Sprintf("1\n%d\n%[1]d", i))
		equal(t, f.changed(f.base, f.collect(tree).Work), "code")
		tree.Release()
	}
	equal(t, f.run(f.open(f.base, f.setup(install)), "cat deps/version; sh deps/run"), "1\nuser")
	equal(t, f.setups.Load(), 1)
}

func TestSetupRunsAgainOnlyForOtherInputs(t *testing.T) {
	f := newFixture(t, project)
	edited, bumped := f.work(f.base, "echo task >code"), f.work(f.base, "echo 2 >lock")
	both := f.work(bumped, "echo task >code")
	setup := f.setup(install, "lock")

	tree := f.open(edited, setup)
	equal(t, f.run(tree, "cat deps/version; sh deps/run; git status --porcelain"), "1\ntask")
	equal(t, f.touchedSetups.Load(), 0) // it ran on the base's files
	for commit, want := range map[string]bool{f.base: true, edited: true, bumped: false} {
		has, err := tree.HasSetupFor(t.Context(), commit)
		ok(t, err)
		equal(t, has, want)
	}
	equal(t, f.run(f.open(bumped, setup), "cat deps/version; sh deps/run"), "2\nuser")
	equal(t, f.run(f.open(both, setup), "cat deps/version; sh deps/run"), "2\ntask")
	equal(t, f.run(f.open(f.base, setup), "cat deps/version; sh deps/run"), "1\nuser")
	equal(t, fmt.Sprint(f.setups.Load(), f.touchedSetups.Load()), "2 1")
}

func TestSetupWithUnknownInputsRunsOnEachDifferentTree(t *testing.T) {
	f := newFixture(t, project)
	setup := f.setup("mkdir deps; cp code deps/built")
	equal(t, f.run(f.open(f.base, setup), "cat deps/built"), "user")
	equal(t, f.run(f.open(f.work(f.base, "echo task >code"), setup), "cat deps/built"), "task")
	setup.Item = "other"
	f.open(f.base, setup)
	equal(t, fmt.Sprint(f.setups.Load(), f.touchedSetups.Load()), "3 1")
}

func TestItemsShareASetupThatDoesNotReadThem(t *testing.T) {
	f := newFixture(t, "echo 'echo $DSR_ITEM' >reads.sh; echo true >plain.sh"+commitAll)
	for script, want := range map[string]int64{"plain.sh": 1, "reads.sh": 2} {
		f.setups.Store(0)
		setup := f.setup("sh "+script, script)
		for _, setup.Item = range []string{"a", "b"} {
			f.open(f.base, setup)
		}
		equal(t, f.setups.Load(), want)
	}
}

func TestWhatSetupChangesIsInEveryTreeAndNoOnesWork(t *testing.T) {
	f := newFixture(t, "echo 1 | tee lock code generated gone"+commitAll)
	setup := f.setup("echo made | tee -a generated new; rm gone", "lock")
	edited, clashing := f.work(f.base, "echo 2 >code"), f.work(f.base, "echo 2 >generated")
	for _, commit := range []string{f.base, edited, f.base} {
		tree := f.open(commit, setup)
		equal(t, f.run(tree, "cat generated new; test ! -e gone; touch own"), "1\nmade\nmade")
		equal(t, f.changed(commit, f.collect(tree).Work), "own")
		tree.Release()
	}
	equal(t, f.setups.Load(), 1)
	equal(t, f.run(f.open(clashing, setup), "cat generated"), "2\nmade")
	equal(t, f.touchedSetups.Load(), 1)
}

func TestSetupsCacheReachesEveryCell(t *testing.T) {
	f := newFixture(t, project)
	setup := f.setup("mkdir -p ~/.cache/browser; echo fetched >~/.cache/browser/program")
	defer fsutil.Discard(os.Getenv("HOME") + "/.cache/browser")
	for range 2 {
		equal(t, f.run(f.open(f.base, setup), "cat ~/.cache/browser/program"), "fetched")
	}
	_, err := os.Stat(os.Getenv("HOME") + "/.cache/browser")
	equal(t, errors.Is(err, os.ErrNotExist), f.pool.mounts())
}

func TestASetupThatLeavesAServerOrTempFilesRunsInEachTree(t *testing.T) {
	f := newFixture(t, project)
	for script, check := range map[string]string{
		"tail -f /dev/null & echo $! >deps": "kill -0 $(cat deps)",
		"echo x >$TMPDIR/tool":              "test -f $TMPDIR/tool",
	} {
		f.setups.Store(0)
		for _, commit := range []string{f.work(f.base, "echo task >code"), f.base} {
			tree := f.open(commit, f.setup(script, "lock"))
			result, err := tree.SetupCell().Run(t.Context(), sandbox.Command{Script: check})
			ok(t, err)
			equal(t, result.ExitCode, 0)
			equal(t, f.collect(tree).Work, commit)
			tree.Release()
		}
		equal(t, f.setups.Load(), 3) // the first found out, on the base's files
	}
}

func TestAFailedOrCancelledSetupIsTriedAgain(t *testing.T) {
	f := newFixture(t, project)
	spec := Spec{Base: f.base, From: f.base, Work: f.base, Setup: f.setup(install)}
	failing := spec
	failing.Setup.Run = func(context.Context, *Tree, *sandbox.Cell, bool) error { return os.ErrDeadlineExceeded }
	_, err := f.pool.Open(t.Context(), failing)
	equal(t, errors.Is(err, os.ErrDeadlineExceeded), true)

	ctx, cancel := context.WithCancel(t.Context())
	var waiter errgroup.Group
	failing.Setup.Run = func(context.Context, *Tree, *sandbox.Cell, bool) error {
		waiter.Go(func() error {
			tree, err := f.pool.Open(t.Context(), spec)
			if err == nil {
				tree.Release()
			}
			return err
		})
		cancel()
		return ctx.Err()
	}
	_, err = f.pool.Open(ctx, failing)
	equal(t, errors.Is(err, context.Canceled), true)
	ok(t, waiter.Wait())
}

func TestLayersThatNoTreeUsesAreRemoved(t *testing.T) {
	f := newFixture(t, project)
	for version := range 6 {
		f.open(f.work(f.base, fmt.Sprintf("echo v%d >lock", version)), f.setup(install, "lock")).Release()
	}
	layers, err := f.pool.folders(layerPrefix)
	ok(t, err)
	const fixed = 3 // the base, and the checkout's files with its packages and without
	equal(t, len(layers) <= fixed+mostIdle, true)
}

func TestARepairGetsTheDependenciesOfItsWork(t *testing.T) {
	f := newFixture(t, project)
	tree := f.open(f.base, f.setup("mkdir -p deps; cp lock deps/version; touch by-setup", "lock"))
	f.run(tree, "echo 2 >lock")
	work := f.collect(tree).Work
	f.run(tree, "touch by-check")
	ok(t, tree.Continue(t.Context(), work))
	equal(t, f.run(tree, "cat deps/version; echo task >code"), "2")
	change := f.collect(tree)
	equal(t, f.changed(f.base, change.Work), "code lock")
	equal(t, fmt.Sprint(change.Exact, change.Ignored), "false []")
}

func TestSetupCanBeForOtherFilesThanTheWork(t *testing.T) {
	f := newFixture(t, project)
	marked := f.work(f.base, "echo '<<<<<<<' >lock")
	spec := Spec{Base: f.base, From: f.base, Work: marked, SetupOn: f.base, Setup: f.setup(install)}
	tree, err := f.pool.Open(t.Context(), spec)
	ok(t, err)
	defer tree.Release()
	equal(t, f.run(tree, "cat deps/version lock; git status --porcelain; echo 2 >lock"), "1\n<<<<<<<\n M lock")
	equal(t, f.changed(marked, f.collect(tree).Work), "lock")
}
