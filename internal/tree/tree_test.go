package tree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsr/internal/git"
	"dsr/internal/sandbox"
)

func TestATreeHasItsCommitAndTheUsersHistory(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll+"git tag v1; git checkout -qb ahead; echo 2 >a"+commitAll)
	tree := f.open(f.base, Setup{})
	f.user("echo 3 >a; touch later")
	equal(t, f.run(tree, "ls; cat a; git status --porcelain; git rev-parse HEAD; git show main:a; git describe --tags"),
		"a\n2\n"+f.base+"\n1\nv1-1-g"+f.base[:7])
	equal(t, f.run(tree, `cat ../sibling/file "$DSR_CHECKOUT/a"; test "$DSR_WORKTREE" = "$PWD"`), "near\n3")
}

func TestATreeStandsAtTheCheckoutsPathOrHidesIt(t *testing.T) {
	f := newFixture(t, "echo user >a"+commitAll)
	if !f.box.Confines() {
		t.Skip("nothing is hidden")
	}
	tree := f.open(f.base, Setup{})
	t.Logf("mounted: %v; in an overlay: %v", tree.mounted, tree.overlay != nil)
	result := f.try(tree, fmt.Sprintf("echo task >a; cat '%s/a'", f.repo.Root))
	if tree.mounted {
		equal(t, result.Output, "task")
		equal(t, f.run(tree, "pwd -P"), f.repo.Root)
	} else {
		equal(t, result.ExitCode, 1)
		equal(t, strings.Contains(result.Blocked, tree.Dir), true)
	}
	equal(t, f.try(tree, `echo task >"$DSR_CHECKOUT/a"`).ExitCode, 1)
	equal(t, f.user("cat a"), "user")
}

func TestFileToolsReachTheTreeByTheCheckoutsPath(t *testing.T) {
	f := newFixture(t, "mkdir d; echo user >d/a; ln -s d link; touch gone"+commitAll)
	tree := f.open(f.base, Setup{})
	cell, err := f.box.Open(tree.Area())
	ok(t, err)
	defer cell.Close()
	ok(t, cell.WriteFile(f.repo.Root+"/link/a", []byte("task")))
	ok(t, errors.Join(cell.Rename("d", "e/d"), cell.Remove("gone"), cell.Remove("link")))
	file, err := cell.Open(f.repo.Root + "/e/d/a")
	ok(t, err)
	defer file.Close()
	content, _ := io.ReadAll(file)
	equal(t, string(content), "task")
	if tree.mounted { // a walk from above it finds the tree too
		above, err := cell.Open("..")
		ok(t, err)
		defer above.Close()
		ok(t, unix.Faccessat(int(above.Fd()), filepath.Base(f.repo.Root)+"/e/d/a", unix.R_OK, 0))
	}
	equal(t, f.changed(f.base, f.collect(tree).Work), "d/a e/d/a gone link")
	equal(t, f.user("git status --porcelain"), "")
}

func TestGitWorksInATreeAndCannotMakeDsrRunAnything(t *testing.T) {
	f := newFixture(t, "mkdir -p d/e; echo 1 | tee a b c d/x d/e/y"+commitAll)
	tree, other := f.open(f.base, Setup{}), f.open(f.base, Setup{})
	f.run(other, "echo other >a; git stash -q")
	equal(t, f.run(tree, `git mv d moved; git rm -q b; git commit -qm mine; echo 2 >c; git restore c
		echo 2 >a; git stash -q; git stash list | wc -l; git stash pop -q; cat a moved/e/y`), "1\n2\n1")
	mark := filepath.Join(f.dir, "ran")
	f.run(tree, fmt.Sprintf(`git config core.fsmonitor "touch '%[1]s'"; git config filter.x.clean "touch '%[1]s'"
		echo '* filter=x' >.gitattributes`, mark))
	equal(t, f.changed(f.base, f.collect(tree).Work), ".gitattributes a b d/e/y d/x moved/e/y moved/x")
	equal(t, f.user("git stash list; git branch; ls -A ../.. | grep -c '^ran' || true"), "* main\n0")
}

func TestAFailedRenameOfAFolderChangesNothing(t *testing.T) {
	f := newFixture(t, "mkdir d e; touch d/x e/y"+commitAll)
	tree := f.open(f.base, Setup{})
	equal(t, f.try(tree, "mv -T d e").ExitCode, 1)
	equal(t, f.collect(tree).Work, f.base)
}

