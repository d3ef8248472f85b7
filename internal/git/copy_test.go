package git

import (
	"archive/zip"
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

func (f *fixture) commits(from, tip string) []Entry {
	f.Helper()
	commits, err := f.Commits(f.Context(), from, tip)
	ok(f, err)
	return commits
}

func TestCopyLeavesOutCommitsAndStopsAtAConflict(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 9 >a"+commitAll)
	base := f.head()
	tip := base
	for _, script := range []string{"touch one", "echo 10 >>a", "touch two", "seq 0 10 >a", "echo 11 >>a"} {
		tip = f.task(tip, script)
	}
	all := f.commits(base, tip)
	copied, done, err := f.Copy(t.Context(), base, slices.Delete(slices.Clone(all), 1, 2))
	equal(t, strings.Join(as[*ConflictError](t, err).Files, " "), "a")
	equal(t, done, 3)
	f.prints("git log --reverse --format=%s main.."+copied, "touch one\ntouch two\nseq 0 10 >a")
	f.prints("git show "+copied+":a", f.sh("seq 0 9"))
	f.prints("git rev-parse "+copied+"~2", all[0].Commit)

	// What the target has already is left out.
	again, _, err := f.Copy(t.Context(), copied, all[:1])
	ok(t, err)
	equal(t, again, copied)
}

func TestCopyKeepsAuthorsAndMerges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch a"+commitAll+`git branch base; git branch side; touch left-out`+commitAll+`
		git commit -q --allow-empty -m theirs --author 'Ann <ann@example.com>'
		git checkout -q side; touch side`+commitAll+"git checkout -q main; git merge -q --no-edit side")
	base := f.must(f.Resolve(t.Context(), "base"))
	copied, _, err := f.Copy(t.Context(), base, f.commits(base, f.head())[1:])
	ok(t, err)
	f.prints("git log -1 --format='%an %cn' "+copied+"^; git ls-tree --name-only "+copied, "Ann u\na\nside")
	f.prints("git rev-parse "+copied+"^2", f.sh("git rev-parse side"))
}

func TestScrubbedCommitsTravelWithoutPrivateFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo known-secret >public"+commitAll+"git clone -q . ../clone; echo diary >notes; echo 1 >draft")
	ctx, head, base := t.Context(), f.head(), f.snapshot()
	work := f.work(base, "echo 2 >>draft; echo known-secret >leak; echo more >>public")
	scrubbed, err := f.Scrub(ctx, []string{work}, Scrub{
		Committed: []string{head},
		Keep:      func(path string) bool { return path != "notes" },
		Mask:      func(content string) string { return strings.ReplaceAll(content, "known-secret", "***") },
	})
	ok(t, err)
	equal(t, strings.Join(scrubbed.Masked, " "), "leak")

	clone := f.sendToClone(scrubbed.Copies[work], head)
	equal(t, clone.changed(scrubbed.Copies[base], scrubbed.Copies[work]), "draft leak public")
	clone.prints("git show "+scrubbed.Copies[work]+":leak "+scrubbed.Copies[work]+":public", "***\nknown-secret\nmore")
	clone.prints("git cat-file --batch-all-objects --batch | grep -ac -e diary -e notes || true", "0")
}

// sendToClone takes a commit to the clone beside the checkout, which has another.
func (f *fixture) sendToClone(want, have string) *fixture {
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	ok(f, f.WriteObjects(f.Context(), writer, []string{want}, []string{have}))
	ok(f, writer.Close())
	reader, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	ok(f, err)
	clone := open(f.TB, filepath.Join(f.Root, "..", "clone"), f.TempDir())
	ok(f, clone.ReadObjects(f.Context(), reader))
	return clone
}

func TestLFSObjectsTravelWithTheirCommits(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git-lfs")
	f := newFixture(t, "git lfs install --local; git lfs track '*.bin'"+commitAll+
		"git clone -q . ../clone; git -C ../clone lfs install --local")
	work := f.work(f.head(), "echo big >a.bin")
	clone := f.sendToClone(work, f.head())
	equal(t, sh(t, clone.get(work).Dir, "cat a.bin"), "big")
}
