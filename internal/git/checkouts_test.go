package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

// Each checkout has the files a and d/x, and is in the folder that dir names.
func TestBatchInSpecialCheckouts(t *testing.T) {
	t.Parallel()
	const files = "mkdir d far; echo 1 >a; echo 1 >d/x; echo far >far/x; ln -s d/x link\n"
	const history = files + commitAll + "echo 2 >d/x" + commitAll
	const clone = history + "git config uploadpack.allowFilter true; git clone -q \"file://$PWD\" ../c "
	for name, c := range map[string]struct{ script, dir string }{
		"no commit":        {script: files},
		"detached":         {script: history + "git checkout -q HEAD^"},
		"subfolder":        {history, "d"},
		"linked worktree":  {history + "git worktree add -q ../w; echo 3 >../w/d/x", "../w"},
		"separate git dir": {clone + "--separate-git-dir ../g", "../c"},
		"shallow":          {clone + "--depth 1; touch ../c/new", "../c"},
		"sparse":           {script: history + "git sparse-checkout set --sparse-index d; mkdir other; touch other/new"},
		"sparse partial": {clone + "--filter=blob:none --sparse; " + "git -C ../c sparse-checkout set d; touch ../c/new",
			"../c"},
		"merge in progress": {script: history + "git checkout -qb other HEAD^; echo 3 >d/x" + commitAll + "! git merge main"},
		"hidden edits": {script: history + "git update-index --assume-unchanged d/x; " +
			"git update-index --skip-worktree far/x; echo 3 | tee d/x >far/x"},
		"split index": {script: history + "git config core.splitIndex true; " +
			"git update-index --split-index --index-version 4; echo 1 >new; git add -N new"},
		"index is locked": {script: history + "touch new .git/index.lock"},
		"SHA-256":         {script: "rm -rf .git; git init -q --object-format=sha256\n" + history + "rm far/x"},
		"failing hooks": {script: history +
			"for h in pre-commit post-checkout reference-transaction post-index-change; " +
			"do echo 'exit 1' >.git/hooks/$h; chmod +x .git/hooks/$h; done"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.script)
			f = open(t, filepath.Join(f.Root, c.dir), f.state)
			ctx, head, base, before := t.Context(), f.head(), f.snapshot(), contents(t, f.Root)
			delete(before, ".git")
			tip := base
			for _, name := range []string{"one", "far/two"} {
				tree := f.get(base)
				sameFiles(t, contents(t, tree.Dir), before)
				equal(t, sh(t, tree.Dir, "git log >/dev/null; git status --porcelain; git diff; mkdir -p far; touch "+name), "")
				work := f.must(tree.Snapshot(ctx, base))
				ok(t, f.Keep(ctx, Ref("run", name), work))
				tip = f.must(f.Merge(ctx, tip, base, work, name))
			}
			equal(t, sh(t, f.get(tip).Dir, "ls far/two"), "far/two")
			ok(t, f.branch("dsr/run", head, base, tip))
			equal(t, f.changed(head, f.sh("git rev-parse dsr/run")), "far/two one")

			record := filepath.Join(f.state, "record")
			ok(t, f.Export(ctx, base, tip, record))
			equal(t, f.changed(tip, f.must(f.Import(ctx, record, base))), "")
			equal(t, f.apply(base, tip), "far/two one")
			equal(t, f.changed(tip, f.snapshot()), "")
			equal(t, f.apply(tip, base), "far/two one")
		})
	}
}

const withSubmodules = `git init -q ../inner; cd ../inner; echo 1 >y` + commitAll + `
	git init -q ../lib; cd ../lib; echo 1 >x; touch kept.o; git submodule -q add ../inner` + commitAll + `
	cd ../my*; echo '*.o' >.gitignore; git submodule -q add ../lib; git submodule -q add ../lib unused` + commitAll + `
	git submodule -q update --init --recursive; git submodule -q deinit -f unused; rm -rf ../lib ../inner
`

func TestSubmoduleFilesAreInTheTreeButNotOnTheBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withSubmodules)
	base := f.snapshot()
	equal(t, f.snapshot(), base)
	tip := f.task(base, "test -f lib/kept.o -a -d unused; cat lib/x lib/inner/y >out")
	tip = f.task(tip, `test -d unused -a -z "$(git status --porcelain)"; touch more`)
	ok(t, f.branch("dsr/run", f.head(), base, tip))
	f.prints("git diff --name-only main dsr/run; git show dsr/run:out", "more\nout\n1\n1")
}

func TestEditInASubmoduleIsNeverLost(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withSubmodules)
	base := f.snapshot()
	for script, want := range map[string]string{"echo 2 >lib/inner/y": "lib/inner/y", "touch lib/new": "lib/new",
		"rm lib/x": "lib/x", "touch unused/new": "unused/new"} {
		t.Log(script)
		tip := f.task(base, script)
		err := f.branch("dsr/run", f.head(), base, tip)
		equal(t, strings.Join(as[*EntangledError](t, err).Files, " "), want)
		equal(t, f.apply(base, tip), want)
		equal(t, f.apply(f.reopen().snapshot(), base), want)
		f.prints("git status --porcelain", "")
	}
}

