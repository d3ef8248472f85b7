package git

import (
	"fmt"
	"strings"
	"testing"
)

func TestDiffFilesListsAndCountsEveryFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `mkdir 'a b'; seq 9 >'a b/old'; echo -- - >gone; echo 1 >z`+commitAll+`
		mv 'a b/old' 'a b/new "one"'; rm gone; echo 'diff --git a/x b/x' >'a b/c.txt'; printf '\0' >'bin	ary'
		seq 100000 >lock; seq 90000 >lock2; echo '++ 2' >z`)
	files, err := f.DiffFiles(t.Context(), f.head(), f.snapshot())
	ok(t, err)
	var got []string
	for _, d := range files {
		got = append(got, fmt.Sprintf("%s|%s|%s +%d -%d binary=%t cut=%t",
			d.OldPath, d.Path, d.Status, d.Added, d.Removed, d.Binary, d.LeftOut > 0))
	}
	equal(t, strings.Join(got, "\n"), `|a b/c.txt|added +1 -0 binary=false cut=false
a b/old|a b/new "one"|renamed +0 -0 binary=false cut=false
|bin	ary|added +0 -0 binary=true cut=false
|gone|deleted +0 -1 binary=false cut=false
|lock|added +100000 -0 binary=false cut=true
|lock2|added +90000 -0 binary=false cut=true
|z|modified +1 -1 binary=false cut=false`)
	equal(t, len(JoinDiffs(files)) < maxDiff+100, true)
}
