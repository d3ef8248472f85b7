package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
)

// A Tree is a task's copy of a checkout. If its area's Root is the checkout, the
// tree is mounted there, and covers it. Otherwise Root is the tree's own folder,
// and the checkout is hidden, so that no check can pass on its code.
type Tree struct {
	Dir      string   // where its files are
	Overlay  *Overlay // if they are mounted there
	Checkout string
	// ShowsCheckout leaves the checkout readable beside a tree that is not mounted.
	ShowsCheckout bool
	// Isolated gives no way at all to read the checkout.
	Isolated bool
}

// checkoutView is where cells that have mounts of their own see the real checkout, read-only.
const checkoutView = "/dev/shm/dsr-checkout"

// CheckoutVariable names the real checkout for the commands in a tree.
const CheckoutVariable = "DSR_CHECKOUT"

// ViewOf returns the path at which the commands in a tree can read its checkout.
func (s *Sandbox) ViewOf(checkout string) string {
	if s.host.canMount() {
		return checkoutView
	}
	return checkout
}

// CanMountAt reports whether a tree can cover a checkout.
func (s *Sandbox) CanMountAt(checkout string) bool {
	return s.host.canMount() && len(s.Needs(checkout)) == 0 && !s.reachesContainers()
}

// CanUseOverlays reports whether commands would notice no difference between an [Overlay] and a plain folder.
func (s *Sandbox) CanUseOverlays() bool { return s.host.canRenameInOverlay() }

// Needs returns the paths in a checkout that commands must find as they are, such
// as a cache that a CI job keeps there.
func (s *Sandbox) Needs(checkout string) []string {
	common := s.shared()
	home, _ := os.UserHomeDir()
	paths := slices.Concat(common.opened, common.caches.builds, common.caches.downloads, realPaths([]string{home, s.temp}))
	return slices.DeleteFunc(paths, func(path string) bool { return !within(path, checkout) })
}

// reachesContainers reports whether commands may ask a container engine to mount
// their folder. It runs outside their cell, and would find the checkout at that path.
func (s *Sandbox) reachesContainers() bool {
	isEngine := func(path string) bool {
		sockets := []string{"docker.sock", "podman.sock", "podman/podman.sock"}
		return isSocket(path) && slices.Contains(sockets, filepath.Base(path)) ||
			slices.ContainsFunc(sockets, func(name string) bool { return isSocket(filepath.Join(path, name)) })
	}
	return slices.ContainsFunc(s.shared().opened, isEngine)
}

// Confines reports whether the sandbox is on.
func (s *Sandbox) Confines() bool { return !s.opts.Off }

// Environ returns the variables that commands inherit. The caller must not change them.
func (s *Sandbox) Environ() []string { return s.shared().env }

// Hides reports whether a real path holds credentials or dsr's own state.
func (s *Sandbox) Hides(path string) bool {
	common := s.shared()
	holds := func(dir string) bool { return within(path, dir) }
	return slices.ContainsFunc(common.own, holds) || slices.ContainsFunc(common.credentials, holds)
}

// treeLayout returns the bounds of a cell in a tree. Nothing in a tree is
// protected: dsr never reads its .git, and never loads its settings.
func (c *Cell) treeLayout() *layout {
	s, tree := c.sandbox, c.area.Tree
	common, needed := s.shared(), s.Needs(tree.Checkout)
	var l layout
	for _, path := range slices.Concat(common.credentials, common.hidden(tree.Checkout)) {
		rest, inCheckout := cutDir(path, tree.Checkout)
		if inCheckout && c.disk.checkout != "" {
			l.rules.add(hide, checkoutView+rest)
		}
		if !inCheckout || !c.mounted() {
			l.rules.add(hide, path)
		}
	}
	if c.disk.checkout != "" {
		l.rules.add(read, checkoutView)
	}
	if s.opts.Isolated {
		l.rules.add(hide, s.temp)
		l.show(append(slices.Clip(common.caches.downloads), storesIn(s.temp)))
	}
	if !c.mounted() && !tree.ShowsCheckout && !slices.Contains(needed, tree.Checkout) {
		l.rules.add(hide, tree.Checkout)
		l.rules.add(read, needed...)
	}
	l.rules.add(write, c.root)
	l.show(c.area.Readable)
	l.rules.add(write, common.opened...)
	return &l
}

// mounted reports whether the place is a tree that covers its checkout.
func (p *place) mounted() bool { return p.area.Tree != nil && p.root == p.area.Tree.Checkout }

// withCheckout lets a command read the checkout at its own path if it asks for
// that by name, on a host that has no other path for it.
func (c *Cell) withCheckout(bounds rules, script string) rules {
	tree := c.area.Tree
	if tree == nil || tree.Isolated || c.disk.checkout != "" || !strings.Contains(script, CheckoutVariable) {
		return bounds
	}
	return slices.DeleteFunc(bounds, func(r rule) bool { return r == rule{tree.Checkout, hide} })
}

// inTree returns the counterpart of a path in the checkout, in a tree that is not
// mounted there. Agents find such paths in their task, and in the project's files.
func (c *Cell) inTree(path string) string {
	tree := c.area.Tree
	if tree == nil || c.mounted() || within(path, c.root) {
		return path
	}
	rest, inCheckout := cutDir(path, tree.Checkout)
	decides := c.rules(false).at(path)
	keptInPlace := decides.path != tree.Checkout && within(decides.path, tree.Checkout)
	if !inCheckout || keptInPlace && (decides.access != read || !fsutil.Exists(c.root+rest)) {
		return path
	}
	return c.root + rest
}

// A disk leads from a path as a cell's commands see it to the same file for dsr.
// The zero value is for a cell that sees files where they are.
type disk struct {
	root, tree string // the workspace, and the tree that is mounted there
	checkout   string // what is mounted at checkoutView
}

func (s *Sandbox) diskOf(area Area, root string) disk {
	var d disk
	tree := area.Tree
	if tree == nil || !s.host.canMount() {
		return d
	}
	if !tree.Isolated {
		d.checkout = tree.Checkout
	}
	if root == tree.Checkout {
		d.root, d.tree = root, tree.Dir
	}
	if root == tree.Checkout && tree.Overlay != nil {
		d.tree = tree.Overlay.Path()
	}
	return d
}

// split returns the folder from which dsr reaches a path, and the rest of the way.
func (d disk) split(path string) (top, rest string) {
	if rest, inside := cutDir(path, d.root); inside && d.root != "" {
		return d.tree + "/", cmp.Or(rest, "/")
	}
	if rest, inside := cutDir(path, checkoutView); inside && d.checkout != "" {
		return d.checkout + "/", cmp.Or(rest, "/")
	}
	return "/", path
}

// name returns the name by which dsr reaches a path.
func (d disk) name(path string) string {
	top, rest := d.split(path)
	return top + strings.TrimPrefix(rest, "/")
}

// isReal reports whether a path exists, and has no symlink in it.
func (d disk) isReal(path string) bool {
	_, links, err := d.followLinks(path)
	return err == nil && len(links) == 0 && fsutil.Exists(d.name(path))
}

// cutDir returns what follows dir in a path that is dir or lies below it.
func cutDir(path, dir string) (rest string, inside bool) {
	if !within(path, dir) {
		return "", false
	}
	return path[len(strings.TrimSuffix(dir, "/")):], true
}
