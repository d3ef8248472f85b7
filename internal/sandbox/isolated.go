package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
)

// Under the home folder, these stores take what a project builds, beside what it downloads.
const (
	mavenStore = ".m2/repository"
	nodeStores = ".yarn/berry/cache .cache/yarn .local/share/pnpm/store"
)

// isolate hides every cache that more than one cell could use, since a cache holds what was built from other files.
// Of the stores, it leaves writable only those that hold nothing but downloads.
func (s *shared) isolate() {
	home, _ := os.UserHomeDir()
	s.own = slices.Concat(s.own, s.caches.shared, s.caches.builds, realPaths(under(home, ".npm .ccache "+nodeStores)))
	s.caches.builds, s.caches.shared, s.caches.user = nil, nil, ""
	takeBuilds := realPaths(under(home, mavenStore+" "+nodeStores))
	s.caches.downloads = slices.DeleteFunc(s.caches.downloads, func(store string) bool {
		return slices.Contains(takeBuilds, store)
	})
}

// ownCache returns the folder of a cell's builds, or "" if it shares the sandbox's.
func (c *Cell) ownCache() string {
	if c.sandbox.opts.Off {
		return ""
	}
	return c.area.OwnCache
}

// caches returns the caches of a cell, which in an isolated sandbox has its builds in [Area.OwnCache].
func (c *Cell) caches() caches {
	all, dir := c.sandbox.shared().caches, c.ownCache()
	if dir == "" {
		return all
	}
	all.builds = []string{dir}
	all.env = slices.Concat(all.env, buildStoresEnv(dir), []string{"XDG_CACHE_HOME=" + dir})
	for name := range strings.FieldsSeq(cacheVariables) {
		all.env = append(all.env, name+"="+filepath.Join(dir, strings.ToLower(name)))
	}
	return all
}

// linkMavenStore gives the store of an isolated cell what the user's holds and the sandbox doesn't hide.
// That can take a second, so it is done only where Maven has a project.
func (c *Cell) linkMavenStore() {
	if c.ownCache() == "" || !fsutil.Exists(c.disk.name(filepath.Join(c.dir, "pom.xml"))) {
		return
	}
	root, err := os.OpenRoot(c.ownCache())
	if err != nil {
		return // Maven downloads what it lacks.
	}
	defer root.Close()
	maven := userMavenStore()
	maven.hidden = c.sandbox.shared().own
	maven.link(root)
}

// Stores returns the user's folders of downloaded packages, which every command can read.
func Stores() []string { return findCaches("").downloads }
