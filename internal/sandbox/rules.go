package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type access int

const (
	hide access = iota
	read
	write
)

// A rule gives the access to a real path and all below it.
type rule struct {
	path   string
	access access
}

// rules are the one statement of a cell's bounds, which the file methods and
// each host enforce. The deepest rule over a path decides, and of two for the
// same path the later. What no rule covers can be read.
type rules []rule

func (rs *rules) add(a access, paths ...string) {
	for _, path := range paths {
		*rs = append(*rs, rule{path, a})
	}
}

// at returns the rule that decides for path.
func (rs rules) at(path string) rule {
	best := rule{"/", read}
	for _, r := range rs {
		if len(r.path) >= len(best.path) && within(path, r.path) {
			best = r
		}
	}
	return best
}

// readOnly takes away every right to write, in place.
func (rs rules) readOnly() rules {
	for i := range rs {
		rs[i].access = min(rs[i].access, read)
	}
	return rs
}

// sort puts parents first.
func (rs rules) sort() {
	slices.SortStableFunc(rs, func(a, b rule) int { return strings.Compare(a.path, b.path) })
}

// effective returns the rules that change the access to a path, parents first.
// The path must exist, and not have been swapped for a link to somewhere else.
func (rs rules) effective() rules {
	sorted := slices.Clone(rs)
	sorted.sort()
	var kept rules
	for _, r := range sorted {
		if r == rs.at(r.path) && kept.at(r.path).access != r.access && isReal(r.path) {
			kept = append(kept, r)
		}
	}
	return kept
}

// pinned adds a rule for each writable folder above a path that is not. Hosts
// keep such a folder from being renamed, which would take the path from its rule.
func (rs rules) pinned() rules {
	all := slices.Clone(rs)
	for _, r := range rs {
		for dir := filepath.Dir(r.path); r.access != write; dir = filepath.Dir(dir) {
			if above := rs.at(dir); above.access != write || above.path == dir {
				break
			}
			all.add(write, dir)
		}
	}
	all.sort()
	return slices.Compact(all)
}

// A reach is the network that a command has.
type reach int

const (
	nowhere reach = iota
	ownLoopback
	hostLoopback
	everywhere
)

// A layout is the part of a cell's bounds that follows from its area.
type layout struct {
	rules     rules
	protected []string // in the workspace, yet able to run code outside the sandbox
	inPlace   bool     // the workspace is the user's own folder, not a worktree
}

// opener returns the flag that opens a protected path. A worktree's is new in each run.
func (l *layout) opener(path string) string {
	if l.inPlace {
		return "with --allow-write " + path
	}
	return "with --sandbox off"
}

func newLayout(common *shared, root, dir string, readable []string) *layout {
	var l layout
	var settings []string
	l.rules.add(hide, common.credentials...)
	for _, path := range common.own {
		isSettings := within(path, root) && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path))
		if isSettings {
			settings = append(settings, path)
		}
		// Git must be able to read a config file that is part of the checkout.
		if !isSettings || strings.HasSuffix(path, "/dsr/config.yaml") {
			l.rules.add(hide, path)
		}
	}
	// A worktree lies in the hidden state folder, and its dsr.yaml is never loaded.
	if l.inPlace = l.rules.at(root).access != hide; l.inPlace {
		for _, name := range []string{"dsr.yaml", ".mcp.json"} {
			settings = append(settings, filepath.Join(root, name), filepath.Join(dir, name))
		}
	}
	for _, path := range realPaths(readable) {
		if l.rules.at(path).access == hide {
			l.rules.add(read, path)
		}
	}
	l.rules.add(write, root)
	for _, path := range slices.Concat(gitControlPaths(root), settings) {
		target := realPath(path)
		if within(path, root) && !slices.Contains(common.opened, target) && !slices.Contains(l.protected, path) {
			l.protected = append(l.protected, path)
			if l.rules.at(target).access == write {
				l.rules.add(read, target)
			}
		}
	}
	l.rules.add(write, common.opened...)
	return &l
}

// within reports whether the clean path is dir or lies below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(fold(path), fold(dir))
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isReal(path string) bool { return exists(path) && realPath(path) == path }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// realPath returns the absolute path with its symlinks resolved, as far as it exists.
func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, _, err := followLinks(path); err == nil {
		return resolved
	}
	return path
}

func realPaths(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, realPath(path))
		}
	}
	return resolved
}
