package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestTreesStartFromTheCurrentCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll+"git tag v1; git checkout -qb ahead; echo 2 >a"+commitAll)
	tree := f.get(f.snapshot())
	equal(t, sh(t, tree.Dir, "cat a; git status --porcelain; git rev-parse HEAD; git show main:a; git describe --tags --abbrev=0"), "2\n"+f.head()+"\n1\nv1")
}

func TestFortyTreesAtOnceLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll)
	base := f.snapshot()
	trees, works := make([]*Tree, 40), make([]string, 40)
	var group errgroup.Group
	for i := range trees {
		group.Go(func() (err error) {
			if trees[i], err = f.pool.Get(t.Context(), base); err != nil {
				return err
			}
			if err = os.WriteFile(filepath.Join(trees[i].Dir, fmt.Sprint(i)), nil, 0o644); err != nil {
				return err
			}
			works[i], err = trees[i].Snapshot(t.Context(), base)
			return errors.Join(err, f.Keep(t.Context(), Ref("run", fmt.Sprint(i)), works[i]))
		})
	}
	ok(t, group.Wait())
	for i, tree := range trees {
		equal(t, f.changed(base, works[i]), fmt.Sprint(i))
		tree.Release()
	}
	ok(t, errors.Join(f.pool.Close(), f.Drop(t.Context(), Ref("run")), f.Close()))
	f.prints("git for-each-ref --format='%(refname)'; git worktree list | grep -c .", "refs/heads/main\n1")
	equal(t, sh(t, f.state, "find . -type f"), "./git/settings.json")
}

func TestStashesStayInTheirOwnTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 0 >a"+commitAll)
	one, two := f.get(f.head()), f.get(f.head())
	sh(t, one.Dir, "echo 1 >a; git stash -q")
	sh(t, two.Dir, "echo 2 >a; git stash -q")
	f.prints("git stash list", "")
	equal(t, sh(t, one.Dir, "git stash pop -q; cat a"), "1")
	equal(t, sh(t, two.Dir, "git stash pop -q; cat a"), "2")
}

func TestReusedTreeKeepsNothingOfItsLastUser(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir d e f; for n in a b c d/x e/x f/x; do echo 1 >$n; done; echo out >.gitignore"+commitAll)
	tree := f.get(f.head())
	sh(t, tree.Dir, `echo 2 >a; rm b; mkdir b; touch b/x; chmod +x c; git init -q d; mkfifo d/pipe; rm -r e; ln -s d e
		mkdir -p out/x empty; touch out/x/y; chmod 555 out/x f; git checkout -qb mine; git commit -qm mine a`)
	tree.Release()
	tree.Release()

	again := f.get(f.head())
	equal(t, again.Dir, tree.Dir)
	equal(t, f.get(f.head()).Dir != tree.Dir, true)
	sameFiles(t, contents(t, again.Dir), contents(t, f.Root))
	equal(t, sh(t, again.Dir, "test ! -e empty; git status --porcelain; git branch --list mine; find f -prune -perm -700"), "f")
}

func TestTreeSnapshotGoesByFilesAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir d; echo 1 >a; echo 1 >d/x; echo '*.log' >.gitignore"+commitAll)
	for script, want := range map[string]string{
		"touch a x.log; git add -f x.log; git rm -q --cached a":   "",
		"echo 2 >a; git commit -qam mine":                         "a",
		"echo 2 >a; git update-index --assume-unchanged a":        "a",
		"echo 2 >a; rm -rf .git; echo 'gitdir: /nowhere' >.git":   "a",
		"git init -q n; cd n; touch x y.log; git init -q m; >m/z": "n/m/z n/x",
		"git init -q n; cd n; touch x" + commitAll + "touch y":    "n/x n/y",
		"git init -q n":                       "",
		"git init -q d; touch d/y":            "d/y",
		"rm a; git init -q a; touch a/x":      "a a/x",
		"mv d e; ln -s e d":                   "d d/x e/x",
		"rm a; mkfifo a pipe; touch -- -x :y": "-x :y a",
	} {
		work := f.work(f.head(), script)
		if got := f.changed(f.head(), work); got != want || (work == f.head()) != (want == "") {
			t.Errorf("%s: changed %q, want %q", script, got, want)
		}
	}
}

