package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMergeNeedsNoIdentityAndNamesConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 9 >a; echo 'log merge=union' >.gitattributes; touch log"+commitAll+
		"git config commit.gpgsign true")
	ctx, base := t.Context(), f.head()
	first := f.task(base, "seq 0 9 >a; touch d; echo 1 >log")
	second := f.work(base, "seq 10 >a; echo 2 >log")
	tip := f.must(f.Merge(ctx, first, base, second, "Count on\n\nBody."))
	f.prints("git log -1 --format='%P %an %s' "+tip, first+" dsr Count on")
	f.prints("git show "+tip+":a "+tip+":log", f.sh("seq 0 10; seq 2"))

	_, err := f.Merge(ctx, tip, base, f.work(base, "echo other >a; mkdir d; touch d/x e"), "m")
	equal(t, strings.Join(as[*ConflictError](t, err).Files, " "), "a d")
	equal(t, f.must(f.Merge(ctx, tip, base, base, "nothing")), tip)
}

func TestMergeLeavesOutWhatSetupMade(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll+"git config user.name 'Ci <Bot>'")
	tree := f.get(f.head())
	sh(t, tree.Dir, "touch generated")
	from := f.must(tree.Snapshot(t.Context(), f.head()))
	sh(t, tree.Dir, "echo 2 >a")
	tip := f.must(f.Merge(t.Context(), f.head(), from, f.must(tree.Snapshot(t.Context(), from)), "m"))
	f.prints("git show --format=%an --name-only "+tip, "Ci Bot\n\na")
}

func TestBranchHoldsNoUncommittedWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 9 >a; touch b"+commitAll+"echo mine >>a; echo secret >notes")
	head, base := f.head(), f.snapshot()
	tip := base
	scripts := []string{`rm b; mkdir b; touch 'b/"x\'`, "echo 0 | cat - a >t; mv t a", "mv a c",
		"echo -1 | cat - c >t; mv t c", "rm -r b; touch b"}
	for _, script := range scripts {
		tip = f.task(tip, script)
	}
	ok(t, f.branch("dsr/run", head, base, tip))
	f.prints("git log --reverse --format=%s main..dsr/run", strings.Join(scripts, "\n"))
	f.prints("git ls-tree -r --name-only dsr/run; git show dsr/run:c", f.sh("echo b; echo c; seq -1 9"))
	f.prints("git log -p dsr/run | grep -c -e mine -e secret || git fsck --no-dangling", "0")

	first := f.sh("git rev-parse dsr/run")
	ok(t, f.reopen().branch("dsr/run", head, base, tip))
	f.prints("git rev-parse dsr/run", first)
	ok(t, f.branch("dsr/run", head, base, f.task(tip, "touch more")))
	f.prints("git rev-parse dsr/run^", first)
}

func TestNoBranchWhereWorkCannotBeParted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 1 >a"+commitAll+"echo 2 >a; echo 1 >new")
	base := f.snapshot()
	for script, want := range map[string]string{"echo 3 >a": "a", "echo 2 >>new": "new"} {
		err := f.branch("dsr/run", f.head(), base, f.task(base, script))
		equal(t, strings.Join(as[*EntangledError](t, err).Files, " "), want)
	}
	f.prints("git branch --list 'dsr/*'", "")
}

func TestABranchThatIsCheckedOutStays(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch a"+commitAll+"git checkout -qb dsr/run")
	equal(t, f.must(f.CheckedOutIn(t.Context(), "dsr/run")), f.Root)
	equal(t, f.must(f.CheckedOutIn(t.Context(), "main")), "")
	equal(t, f.MoveBranch(t.Context(), "dsr/run", f.task(f.head(), "touch b")) != nil, true)
}

func TestRecordMovesAChangeToAFreshClone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `seq 9 >a; printf '1\r\n' >crlf`+commitAll+"git clone -q . ../clone; touch uncommitted")
	ctx, base, record := t.Context(), f.snapshot(), filepath.Join(f.state, "records", "task")
	ok(t, f.Export(ctx, base, f.work(base, `seq 10 >a; printf '2 \r\n' >>crlf; printf '\0\1' >binary`), record))

	clone := open(t, filepath.Join(f.Root, "..", "clone"), t.TempDir())
	work := clone.must(clone.Import(ctx, record, clone.head()))
	equal(t, clone.changed(clone.head(), work), "a binary crlf")
	clone.prints("git show "+work+":crlf", "1\r\n2 \r")
	_, err := clone.Import(ctx, record, clone.work(clone.head(), "echo other >a"))
	equal(t, err != nil, true)

	ok(t, f.Export(ctx, base, base, record))
	equal(t, clone.must(clone.Import(ctx, record, clone.head())), clone.head())
	ok(t, os.Truncate(record, 40))
	_, err = clone.Import(ctx, record, clone.head())
	equal(t, err != nil, true)
}

func TestAdditionsToAChangelogMerge(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "printf '# Changes\\n- old' >CHANGELOG.md"+commitAll)
	ctx, base := t.Context(), f.head()
	tip := base
	for _, entry := range []string{"a", "b", "c"} {
		work := f.work(base, "printf '\\n- "+entry+"\\n' >>CHANGELOG.md; printf '# News\\n"+entry+"\\n' >NEWS")
		tip = f.must(f.Merge(ctx, tip, base, work, entry))
	}
	f.prints("git show "+tip+":CHANGELOG.md "+tip+":NEWS", "# Changes\n- old\n- a\n- b\n- c\n# News\na\nb\nc")
}

func TestEveryKindOfConflictIsMarkedUntilItIsSettled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 9 >text; printf 'Heading\\n=======\\n' >>text; printf '\\0' >binary; echo 1 >gone; "+
		"echo 2 >kept"+commitAll)
	ctx, base := t.Context(), f.head()
	tip := f.task(base, "sed -i s/1/tip/ text; echo tip >>binary; rm gone; echo tip >kept; mkdir d; touch d/x")
	own := f.work(base, "sed -i 's/1/own/; s/8/eight/' text; echo own >>binary; echo own >gone; rm kept; echo own >d; "+
		"touch new")
	marked, files, err := f.MergeMarked(ctx, tip, base, own)
	equal(t, f.must(strings.Join(files, " "), err), "binary d gone kept text")
	f.prints("git show "+marked+":text | grep -v '^[2-9]$'",
		"<<<<<<< merged work\ntip\n||||||| before both\n1\n=======\nown\n>>>>>>> your work\neight\nHeading\n=======")
	f.prints("git show "+marked+":new "+marked+":d.dsr-conflict "+marked+":gone.dsr-conflict", "own\nown")

	unsettled := func(script string) string {
		files, err := f.Unsettled(ctx, tip, own, f.work(marked, script))
		return f.must(strings.Join(files, " "), err)
	}
	equal(t, unsettled("true"), "binary.dsr-conflict d.dsr-conflict gone.dsr-conflict kept.dsr-conflict text")
	equal(t, unsettled("rm *.dsr-conflict; sed -i 1,4d text; mv text moved"), "moved")
	equal(t, unsettled("rm *.dsr-conflict; sed -i '1,4d;7d' text"), "text")
	equal(t, unsettled("rm *.dsr-conflict; sed -i '1,5d;7d' text"), "")
}
