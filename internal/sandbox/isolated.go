package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isolate hides every cache that more than one cell could use, since a cache holds what was built from other files.
func (s *shared) isolate() {
	home, _ := os.UserHomeDir()
	s.own = slices.Concat(s.own, s.caches.shared, s.caches.builds, realPaths(under(home, ".npm .ccache")))
	s.caches.builds, s.caches.shared, s.caches.user = nil, nil, ""
}

// caches returns the caches of a cell, which in an isolated sandbox has its builds in [Area.OwnCache].
func (c *Cell) caches() caches {
	all, dir := c.sandbox.shared().caches, c.area.OwnCache
	if dir == "" || c.sandbox.opts.Off {
		return all
	}
	all.builds = []string{dir}
	all.env = append(slices.Clip(all.env), "XDG_CACHE_HOME="+dir)
	for name := range strings.FieldsSeq(cacheVariables) {
		all.env = append(all.env, name+"="+filepath.Join(dir, strings.ToLower(name)))
	}
	return all
}

// Stores returns the user's folders of downloaded packages, which every command can read.
func Stores() []string { return findCaches("").downloads }