func TestFileIgnoredAfterOneSnapshotLeavesTheNext(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch a"+commitAll)
	tree := f.get(f.head())
	sh(t, tree.Dir, "touch out")
	equal(t, f.changed(f.head(), f.must(tree.Snapshot(t.Context(), f.head()))), "out")
	sh(t, tree.Dir, "echo out >.gitignore")
	equal(t, f.changed(f.head(), f.must(tree.Snapshot(t.Context(), f.head()))), ".gitignore")
}

func TestContinueShowsTheChangesSoFar(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a; echo 1 >b"+commitAll)
	work := f.work(f.head(), "echo 2 >a; rm b; touch c")
	tree, err := f.pool.Continue(t.Context(), f.head(), work)
	ok(t, err)
	equal(t, sh(t, tree.Dir, "git status --porcelain"), " M a\n D b\n?? c")
	equal(t, f.must(tree.Snapshot(t.Context(), f.head())), work)
}

func TestWorktreeInclude(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]string{
		"plain":        `printf '.env\ndeps/\nnotes\n'`,
		"BOM and CRLF": `printf '\357\273\277.env\r\n\r\ndeps/\r\nnotes'`,
		"UTF-16":       `printf '\377\376.\0e\0*\0\r\0\n\0d\0*\0/\0'`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `printf '.env\ndeps\nother\n' >.gitignore; `+save+" >.worktreeinclude"+commitAll+
				"echo key >.env; touch other notes; git init -q deps/lib; echo 1 >deps/lib/x; ln -s lib deps/link")
			work := f.work(f.head(), "test -L deps/link -a -f deps/lib/x -a ! -e other -a ! -e notes; rm .gitignore")
			equal(t, f.changed(f.head(), work), ".gitignore")
			f.work(f.head(), "echo bad >.env; touch deps/new")
			equal(t, sh(t, f.get(f.head()).Dir, "cat .env deps/link/x; ls deps"), "key\n1\nlib\nlink")
		})
	}
}

func TestLeftOverTreeIsAttachedButNeverHandedOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll)
	left, released := f.get(f.head()), f.get(f.head())
	released.Release()
	sh(t, left.Dir, "echo 2 >a; touch ../.dsr-index.lock")

	f = f.reopen()
	fresh := f.get(f.head())
	equal(t, fresh.Dir != left.Dir && fresh.Dir != released.Dir, true)
	tree, err := f.pool.Attach(t.Context(), left.Dir)
	ok(t, err)
	equal(t, f.changed(f.head(), f.must(tree.Snapshot(t.Context(), f.head()))), "a")
	for _, dir := range []string{left.Dir, released.Dir, f.Root} {
		_, err = f.pool.Attach(t.Context(), dir)
		equal(t, errors.Is(err, ErrNoTree), true)
	}
	tree.Release()
	equal(t, sh(t, f.get(f.head()).Dir, "cat a"), "1")
}

func TestSalvageSavesWorkOrKeepsTheTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll)
	left := f.get(f.head())
	sh(t, left.Dir, "echo 2 >a; git commit -qam unmerged; touch untracked; mkdir -p ../../tree1/half-made")
	f.get(f.head())

	f = f.reopen()
	live := f.get(f.head())
	ok(t, f.Keep(t.Context(), Ref("in-the-way"), f.head()))
	_, err := f.pool.Salvage(t.Context(), Ref("in-the-way"))
	equal(t, err != nil, true)
	equal(t, sh(t, left.Dir, "cat a"), "2")

	refs, err := f.pool.Salvage(t.Context(), Ref("run", "salvaged"))
	ok(t, err)
	equal(t, len(refs), 1)
	equal(t, f.changed(f.head(), f.sh("git rev-parse "+refs[0])), "a untracked")
	equal(t, sh(t, f.state, "ls trees"), filepath.Base(live.slot))
}
