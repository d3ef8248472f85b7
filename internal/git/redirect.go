package git

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"

	"dsr/internal/fsutil"
)

// A check in a tree must load the tree's code. But the user's search paths, and
// Python's editable installs, name the checkout, whose code may pass where the
// task's would fail.

//go:embed sitecustomize.py
var siteCustomize string

const searchPaths = "PATH PYTHONPATH NODE_PATH CLASSPATH PERL5LIB RUBYLIB LD_LIBRARY_PATH GOWORK"

// HookDir returns the folder, outside the tree, that its commands must be able to read.
func (t *Tree) HookDir() string { return filepath.Join(t.slot, ".dsr-python") }

func (t *Tree) addHook() error {
	if err := os.Mkdir(t.HookDir(), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.HookDir(), "sitecustomize.py"), []byte(siteCustomize), 0o644)
}

// Env returns the variables that lead commands to the tree in place of the checkout.
func (t *Tree) Env() []string {
	env := []string{"DSR_CHECKOUT=" + t.pool.repo.Root, "DSR_WORKTREE=" + t.Dir}
	for name := range strings.FieldsSeq(searchPaths) {
		paths := filepath.SplitList(os.Getenv(name))
		for i, path := range paths {
			paths[i] = t.twin(path)
		}
		if name == "PYTHONPATH" {
			paths = append([]string{t.HookDir()}, paths...)
		}
		if value := strings.Join(paths, ":"); value != os.Getenv(name) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// twin returns the tree's copy of a path in the checkout. Any other path stays,
// as does one that only the checkout has, such as an ignored .venv.
func (t *Tree) twin(path string) string {
	root := t.pool.repo.Root
	resolved, _ := filepath.EvalSymlinks(path) // one that is missing leads nowhere
	if !fsutil.Within(resolved, root) {
		return path
	}
	twin := t.Dir + strings.TrimPrefix(resolved, root)
	if _, err := os.Stat(twin); err != nil {
		return path
	}
	return twin
}
