package mcpclient

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dsr/internal/config"
)

// programs are the files in the project that a server's command could run, each
// as it was when dsr started. A server runs outside the sandbox and may start
// late, after an agent has rewritten its script or planted a package for npx.
type programs []program

type program struct {
	path    string
	changed unix.Timespec // zero if there is no such program
}

func programsIn(dir string, server config.MCPServer) programs {
	if server.Command == "" {
		return nil
	}
	var list programs
	add := func(name ...string) {
		if path := filepath.Join(name...); strings.HasPrefix(path, dir+string(filepath.Separator)) {
			list = append(list, program{path, changeTime(path)})
		}
	}
	launcher := filepath.Base(server.Command)
	fromNPM := slices.Contains([]string{"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx"}, launcher)
	if fromNPM {
		add(dir, ".npmrc")
	}
	for i, word := range slices.Concat([]string{server.Command}, server.Args) {
		switch {
		case i > 0 && server.Args[max(i-2, 0)] == "-m" && word != "-m":
			module := strings.ReplaceAll(word, ".", "/")
			add(dir, module+".py")
			add(dir, module, "__main__.py")
			add(dir, module, "__init__.py")
		case i > 0 && !isScript(word):
		case filepath.IsAbs(word):
			add(word)
		case i > 0 || word != launcher:
			add(dir, word)
		}
		if i > 0 && fromNPM && !strings.HasPrefix(word, "-") {
			if at := strings.LastIndex(word, "@"); at > 0 {
				word = word[:at]
			}
			add(dir, "node_modules", word, "package.json")
			add(dir, "node_modules", ".bin", filepath.Base(word))
		}
	}
	return list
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
