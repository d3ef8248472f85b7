package mcpclient

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/checkout"
	"dsr/internal/config"
	"dsr/internal/fault"
)

// programs are the files that a server's command could run. A server runs outside
// the sandbox and may start late, after an agent has rewritten its script, or
// what that imports, or has planted a package for npx.
type programs struct {
	list []program
	// root is the top of the project, and since the time at which dsr started.
	root  string
	since time.Time
}

type program struct {
	path    string
	changed time.Time // zero if there is no such program
}

func programsOf(server config.MCPServer, dir string) programs {
	ps := programs{root: checkout.Root(dir), since: time.Now()}
	for _, path := range candidates(server, dir) {
		path = from(dir, path)
		ps.list = append(ps.list, program{path, changeTime(path)})
	}
	return ps
}

// candidates returns the paths, whether or not they exist, where a command looks
// for code to run.
func candidates(server config.MCPServer, dir string) []string {
	var paths []string
	if strings.Contains(server.Command, "/") {
		paths = append(paths, server.Command)
	} else if server.Command != "" {
		for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
			paths = append(paths, filepath.Join(bin, server.Command))
		}
	}
	args := withoutFlagNames(server.Args)
	for i, arg := range args {
		if languageOf(arg) != nil {
			paths = append(paths, arg)
		} else if module := strings.ReplaceAll(arg, ".", "/"); i > 0 && args[i-1] == "-m" {
			paths = append(paths, module+".py", module+"/__main__.py", module+"/__init__.py")
		}
	}
	if slices.Contains([]string{"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx"}, filepath.Base(server.Command)) {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			paths = append(paths, npmCandidates(args, dir)...)
		}
	}
	return paths
}

// withoutFlagNames puts its value in place of each --flag=value.
func withoutFlagNames(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if _, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
			args[i] = value
		}
	}
	return args
}

func npmCandidates(args []string, dir string) []string {
	paths, modules := []string{filepath.Join(dir, ".npmrc")}, filepath.Join(dir, "node_modules")
	for _, name := range args {
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		if !strings.HasPrefix(name, "-") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(modules, name, "package.json"),
				filepath.Join(modules, ".bin", filepath.Base(name)))
		}
	}
	return paths
}

// languageOf returns how the names end of the files that a script can load, or nil
// for a file that is no script.
func languageOf(script string) []string {
	for _, language := range [][]string{
		{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".node", "/package.json"},
		{".py", ".pyc", ".pth", ".so"},
		{".rb"}, {".php"}, {".sh"}, {".go"}, {".jar"}, {".dll"},
	} {
		if slices.Contains(language, filepath.Ext(script)) {
			return language
		}
	}
	return nil
}

// changeTime returns a file's ctime, which unlike its mtime can't be set back.
func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

func (ps programs) unchanged() error {
	for _, p := range ps.list {
		changed := p.path
		if changeTime(p.path).Equal(p.changed) {
			changed = ps.changedImport(p)
		}
		if changed != "" {
			return fault.Errorf("not started: %s has changed during this run, and could run outside the sandbox", changed).
				WithHint("review the change and run again; a server with required: true starts before any agent")
		}
	}
	return nil
}

// imports returns the folder of the project from which p can load code, and how
// the names of those files end. An installed program loads from its own folder of
// packages; a script, from anywhere.
func (ps programs) imports(p program) (dir string, endings []string) {
	rel, err := filepath.Rel(ps.root, p.path)
	if err != nil || !filepath.IsLocal(rel) || p.changed.IsZero() {
		return "", nil
	}
	dir = ps.root
	for part := range strings.SplitSeq(rel, string(filepath.Separator)) {
		dir = filepath.Join(dir, part)
		switch part {
		case "node_modules":
			return dir, languageOf(".js")
		case ".venv", "venv":
			return dir, languageOf(".py")
		}
	}
	return ps.root, languageOf(p.path)
}

// importsPython reports whether the server can load Python code from the project.
func (ps programs) importsPython() bool {
	return slices.ContainsFunc(ps.list, func(p program) bool {
		_, endings := ps.imports(p)
		return slices.Contains(endings, ".py")
	})
}

// changedImport returns a changed file of the project that p could load, or "".
func (ps programs) changedImport(p program) (changed string) {
	dir, endings := ps.imports(p)
	if endings == nil {
		return ""
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What dsr can't read, the server can't load.
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(path, ending) }):
		case changeTime(path).After(ps.since):
			changed = path
			return fs.SkipAll
		}
		return nil
	})
	return changed
}
