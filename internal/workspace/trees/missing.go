package trees

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"dsr/internal/fsutil"
)

// exitNotFound is a shell's exit code for a program that it can't find.
const exitNotFound = 127

var notFound = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([^\s:]+): (?:command not found|not found|No such file or directory)`)
})

// leftBehind returns the program that a command's output says is missing, if the
// checkout has it among the ignored files that a tree lacks. No agent can fix that.
func (sh *shell) leftBehind(ctx context.Context, output string) string {
	match := notFound().FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	repo := sh.w.repo
	workDir := filepath.Join(repo.Root, repo.Prefix)
	// Any other ignored program may be one that the check builds, and the agent broke.
	dirs := []string{"node_modules/.bin", ".venv/bin", "venv/bin"}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dir, err := filepath.Rel(workDir, dir)
		if err == nil && filepath.IsLocal(dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		program := filepath.Join(dir, filepath.Base(match[1]))
		named := match[1] == filepath.Base(program) || filepath.Clean(match[1]) == program
		if !named || !fsutil.Exists(filepath.Join(workDir, program)) || sh.tree.Has(filepath.Join(repo.Prefix, program)) {
			continue
		}
		held, err := repo.Holds(ctx, sh.w.changes.Base.Checkout().Snapshot, filepath.Join(repo.Prefix, program))
		if err == nil && !held {
			return program
		}
	}
	return ""
}