func TestLFS(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git-lfs")
	f := newFixture(t, "git lfs install --local; git lfs track '*.bin'; echo big >a.bin; echo absent >b.bin"+commitAll+`
		git clone -q . ../clone; git -C ../clone lfs install --local
		git show :b.bin >b.bin; rm .git/lfs/objects/*/*/$(sed -n 's/oid sha256://p' b.bin)`)
	ctx, base, record := t.Context(), f.snapshot(), filepath.Join(f.state, "record")
	equal(t, base, f.head())
	tip := f.task(base, `grep -q big a.bin; grep -q oid b.bin; git status >/dev/null; echo bigger >a.bin`)
	equal(t, f.changed(base, tip), "a.bin")
	f.prints("git show "+tip+":a.bin | grep -c '^oid'", "1")
	f.apply(base, tip)
	f.prints("cat a.bin", "bigger")

	ok(t, f.Export(ctx, base, tip, record))
	clone := open(t, filepath.Join(f.Root, "..", "clone"), t.TempDir())
	equal(t, sh(t, clone.get(clone.must(clone.Import(ctx, record, base))).Dir, "cat a.bin"), "bigger")
}

const withFilter = `echo 'tr a-z A-Z' >up.sh
	git config filter.up.clean 'sh up.sh'; git config filter.up.smudge 'tr A-Z a-z'
	git config filter.up.required true; echo 'a filter=up' >.gitattributes
	echo oNe >a; touch -t 202001010000 a` + commitAll

func TestTreesUseTheCheckoutsFilterAndNotTheirOwnCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withFilter)
	f.prints("git show "+f.work(f.snapshot(), "grep -q one a; echo two >a; echo 'echo ran' >up.sh")+":a", "TWO")
}

func TestFilterThatAnAgentCanEditIsBypassedInPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withFilter).inPlace()
	before := f.snapshot()
	f.sh("echo two >a; echo 'echo ran' >up.sh")
	f = f.reopen()
	after := f.snapshot()
	f.prints("git show "+after+":a", "two")
	equal(t, f.apply(after, before), "a up.sh")
	f.prints("cat a", "oNe")
}

func TestFilterOutsideTheCheckoutWorksInPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withFilter+"git config filter.up.clean 'tr a-z A-Z'; echo two >a").inPlace()
	f.prints("git show "+f.snapshot()+":a", "TWO")
}

func TestGitInTheCheckoutIsNotRun(t *testing.T) {
	f := newFixture(t, "touch a"+commitAll+
		`mkdir -p .venv/bin; printf '#!/bin/sh\nexit 9\n' >.venv/bin/git; chmod +x .venv/bin/git`)
	t.Setenv("PATH", filepath.Join(f.Root, ".venv", "bin")+":"+os.Getenv("PATH"))
	equal(t, f.changed(f.head(), f.snapshot()), ".venv/bin/git")
}

func TestNothingAnAgentWritesRunsAProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withSubmodules+"seq 9 >a; git config include.path ../extra"+commitAll)
	marker := filepath.Join(t.TempDir(), "ran")
	plant := `printf '#!/bin/sh\ntouch ` + marker + `\n' >` + marker + `.sh; chmod +x ` + marker + `.sh
		git init -q nested; touch nested/x
		for repo in . lib nested; do (cd $repo
			echo '* filter=x diff=x merge=x' >.gitattributes; echo 2 >>x
			hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"
			for h in reference-transaction post-index-change post-checkout; do cp ` + marker + `.sh "$hooks/$h"; done
			for key in filter.x.clean filter.x.smudge diff.x.textconv diff.x.command diff.external \
				merge.x.driver core.pager core.fsmonitor; do
				git config $key ` + marker + `.sh
			done
		) done
		git config -f extra filter.x.process ` + marker + `.sh`
	ctx, head, base := t.Context(), f.head(), f.snapshot()
	one, two := f.work(base, plant+"; seq 10 >a"), f.work(base, "seq 0 9 >a")
	f.sh(plant)

	for range 2 { // in the run's process, then in a later one
		tip := f.must(f.Merge(ctx, one, base, two, "m"))
		f.get(f.snapshot())
		f.must(f.Diff(ctx, base, tip))
		ok(t, f.Keep(ctx, Ref("run", "tip"), tip))
		ok(t, f.Drop(ctx, Ref("run")))
		ok(t, f.Export(ctx, base, tip, marker+".zip"))
		f.must(f.Import(ctx, marker+".zip", base))
		ok(t, f.branch("dsr/run", head, base, two))
		f.apply(base, two)
		f.apply(two, base)
		f = f.reopen()
	}
	f.sh("test ! -e " + marker + "; git status >/dev/null 2>&1 || true; test -e " + marker)
}
