package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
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
func (rs rules) effective(d disk) rules {
	sorted := slices.Clone(rs)
	sorted.sort()
	var kept rules
	for _, r := range sorted {
		if r == rs.at(r.path) && kept.at(r.path).access != r.access && d.isReal(r.path) {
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
			above := rs.at(dir)
			if above.access != write || above.path == dir {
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
	inPlace   bool     // the workspace is the user's own folder, not a tree
}

func (c *Cell) newLayout() *layout {
	if c.area.Tree != nil {
		return c.treeLayout()
	}
	common := c.sandbox.shared()
	l := layout{inPlace: true}
	l.rules.add(hide, common.credentials...)
	l.rules.add(hide, common.hidden(c.root)...)
	l.show(c.area.Readable)
	l.rules.add(write, c.root)

	settings := slices.DeleteFunc(slices.Clone(common.own), func(path string) bool { return !isSettings(path, c.root) })
	for _, name := range []string{"dsr.yaml", ".mcp.json"} {
		settings = append(settings, filepath.Join(c.root, name), filepath.Join(c.dir, name))
	}
	for _, path := range slices.Concat(gitControlPaths(c.root), settings) {
		target := realPath(path)
		if !within(path, c.root) || slices.Contains(common.opened, target) || slices.Contains(l.protected, path) {
			continue
		}
		l.protected = append(l.protected, path)
		if l.rules.at(target).access == write {
			l.rules.add(read, target)
		}
	}
	l.rules.add(write, common.opened...)
	return &l
}

// show makes paths readable if they are hidden.
func (l *layout) show(paths []string) {
	for _, path := range realPaths(paths) {
		if l.rules.at(path).access == hide {
			l.rules.add(read, path)
		}
	}
}

// hidden returns dsr's state and config, less a config file that is part of a
// checkout, which git must be able to read.
func (s *shared) hidden(checkout string) []string {
	return slices.DeleteFunc(slices.Clone(s.own), func(path string) bool {
		return isSettings(path, checkout) && !strings.HasSuffix(path, "/dsr/config.yaml")
	})
}

func isSettings(path, checkout string) bool {
	return within(path, checkout) && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path))
}

// within reports whether the clean path is dir or lies below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(fold(path), fold(dir))
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func isReal(path string) bool { return disk{}.isReal(path) }

// realPath returns the absolute path with its symlinks resolved, as far as it exists.
func realPath(path string) string {
	path = fsutil.Abs(path)
	resolved, _, err := disk{}.followLinks(path)
	if err != nil {
		return path
	}
	return resolved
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