func TestCollectGoesByFilesAlone(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 >a; echo 1 >d/x; echo '*.log' >.gitignore"+commitAll)
	later := f.work(f.base, "mkdir new; echo 1 >new/x; echo 1 >new/y")
	for script, want := range map[string]string{
		"touch a x.log; git add -f x.log; git rm -q --cached a":   "",
		"echo 2 >a; git commit -qam mine":                         "a",
		"echo 2 >a; git update-index --assume-unchanged a":        "a",
		"echo 2 >a; rm -rf .git; echo 'gitdir: /nowhere' >.git":   "a",
		"git init -q n; cd n; touch x y.log; git init -q m; >m/z": "n/m/z n/x",
		"git init -q n; cd n; touch x y.log; git add -f .":        "n/x n/y.log",
		"git init -q n":                         "",
		"git init -q d; touch d/y":              "d/y",
		"rm a; git init -q a; touch a/x":        "a a/x",
		"mv d e; ln -s e d":                     "d d/x e/x",
		"rm -r d; mkdir d; touch d/y":           "d/x d/y",
		"rm a; mkfifo a pipe; touch -- -x :y *": "-x :y a",
		"rm -r new":                             "new/x new/y",
		"mv new old; chmod +x a":                "a new/x new/y old/x old/y",
		"echo 2 >new/x":                         "new/x",
	} {
		if got := f.changed(later, f.work(later, script)); got != want {
			t.Errorf("%s: changed %q, want %q", script, got, want)
		}
	}
	many := f.work(later, "for i in $(seq 150); do touch d/$i top$i; done")
	equal(t, len(strings.Fields(f.changed(later, many))), 300)
}

func TestATreeIsExactUntilItHoldsWhatNoCommitDoes(t *testing.T) {
	f := newFixture(t, "echo 1 >a; printf 'lib/\\nnode_modules/\\n' >.gitignore"+commitAll+
		"mkdir -p node_modules/dep; echo 1 >node_modules/dep/x")
	for script, want := range map[string]string{
		"echo 2 >a; mkdir d; touch d/x; git add -A": "true []",
		"mkdir -p src/lib; touch src/lib/util.js":   "false [src/lib/util.js]",
		"mkdir empty":                                    "false []",
		"echo 2 >node_modules/dep/x":                     "false []",
		"rm node_modules/dep/x":                          "false []",
		"rm -r node_modules/dep; mkdir node_modules/dep": "false []",
		"cd node_modules/dep; cp -p x y; echo 2 >x; touch -r y x; rm y": "false []",
	} {
		tree := f.open(f.base, Setup{})
		equal(t, f.run(tree, "cat node_modules/dep/*; test ! -e src -a ! -e empty"), "1")
		f.run(tree, script)
		change := f.collect(tree)
		if got := fmt.Sprint(change.Exact, change.Ignored); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
		tree.Release()
	}
	equal(t, f.user("cat node_modules/dep/x"), "1")
}

func TestATreeKeepsNothingOfAnEarlierOne(t *testing.T) {
	f := newFixture(t, "mkdir d e f; for n in a b c d/x e/x f/x; do echo 1 >$n; done; echo out >.gitignore"+commitAll)
	const list = "find . -path ./.git -prune -o -print | sort; cat a b c */x; git status --porcelain; git branch"
	tree := f.open(f.base, Setup{})
	want := f.run(tree, list)
	f.run(tree, `echo 2 >a; rm b; mkdir b; touch b/x; chmod +x c; git init -q d; mkfifo d/pipe; rm -r e; ln -s d e
		mkdir -p out/x empty; touch out/x/y; chmod 555 out/x f; git checkout -qb mine; git commit -qm mine a`)
	tree.Release()
	tree.Release()
	again, another := f.open(f.base, Setup{}), f.open(f.base, Setup{})
	equal(t, f.run(again, list), want)
	equal(t, again.Dir != another.Dir, true)
}

func TestHeadStaysWhereTheWorkBegan(t *testing.T) {
	f := newFixture(t, "echo 1 >a; echo 1 >b"+commitAll)
	work := f.work(f.base, "echo 2 >a; rm b; touch c")
	tree, err := f.pool.Open(t.Context(), Spec{Base: f.base, From: f.base, Work: work})
	ok(t, err)
	defer tree.Release()
	equal(t, f.run(tree, "git status --porcelain"), " M a\n D b\n?? c")
	change, err := tree.Collect(t.Context(), f.base)
	ok(t, err)
	equal(t, change.Work, work)
}

