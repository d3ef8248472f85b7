package deps

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
)

// IsInstalled reports whether an ignored file or folder of a project is where an
// installer keeps packages, or what it needs in order to find them.
func IsInstalled(project fs.FS, name string) bool {
	has := func(child string) bool {
		_, err := fs.Stat(project, path.Join(name, child))
		return err == nil
	}
	base := path.Base(name)
	switch {
	case strings.Contains("/"+name+"/", "/node_modules/"), base == "__pypackages__", base == ".bundle":
		return true
	case strings.HasPrefix(base, ".pnp."), path.Ext(base) == ".egg-info":
		return true
	case base == ".yarn", path.Base(path.Dir(name)) == ".yarn":
		return true
	case base == "vendor":
		return has("autoload.php") || has("bundle") || has("modules.txt")
	case strings.HasSuffix("/"+name, "/vendor/bundle"):
		return true
	}
	return has("pyvenv.cfg") || has("conda-meta")
}

// IsBuildCache reports whether a folder among installed packages holds what tools
// made of the project's own code.
func IsBuildCache(name string) bool {
	caches := []string{".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}
	return path.Base(path.Dir(name)) == "node_modules" && slices.Contains(caches, path.Base(name))
}

// IsInstallRecord reports whether an installed file is one that an installer writes when it has finished.
func IsInstallRecord(name string) bool {
	records := []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "RECORD"}
	return slices.Contains(records, path.Base(name))
}

// MayNameProject reports whether an installed file is one in which installers
// write the project's absolute path: a launcher, or an editable install.
func MayNameProject(name string) bool {
	base, dir := path.Base(name), path.Base(path.Dir(name))
	return dir == "bin" || dir == ".bin" || strings.HasPrefix(base, "__editable__") ||
		slices.Contains([]string{".pth", ".egg-link"}, path.Ext(base)) ||
		slices.Contains([]string{"pyvenv.cfg", ".modules.yaml", "direct_url.json"}, base) ||
		strings.HasPrefix(base, ".pnpm-workspace-state") ||
		dir == "site-packages" && strings.Contains(base, "editable")
}

// CopiedFrom returns the folder whose code an installed package is a copy of, as
// after "pip install .". It takes any installed file, and returns "" for most.
func CopiedFrom(project fs.FS, name string) string {
	if path.Base(name) != "direct_url.json" {
		return ""
	}
	var origin struct {
		URL string
		Dir *struct{ Editable bool } `json:"dir_info"`
	}
	content, _ := fs.ReadFile(project, name)
	if json.Unmarshal(content, &origin) != nil || origin.Dir == nil || origin.Dir.Editable {
		return ""
	}
	address, err := url.Parse(origin.URL)
	if err != nil {
		return ""
	}
	return path.Clean(address.Path)
}

// IsBuildOutput reports whether an ignored folder has a name that builds usually write to.
func IsBuildOutput(name string) bool {
	usual := []string{"bin", "build", "_build", "dist", "lib", "obj", "out", "target", ".next", ".nuxt"}
	return slices.Contains(usual, path.Base(name))
}
