package git

import (
	"testing"

	"dsr/internal/sandbox"
)

func TestGitWorksInATreeInTheSandbox(t *testing.T) {
	f := newFixture(t, "echo 1 >a"+commitAll)
	box, err := sandbox.New(sandbox.Options{Hide: []string{f.state}})
	if err != nil {
		t.Skip(err)
	}
	defer box.Close()
	tree := f.get(f.snapshot())
	cell, err := box.Open(sandbox.Area{Dir: tree.Dir, Root: tree.Dir})
	ok(t, err)
	result, err := cell.Run(t.Context(), sandbox.Command{
		Script: `echo 2 >a; git status --porcelain; git diff --name-only; git log --format=%s
			{ echo 3 >'` + f.Root + `/a' || rm ../` + baseIndex + `; } 2>/dev/null`,
	})
	ok(t, err)
	equal(t, result.Output, " M a\na\nfiles\n")
	equal(t, f.changed(f.head(), f.must(tree.Snapshot(t.Context(), f.head()))), "a")
	f.prints("cat a", "1")
}