func TestAnIsolatedTreeShowsNoOtherCommit(t *testing.T) {
	f := newFixture(t, "echo past >a; echo node_modules >.gitignore"+commitAll+
		"echo future >a; mkdir node_modules; cp a node_modules"+commitAll)
	past := f.user("git rev-parse HEAD^")
	f.pool = NewPool(Options{Repo: f.repo, Dir: f.pool.opts.Dir, Sandbox: f.box, Isolated: true})
	tree := f.open(past, Setup{})
	equal(t, f.run(tree, "git log --all --format=%H; git status --porcelain; ls; echo $DSR_CHECKOUT"), past+"\na\n")
	equal(t, f.try(tree, "git cat-file -e "+f.base).ExitCode, 1)
	if f.box.Confines() {
		equal(t, f.try(tree, fmt.Sprintf("grep -rl future '%s' /dev/shm 2>&- # DSR_CHECKOUT", f.repo.Root)).Output, "")
	}
}

func TestWorktreeInclude(t *testing.T) {
	for name, save := range map[string]string{
		"plain":        `printf '.env\ndeps/\nnotes\n'`,
		"BOM and CRLF": `printf '\357\273\277.env\r\n\r\ndeps/\r\nnotes'`,
		"UTF-16":       `printf '\377\376.\0e\0*\0\r\0\n\0d\0*\0/\0'`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `printf '.env\ndeps\nother\n' >.gitignore; `+save+" >.worktreeinclude"+commitAll+
				"echo key >.env; touch other; git init -q deps/lib; echo 1 >deps/lib/x; ln -s lib deps/link")
			work := f.work(f.base, "test -L deps/link -a -f deps/lib/x -a ! -e other; rm .gitignore")
			equal(t, f.changed(f.base, work), ".gitignore")
			f.work(f.base, "echo bad >.env; touch deps/new")
			f.user("echo later >.env")
			equal(t, f.run(f.open(f.base, Setup{}), "cat .env deps/link/x; ls deps"), "key\n1\nlib\nlink")
		})
	}
}

func TestInstalledPackagesLeadToTheTree(t *testing.T) {
	f := newFixture(t, "mkdir -p src p; echo user >src/code; printf 'node_modules\\ndist\\n' >.gitignore; touch p/x"+
		commitAll+`mkdir -p env/bin env/lib p/node_modules/.cache dist; echo '*' >env/.gitignore; touch env/pyvenv.cfg
		echo "$PWD/src" >env/lib/editable.pth; ln -s "$PWD/src" p/node_modules/own; touch p/node_modules/.cache/x dist/x`)
	tree := f.open(f.base, Setup{})
	equal(t, f.run(tree, `echo task >src/code; cat "$(cat env/lib/editable.pth)/code" p/node_modules/own/code
		test ! -e dist -a ! -e p/node_modules/.cache`), "task\ntask")
	equal(t, f.changed(f.base, f.collect(tree).Work), "src/code")
	equal(t, f.run(f.open(f.base, f.setup("true")), "ls . p"), ".:\np\nsrc\n\np:\nx")
}

func TestOutdatedNamesWhatTheInstalledPackagesNoLongerFit(t *testing.T) {
	f := newFixture(t, `echo '{"dependencies": {"a": "1"}}' >package.json; mkdir lib; touch lib/x.py app.py
		echo .venv >.gitignore`+commitAll+`mkdir -p .venv/own.dist-info; touch .venv/pyvenv.cfg
		echo '{"dir_info": {}, "url": "file://'"$PWD"'/lib"}' >.venv/own.dist-info/direct_url.json`)
	for script, want := range map[string]string{
		"sed -i.old s/1/2/ package.json; rm *.old":                          "[package.json]",
		`echo '{"version": "2", "dependencies": {"a": "1"}}' >package.json`: "[]",
		"echo six >requirements-dev.txt":                                    "[requirements-dev.txt]",
		"echo pass | tee app.py lib/x.py":                                   "[lib/x.py]",
	} {
		outdated, err := f.pool.Outdated(t.Context(), f.base, f.work(f.base, script))
		if got := fmt.Sprint(outdated); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", script, got, err, want)
		}
	}
}

