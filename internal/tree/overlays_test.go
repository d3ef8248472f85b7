package tree

import (
	"strconv"
	"testing"
)

func TestACommitThatIsOpenedOftenGivesTheSameTreeEachTime(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 >d/a; echo 1 >gone"+commitAll)
	commit := f.work(f.base, "rm -r d gone; mkdir e; echo 2 >e/a; echo 2 >d")
	for range shortcutAfter + 3 {
		tree := f.open(commit, Setup{})
		equal(t, f.run(tree, "ls; cat d e/a; git status --porcelain; echo 3 >>e/a; rm d; touch new"), "d\ne\n2\n2")
		equal(t, f.changed(commit, f.collect(tree).Work), "d e/a new")
		tree.Release()
	}
}

func TestASetupOnACommitThatIsOpenedOftenKeepsItsFiles(t *testing.T) {
	f := newFixture(t, "echo base >a; echo deps >.gitignore"+commitAll)
	commit, setup := f.work(f.base, "echo later >a"), f.setup("cp a deps")
	for i := range shortcutAfter + 2 {
		setup.Item = strconv.Itoa(i)
		tree := f.open(commit, setup)
		equal(t, f.run(tree, "cat a deps"), "later\nlater")
		tree.Release()
	}
}
