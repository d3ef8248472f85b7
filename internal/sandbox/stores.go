package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
)

// runStores stand in for the user's stores of downloaded packages once a command has the registries by host,
// so that what it downloads never enters those. They start as links to all that the user has, and last for
// one run. The zero value is out of use.
type runStores struct {
	mu      sync.Mutex
	dir     string // "" until they are in use
	current bool   // they link to all that the user's stores hold

	// name is the path that commands are given, and lock reserves it if that is a link to dir.
	name string
	lock *os.File
}

// A store is one package manager's folder of downloads.
type store struct {
	user string // where the user's is
	own  string // where the run's is, within its folder
	// whole reports whether a folder, by its path in the store, is one package, which never gains a file.
	whole func(path string) bool
	// hidden holds the real paths that get no link.
	hidden []string
}

func userMavenStore() store {
	home, _ := os.UserHomeDir()
	return store{user: filepath.Join(home, mavenStore), own: "maven", whole: func(string) bool { return false }}
}

func userStores() []store {
	home, _ := os.UserHomeDir()
	gopath, _, _ := strings.Cut(goSetting("GOPATH"), ":")
	gopath = cmp.Or(gopath, filepath.Join(home, "go"))
	corepack := cmp.Or(os.Getenv("COREPACK_HOME"), filepath.Join(home, ".cache/node/corepack"))
	always := func(string) bool { return true }
	never := func(string) bool { return false }
	depth := func(n int) func(string) bool {
		return func(path string) bool { return path != "" && strings.Count(path, "/") == n-1 }
	}
	goModule := func(path string) bool { return strings.Contains(path, "@") && !strings.HasPrefix(path, "cache/") }
	stores := []store{
		{user: cmp.Or(goSetting("GOMODCACHE"), filepath.Join(gopath, "pkg/mod")), own: "go/pkg/mod", whole: goModule},
		{user: filepath.Join(gopath, "bin"), own: "go/bin", whole: always},
		{user: filepath.Join(gopath, "src"), own: "go/src", whole: always},
		{user: corepack, own: "corepack", whole: depth(3)},
		userMavenStore(),
	}
	for name, whole := range map[string]func(string) bool{
		"bin": always, "config": always, "config.toml": always,
		"registry/index": never, "registry/cache": never, "registry/src": depth(2),
		"git/db": depth(1), "git/checkouts": depth(2),
	} {
		stores = append(stores, store{user: filepath.Join(cargoHome(), name), own: "cargo/" + name, whole: whole})
	}
	return stores
}

// storesEnv returns the variables that send package managers to the stores in dir.
func storesEnv(dir string) []string { return append(downloadStoresEnv(dir), buildStoresEnv(dir)...) }

func downloadStoresEnv(dir string) []string {
	return []string{
		"GOPATH=" + dir + "/go",
		"GOMODCACHE=" + dir + "/go/pkg/mod",
		"CARGO_HOME=" + dir + "/cargo",
		"COREPACK_HOME=" + dir + "/corepack",
	}
}

// buildStoresEnv is for the stores into which a project can also install what it builds.
func buildStoresEnv(dir string) []string {
	return []string{
		"YARN_GLOBAL_FOLDER=" + dir + "/yarn",
		"MAVEN_OPTS=" + strings.TrimSpace(os.Getenv("MAVEN_OPTS")+" -Dmaven.repo.local="+dir+"/maven"),
	}
}

func storesIn(dir string) string { return filepath.Join(dir, "stores") }

// open returns the folder of the stores, or "" if they are out of use. With use, it puts them in use, in temp.
func (s *runStores) open(temp string, use bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" && use {
		dir := storesIn(temp)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
		s.dir = dir
	}
	if s.dir == "" || s.current {
		return s.dir, nil
	}
	// Commands write there, so a link of theirs must not lead dsr out.
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	for _, store := range userStores() {
		store.link(root)
	}
	s.current = true
	return s.dir, nil
}