func TestManyTreesAtOnceLeaveNothingBehind(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll)
	var group errgroup.Group
	for i := range 16 {
		group.Go(func() error {
			tree, err := f.pool.Open(t.Context(), Spec{Base: f.base, From: f.base, Work: f.base})
			if err != nil {
				return err
			}
			defer tree.Release()
			cell, err := f.box.Open(tree.Area())
			if err != nil {
				return err
			}
			if err := errors.Join(cell.WriteFile(fmt.Sprint(i), nil), cell.Close()); err != nil {
				return err
			}
			change, err := tree.Collect(t.Context(), f.base)
			if files, _ := f.repo.Changed(t.Context(), f.base, change.Work); fmt.Sprint(files) != fmt.Sprint([]int{i}) {
				return fmt.Errorf("tree %d changed %v: %w", i, files, err)
			}
			return nil
		})
	}
	ok(t, errors.Join(group.Wait(), f.pool.Close()))
	_, err := os.Stat(f.pool.opts.Dir)
	equal(t, errors.Is(err, os.ErrNotExist), true)
	equal(t, f.user("git for-each-ref --format='%(refname)'; git worktree list | grep -c ."), "refs/heads/main\n1")
}

func TestACopyThatWaitsItsTurnGetsATreeThatWasReleasedMeanwhile(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll)
	_, _ = f.pool.storage.get(func() (storage, error) { return copies{}, nil })
	first := f.open(f.base, Setup{})
	for range cap(f.pool.copying) {
		f.pool.copying <- struct{}{}
	}
	var second *Tree
	var waiting errgroup.Group
	waiting.Go(func() (err error) {
		second, err = f.pool.Open(t.Context(), Spec{Base: f.base, From: f.base, Work: f.base})
		return err
	})
	f.run(first, "echo 2 >a")
	first.Release()
	<-f.pool.copying
	ok(t, waiting.Wait())
	defer second.Release()
	equal(t, second.Dir, first.Dir)
	equal(t, f.run(second, "cat a"), "1")
}

func TestALeftOverTreeIsAttachedWhateverTheSandboxNow(t *testing.T) {
	for _, off := range []bool{false, true} {
		f := newFixture(t, "mkdir d e; echo 1 | tee a b d/x e/x; echo deps >.gitignore"+commitAll)
		setup := f.setup("mkdir deps; echo dep >deps/x; echo made >made")
		left, released := f.open(f.base, setup), f.open(f.base, setup)
		f.run(left, "echo 2 >a; rm -r b d; mkdir d; touch d/y; mv e moved")
		released.Release()
		left.Leave()
		ok(t, f.pool.Close())

		f = f.restart(sandbox.Options{Off: off})
		spec := Spec{Base: f.base, From: f.base, Work: f.base, Setup: setup}
		tree, err := f.pool.Attach(t.Context(), left.Dir, spec, left.Settled)
		ok(t, err)
		equal(t, f.run(tree, "cat deps/x; git show HEAD:b"), "dep\n1")
		change := f.collect(tree)
		equal(t, f.changed(f.base, change.Work), "a b d/x d/y e/x moved/x")
		equal(t, change.Exact, false)
		for _, dir := range []string{left.Dir, released.Dir, f.repo.Root} {
			_, err = f.pool.Attach(t.Context(), dir, spec, f.base)
			equal(t, errors.Is(err, ErrNoTree), true)
		}
		tree.Release()
	}
}

func TestSalvageSavesWorkOrKeepsTheTree(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll)
	left, idle := f.open(f.base, Setup{}), f.open(f.base, Setup{})
	f.run(left, "echo 2 >a; git commit -qam unmerged; touch untracked")
	left.Leave()
	idle.Leave()
	dir := f.pool.opts.Dir
	ok(t, os.MkdirAll(filepath.Join(dir, "tree1", "half-made"), 0o700))

	ok(t, f.repo.Keep(t.Context(), git.Ref("in-the-way"), f.base))
	_, err := Salvage(t.Context(), f.repo, dir, git.Ref("in-the-way"))
	equal(t, err != nil, true)

	refs, err := Salvage(t.Context(), f.repo, dir, git.Ref("run", "left"))
	ok(t, err)
	equal(t, len(refs), 1)
	equal(t, f.changed(f.base, f.user("git rev-parse "+refs[0])), "a untracked")
	_, err = os.Stat(dir)
	equal(t, errors.Is(err, os.ErrNotExist), true)
}
