package gitdir

import (
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

func TestFindAgreesWithGit(t *testing.T) {
	lab := testenv.NewLab(t)
	lab.Commit()
	lab.Run("git", "worktree", "add", "-q", "../linked")
	lab.Run("git", "init", "-q", "nested")
	lab.Run("mkdir", "-p", "empty/.git", "empty/below", "../linked/below", "../plain/.git", "../plain/below")

	for _, name := range []string{"repo", "repo/nested", "repo/empty/below", "linked/below"} {
		dir := filepath.Join(lab.Dir, name)
		want := lab.Run("git", "-C", dir, "rev-parse", "--path-format=absolute",
			"--show-toplevel", "--git-dir", "--git-common-dir")
		found, _ := Find(dir)
		got := strings.Join([]string{found.Root, found.GitDir, found.CommonDir, ""}, "\n")
		if got != want {
			t.Errorf("from %s, found\n%swant\n%s", name, got, want)
		}
	}
	if found, _ := Find(filepath.Join(lab.Dir, "plain/below")); strings.HasPrefix(found.Root, lab.Dir) {
		t.Errorf("an empty .git folder counts as the repository %v", found)
	}
}
