package mcpclient

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"dsr/internal/config"
)

func FuzzCandidates(f *testing.F) {
	f.Add("server", "", "-y")
	f.Add("@scope/server", "@^1.2", "-m")
	f.Add("tools.server", "@latest", "@")
	packageName := regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*$`)
	version, dots := regexp.MustCompile(`^(@[^@]*)?$`), regexp.MustCompile(`\.`)
	f.Fuzz(func(t *testing.T, name, at, other string) {
		watches := func(want, command string, args ...string) {
			if got := candidates(config.MCPServer{Command: command, Args: append([]string{other}, args...)},
				"/top/project"); !slices.Contains(got, want) {
				t.Errorf("%s %q %q can run %s, which is not among %q", command, other, args, want, got)
			}
		}
		watches("./"+name, "./"+name, at)
		if !packageName.MatchString(name) || !version.MatchString(at) {
			return
		}
		watches(name+".js", "node", name+".js")
		watches(name+".js", "node", "--require="+name+".js")
		watches(dots.ReplaceAllString(name, "/")+"/__main__.py", "python", "-m", name)
		for _, dir := range []string{"/top/project", "/top"} {
			manifest := fmt.Sprintf("%s/node_modules/%s/package.json", dir, name)
			watches(manifest, "npx", name+at)
			watches(manifest, "npx", "--package="+name+at, "start")
			watches(dir+"/node_modules/.bin/"+filepath.Base(name), "/usr/bin/bunx", name+at)
			watches(dir+"/.npmrc", "pnpm", "dlx", name+at)
		}
	})
}
