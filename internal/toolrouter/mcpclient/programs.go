package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dsr/internal/config"
)

// programs are the files that a server's command could run, each as it was when
// dsr started. A server runs outside the sandbox and may start late, after
// an agent has rewritten its script or planted a package for npx.
type programs []program

type program struct {
	path    string
	changed unix.Timespec // zero if there is no such program
}

func programsOf(server config.MCPServer, dir string) programs {
	var list programs
	for _, path := range candidates(server, dir) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		list = append(list, program{path, changeTime(path)})
	}
	return list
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
	for i, arg := range server.Args {
		if isScript(arg) {
			paths = append(paths, arg)
		} else if module := strings.ReplaceAll(arg, ".", "/"); i > 0 && server.Args[i-1] == "-m" {
			paths = append(paths, module+".py", module+"/__main__.py", module+"/__init__.py")
		}
	}
	if slices.Contains([]string{"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx"}, filepath.Base(server.Command)) {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			paths = append(paths, npmCandidates(server.Args, dir)...)
		}
	}
	return paths
}

func npmCandidates(args []string, dir string) []string {
	paths, modules := []string{filepath.Join(dir, ".npmrc")}, filepath.Join(dir, "node_modules")
	for _, name := range args {
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		if !strings.HasPrefix(name, "-") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(modules, name, "package.json"), filepath.Join(modules, ".bin", filepath.Base(name)))
		}
	}
	return paths
}

func isScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh", ".go", ".jar", ".dll"}, filepath.Ext(name))
}

// changeTime returns a file's ctime, which unlike its mtime can't be set back.
func changeTime(path string) unix.Timespec {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return unix.Timespec{}
	}
	return stat.Ctim
}

func (list programs) unchanged() error {
	for _, p := range list {
		if changeTime(p.path) != p.changed {
			return fmt.Errorf("not started: %s has changed during this run, and would run outside the sandbox\n"+
				"hint: review the change and run again; a server with required: true starts before any agent", p.path)
		}
	}
	return nil
}
