package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestFind(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir -p a/b; ln -s a/b link")
	repo, err := Find(filepath.Join(f.Root, "link"))
	ok(t, err)
	equal(t, repo.Root, f.Root)
	equal(t, repo.Prefix, "a/b")
	equal(t, f.Prefix, "")

	_, err = Find(t.TempDir())
	equal(t, errors.Is(err, ErrNoRepo), true)
}

func TestOldGitIsRefused(t *testing.T) {
	for version, want := range map[string]bool{"2.37.9": false, "1.99.0": false, "2.38.0": true,
		"2.39.5 (Apple Git-154)": true, "3.0.0": true, "?": false} {
		equal(t, checkVersion("git version "+version) == nil, want)
	}
}

func TestSnapshotHoldsTheCheckoutAsItStandsAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "for n in a b c d; do echo 1 >$n; done; "+
		"echo '*.log' >.gitignore; echo mine >.git/info/exclude"+commitAll)
	equal(t, f.snapshot(), f.head())

	f.sh("echo 2 >a; git stash -q; echo 2 >a; git add a; echo 2 >b; rm c")
	f.sh("touch new x.log mine forced.log; git add -f forced.log")
	const state = "cksum .git/index; git status --porcelain; git for-each-ref"
	before := f.sh(state)
	f = f.reopen()
	snapshot := f.snapshot()
	equal(t, f.changed(f.head(), snapshot), "a b c forced.log new")
	f.prints("git rev-parse "+snapshot+"^", f.head())
	f.prints(state, before)
	equal(t, f.snapshot(), snapshot)
	equal(t, f.reopen().snapshot(), snapshot)
}

func TestEachSnapshotSeesTheEditBeforeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll)
	var group errgroup.Group
	for i := range 20 {
		group.Go(func() error {
			name := fmt.Sprint("file", i)
			for _, content := range []string{"1", "2"} { // one size, and mostly one second
				err := os.WriteFile(filepath.Join(f.Root, name), []byte(content), 0o644)
				commit, snapErr := f.Snapshot(t.Context())
				got, showErr := f.userGit().line(t.Context(), "", "show", commit+":"+name)
				if err := errors.Join(err, snapErr, showErr); err != nil || got != content {
					return fmt.Errorf("%s is %q, want %q: %v", name, got, content, err)
				}
			}
			return nil
		})
	}
	ok(t, group.Wait())
}

func TestFolderOutsideGit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sh(t, dir, "echo 1 >a; echo out >.gitignore")
	repo, err := Private(t.Context(), dir, filepath.Join(dir, "state"))
	ok(t, err)
	f := &fixture{TB: t, Repo: repo}
	before := f.snapshot()
	f.sh("echo 2 >a; touch b out")
	after := f.snapshot()
	equal(t, f.changed(before, after), "a b")
	f.apply(after, before)
	f.prints("cat a; ls -A", "1\n.gitignore\na\nout\nstate")
	ok(t, f.Close())
}

func TestInheritedGitVariablesAreIgnored(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll+"echo 2 >a")
	for _, name := range []string{"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
		"GIT_CONFIG"} {
		t.Setenv(name, "/nonexistent")
	}
	equal(t, f.changed(f.head(), f.snapshot()), "a")
}

func TestDiffIsBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >文件"+commitAll+"echo 2 >文件")
	patch := f.must(f.Diff(t.Context(), f.head(), f.snapshot()))
	equal(t, strings.Contains(patch, "+++ b/文件\n@@ -1 +1 @@\n-1\n+2\n"), true)
	f.sh("seq 100000 >big")
	patch = f.must(f.Diff(t.Context(), f.head(), f.snapshot()))
	equal(t, len(patch) < maxDiff+100 && strings.Contains(patch, " bytes left out]\n"), true)
	equal(t, strings.HasSuffix(patch, "-1\n+2\n"), true)
}

func TestRefs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch a"+commitAll+"mkdir -p .git/refs/dsr/r1; touch -t 202001010000 .git/refs/dsr/r1/killed.lock")
	ctx, head := t.Context(), f.head()
	ok(t, f.KeepAll(ctx, map[string]string{Ref("r1", "a b/..文.lock"): head, Ref("r1", "killed"): head,
		Ref("r10", "a"): head}))
	refs, err := f.Refs(ctx, Ref("r1"))
	ok(t, err)
	sameFiles(t, refs, map[string]string{"refs/dsr/r1/a%20b%2F%2E%2E文%2Elock": head, "refs/dsr/r1/killed": head})

	ok(t, f.Drop(ctx, Ref("r1")+"/"))
	equal(t, f.Drop(ctx, "refs/heads") != nil, true)
	f.prints("git for-each-ref --format='%(refname)'", "refs/dsr/r10/a\nrefs/heads/main")
}

func TestSecondProcessLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll+"echo 2 >a")
	snapshot, other := f.snapshot(), f.reopen()
	equal(t, other.snapshot(), snapshot)
	ok(t, other.Close())
	f.sh("echo 3 >a")
	equal(t, f.changed(snapshot, f.snapshot()), "a")
}
