package tree

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
)

// A tree that can't be mounted at the checkout's path has a path of its own. All
// that names the checkout must then lead to the tree, or a check could pass on the
// checkout's code where the task's would fail. The sandbox hides that code, so what
// this file misses fails loudly.

//go:embed sitecustomize.py
var siteCustomize string

// mostSiblings bounds the links that are made for a checkout in, say, /tmp.
const mostSiblings = 1000

// furnish puts Python's hook beside the tree, and a link to each sibling of the
// checkout, so that ../sibling leads where it does from there.
func (t *Tree) furnish() error {
	hook := t.inSlot(hookFolder)
	if err := os.MkdirAll(hook, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(hook, "sitecustomize.py"), []byte(siteCustomize), 0o644); err != nil {
		return err
	}
	parent := filepath.Dir(t.pool.opts.Repo.Root)
	siblings, _ := os.ReadDir(parent) // commands couldn't list it either
	for _, sibling := range siblings[:min(len(siblings), mostSiblings)] {
		name := sibling.Name()
		if name == ".git" || strings.HasPrefix(name, ".dsr-") {
			continue
		}
		err := os.Symlink(filepath.Join(parent, name), t.inSlot(name))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// readable returns what commands may read although it lies in the checkout or the state folder.
func (t *Tree) readable() []string {
	repo, c := t.pool.opts.Repo, t.checkout
	paths := []string{t.inSlot(hookFolder)}
	for _, name := range slices.Concat(c.installed, c.tools, c.others) {
		path := filepath.Join(repo.Root, name)
		if !t.pool.opts.Sandbox.Hides(path) && fsutil.Resolve(path) == path {
			paths = append(paths, path)
		}
	}
	return paths
}

// redirections returns the variables that lead commands to the tree in place of the checkout.
func (t *Tree) redirections() []string {
	hook := t.inSlot(hookFolder)
	env := []string{
		"PYTHONPATH=" + hook, "DSR_PYTHON_HOOK=" + hook,
		// They would keep a virtual environment elsewhere, under a name made from the tree's path.
		"POETRY_VIRTUALENVS_IN_PROJECT=true", "PIPENV_VENV_IN_PROJECT=1",
	}
	needed := t.pool.opts.Sandbox.Needs(t.pool.opts.Repo.Root)
	for _, name := range t.checkout.tools {
		needed = append(needed, filepath.Join(t.pool.opts.Repo.Root, name))
	}
	for _, variable := range t.pool.opts.Sandbox.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name == "HOME" || name == "DSR_CHECKOUT" || name == "DSR_PYTHON_HOOK" || strings.HasPrefix(name, "XDG_") {
			continue
		}
		paths := filepath.SplitList(value)
		for i, path := range paths {
			paths[i] = t.twin(path, needed)
		}
		if name == "PYTHONPATH" {
			paths = slices.Insert(paths, 0, hook)
		}
		redirected := strings.Join(paths, ":")
		if redirected != value {
			env = append(env, name+"="+redirected)
		}
	}
	return env
}

// twin returns the tree's counterpart of a path in the checkout. Any other path
// stays, as does one in a folder that is needed where it is.
func (t *Tree) twin(path string, needed []string) string {
	root := t.pool.opts.Repo.Root
	resolved, inside := t.pool.inCheckout(path)
	isNeeded := func(dir string) bool { return dir != root && fsutil.Within(resolved, dir) }
	if !inside || slices.ContainsFunc(needed, isNeeded) {
		return path
	}
	return t.Dir + strings.TrimPrefix(resolved, root)
}

// Adapt returns a check or a setup as it must run in this tree, or an error if it
// would run the checkout's code in place of the tree's.
func (t *Tree) Adapt(script string) (string, error) {
	if t.mounted {
		return script, nil
	}
	root := t.pool.opts.Repo.Root
	if !t.pool.opts.Sandbox.Confines() && t.namesCode(script) {
		return "", fault.Errorf("it names %s, which is your checkout and not the task's tree", root).
			WithHint("use a relative path, or $DSR_CHECKOUT if you do mean the checkout")
	}
	return keepPythonHook(script), nil
}

// namesCode reports whether a script has the absolute path of the checkout, or of a file of it that trees have too.
func (t *Tree) namesCode(script string) bool {
	root := t.pool.opts.Repo.Root
	words := strings.FieldsFunc(script, func(c rune) bool { return strings.ContainsRune(" \t\n\"'=:;|&()<>", c) })
	return slices.ContainsFunc(words, func(word string) bool {
		name, err := filepath.Rel(root, word)
		return err == nil && filepath.IsLocal(name) && t.Has(name) && !t.checkout.holds(name)
	})
}

// keepPythonHook makes each PYTHONPATH that a script sets begin with the hook.
func keepPythonHook(script string) string {
	const name, hook = "PYTHONPATH=", `"$DSR_PYTHON_HOOK"`
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || !strings.Contains(script, name) {
		return script
	}
	var settings []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			settings = append(settings, node)
		case *syntax.CallExpr:
			if len(node.Args) > 0 && node.Args[0].Lit() == "env" {
				for _, word := range node.Args {
					settings = append(settings, word)
				}
			}
		}
		return true
	})
	slices.SortFunc(settings, func(a, b syntax.Node) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	for _, setting := range settings {
		start := int(setting.Pos().Offset())
		if !strings.HasPrefix(script[start:], name) {
			continue
		}
		value := start + len(name)
		if value == int(setting.End().Offset()) {
			script = script[:value] + hook + script[value:]
		} else {
			script = script[:value] + hook + ":" + script[value:]
		}
	}
	return script
}