// path returns the name by which commands reach the stores. Go's build cache goes by a package's
// path, so that is a link among the build caches, the same in every run, unless another run has it now.
func (s *runStores) path(builds []string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.name != "" {
		return s.name
	}
	s.name = s.dir
	if len(builds) == 0 {
		return s.name
	}
	link := storesIn(builds[0])
	lock, err := os.Open(builds[0])
	if err != nil {
		return s.name
	}
	err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		_ = os.Remove(link) // an earlier run's
		err = os.Symlink(s.dir, link)
	}
	if err != nil {
		_ = lock.Close()
		return s.name
	}
	s.name, s.lock = link, lock
	return s.name
}

// close leaves the stores' name to the next run.
func (s *runStores) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock != nil {
		_ = unix.Flock(int(s.lock.Fd()), unix.LOCK_UN) // a forked process may share the file
		_ = s.lock.Close()
		s.lock = nil
	}
}

// outdate notes that the user's stores may have gained packages.
func (s *runStores) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = false
}

// link gives the run's store a link to each package and file of the user's that it lacks.
// A package that can't be linked is downloaded again.
func (s store) link(root *os.Root) {
	user := realPath(s.user)
	info, err := os.Lstat(user)
	if err == nil && root.MkdirAll(filepath.Dir(s.own), 0o755) == nil {
		s.linkEntry(root, s.own, user, "", info.IsDir())
	}
}

// linkEntry makes a name in dir stand for a path of the user's store.
func (s store) linkEntry(dir *os.Root, name, user, path string, isDir bool) {
	from := filepath.Join(user, path)
	if isBookkeeping(path, isDir) || slices.Contains(s.hidden, from) {
		return
	}
	if !isDir || s.whole(path) {
		_ = dir.Symlink(from, name)
		return
	}
	_ = dir.Mkdir(name, 0o755)
	below, err := dir.OpenRoot(name)
	if err != nil {
		return
	}
	defer below.Close()
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		s.linkEntry(below, entry.Name(), user, filepath.Join(path, entry.Name()), entry.IsDir())
	}
}

// isBookkeeping reports whether a package manager rewrites a part of its store, and can do without it.
func isBookkeeping(path string, isDir bool) bool {
	if isDir {
		return path == "cache/vcs"
	}
	name := filepath.Base(path)
	return slices.Contains([]string{"list", "lock", "_remote.repositories", "resolver-status.properties"}, name) ||
		slices.Contains([]string{".lock", ".lastUpdated"}, filepath.Ext(name))
}

// pnpmEnv gives pnpm a store among the sandbox's caches. Left to itself, it would make one in the workspace.
// It copies from there, since through a hard link one task's edit would reach the others.
func (c *Cell) pnpmEnv(script string) (env []string) {
	caches := c.caches().builds
	if len(caches) == 0 { // the sandbox is off
		return nil
	}
	prefixes := []string{"pnpm_config_"}
	// Before version 11, pnpm reads only npm's variables, and npm warns of those that it doesn't know.
	if strings.Contains(script, "pnpm") || fsutil.Exists(filepath.Join(c.root, "pnpm-lock.yaml")) {
		prefixes = append(prefixes, "npm_config_")
	}
	for _, prefix := range prefixes {
		env = append(env, prefix+"store_dir="+caches[0]+"/pnpm", prefix+"package_import_method=clone-or-copy",
			prefix+"confirm_modules_purge=false") // of packages from another store
	}
	return env
}

// coldEnv returns the variables that give a command empty caches and stores, in dir.
func coldEnv(dir string) []string {
	env := append(storesEnv(dir), "XDG_CACHE_HOME="+dir+"/cache")
	const caches = "npm_config_cache npm_config_store_dir pnpm_config_store_dir PIP_CACHE_DIR UV_CACHE_DIR"
	for name := range strings.FieldsSeq(caches) {
		env = append(env, name+"="+dir+"/"+name)
	}
	return env
}
