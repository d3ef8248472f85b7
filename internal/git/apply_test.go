package git

import (
	"os"
	"strings"
	"testing"
)

func TestApplyTouchesOnlyTheChangedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir d; for n in a b d/x; do echo 1 >$n; done"+commitAll+"echo 2 >a; git add a; chmod 600 a")
	base := f.snapshot()
	tip := f.task(base, "echo 3 >a; chmod +x a; rm -r d; touch c")
	const state = "cksum .git/index; git for-each-ref"
	before := f.sh("echo later >b;" + state)

	equal(t, f.apply(base, tip), "a c d/x")
	f.prints("cat a b; ls; find a -perm 700", "3\nlater\na\nb\nc\na")
	f.prints(state, before)
	equal(t, f.apply(base, tip), "")

	equal(t, f.apply(tip, base, "d/x"), "d/x")
	equal(t, f.apply(tip, base), "a c") // as after an undo that was killed
	f.prints("cat a b d/x; find a -perm 600", "2\nlater\n1\na")
}

func TestApplyRefusesToOverwrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ task, later, want string }{
		"an edit":                    {"echo 2 >a", "echo 3 >a", "a"},
		"an edit of a deleted file":  {"rm a", "echo 3 >a", "a"},
		"a deletion":                 {"echo 2 >a", "rm a", "a"},
		"an untracked file":          {"echo 2 >new", "echo 3 >new", "new"},
		"an ignored file":            {"echo 2 >x.log; rm .gitignore", "echo 3 >x.log", "x.log"},
		"an ignored file in the way": {"rm -r d; touch d", "touch d/x.log", "d/x.log"},
		"a file where a folder goes": {"mkdir n; touch n/x", "touch n", "n"},
		"a symlink to elsewhere":     {"mkdir n; touch n/y", "ln -s d n", "n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "mkdir d; echo 1 >a; touch d/x; echo '*.log' >.gitignore"+commitAll)
			work := f.work(f.head(), "touch 0; "+c.task)
			f.sh(c.later)
			before := contents(t, f.Root)
			_, err := f.Apply(t.Context(), f.head(), work)
			equal(t, strings.Join(as[*OverwriteError](t, err).Files, " "), c.want)
			sameFiles(t, contents(t, f.Root), before)
		})
	}
}

func TestApplyThatFailsPutsEverythingBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir d z; for n in a d/x z/x; do echo 1 >$n; done"+commitAll)
	work := f.work(f.head(), "echo 2 >a; rm -r d; touch d new; echo 2 >z/x")
	f.sh("mkdir -p z/" + partFile + "/in-the-way")
	before := contents(t, f.Root)
	_, err := f.Apply(t.Context(), f.head(), work)
	equal(t, err != nil, true)
	sameFiles(t, contents(t, f.Root), before)
}

func TestUndoKeepsLineEndings(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"true", "git config core.autocrlf true", "git config core.autocrlf input",
		"echo '* text=auto' >.gitattributes", "echo '* eol=crlf' >.gitattributes"} {
		f := newFixture(t, `printf '1\r\n' >old`+commitAll+setting+
			`; printf '1\r\n' >dos; printf '1\n' >unix; git add dos unix`)
		files, before := contents(t, f.Root), f.snapshot()
		f.sh(`printf '2\r\n' | tee -a old >>dos; printf '2\n' >>unix`)
		edited, after := contents(t, f.Root), f.snapshot()
		t.Log(setting)
		f.apply(after, before)
		sameFiles(t, contents(t, f.Root), files)
		f.apply(before, after)
		sameFiles(t, contents(t, f.Root), edited)
	}
}

func TestUndoSparesAFileThatAnAgentStoppedIgnoring(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo .env >.gitignore; touch built"+commitAll+"echo key >.env")
	before := f.snapshot()
	f.sh("rm .gitignore; touch new")
	equal(t, f.apply(f.snapshot(), before), ".gitignore new")
	f.prints("cat .env", "key")

	equal(t, f.apply(before, f.work(before, "rm built; echo built >>.gitignore")), ".gitignore built")
}

func TestUnreadableUntrackedFileIsLeftOut(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root reads everything")
	}
	f := newFixture(t, "touch a"+commitAll+"touch b locked; chmod 0 locked")
	equal(t, f.changed(f.head(), f.snapshot()), "b")
}

func TestApplyRefusesToDropWhatAFilterHides(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "git config filter.strip.clean 'grep -v output';"+
		"echo 'book filter=strip' >.gitattributes; echo 1 >book"+commitAll)
	work := f.work(f.head(), "echo 2 >book")
	f.sh("echo output >>book")
	_, err := f.Apply(t.Context(), f.head(), work)
	equal(t, strings.Join(as[*OverwriteError](t, err).Files, " "), "book")
}
