package eval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/fsutil"
)

// InstalledCopies returns the places on this machine where a package manager has put a copy
// of the project in dir. Such a copy may be later than a task, and so hold its answer.
// Stores are the folders that hold downloaded packages, such as Go's module cache.
func InstalledCopies(dir string, stores []string) []string {
	p := project(dir)
	var copies []string
	for _, store := range stores {
		copies = append(copies, matching(store, slices.Concat(p.goModules(), p.crates(), p.mavenArtifacts())...)...)
	}
	for _, site := range searchPath("PYTHONPATH", "lib*/python*/*-packages") {
		copies = append(copies, matching(site, p.pythonPackages()...)...)
	}
	for _, site := range searchPath("NODE_PATH", "lib/node_modules") {
		copies = append(copies, matching(site, p.nodePackages()...)...)
	}
	copies = slices.DeleteFunc(copies, func(path string) bool { return fsutil.Within(fsutil.Resolve(path), dir) })
	slices.Sort(copies)
	return slices.Compact(copies)
}

// searchPath returns the folders in which a language looks for packages: those that a
// variable lists, and those that a pattern finds under the usual prefixes.
func searchPath(variable, pattern string) []string {
	home, _ := os.UserHomeDir() // Without one, nothing matches.
	prefixes := slices.Concat(
		[]string{"/usr", "/usr/local", filepath.Join(home, ".local")},
		matching(home, ".pyenv/versions/*", ".nvm/versions/node/*"),
	)
	for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
		prefixes = append(prefixes, filepath.Dir(filepath.Clean(bin)))
	}
	dirs := filepath.SplitList(os.Getenv(variable))
	for _, prefix := range prefixes {
		dirs = append(dirs, matching(prefix, pattern)...)
	}
	return dirs
}

// matching returns what some patterns match under an absolute folder.
func matching(dir string, patterns ...string) (paths []string) {
	if !filepath.IsAbs(dir) {
		return nil
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(filepath.Join(dir, pattern)) // A name that is no pattern names no package.
		paths = append(paths, found...)
	}
	return paths
}

// project is the folder of a project. Its methods return patterns for its own packages.
type project string

// named returns what a pattern captures in each manifest of a name, at the top or in the workspaces below it.
func (p project) named(manifest string, name func(content string) string) (names []string) {
	for _, file := range matching(string(p), manifest, "*/"+manifest, "packages/*/"+manifest, "crates/*/"+manifest) {
		content, _ := fsutil.ReadRegular(file, 1<<20) // What can't be read names nothing.
		if found := name(content); found != "" && filepath.IsLocal(found) {
			names = append(names, found)
		}
	}
	return names
}

func captured(pattern string) func(string) string {
	expression := regexp.MustCompile(pattern)
	return func(content string) string {
		if match := expression.FindStringSubmatch(content); match != nil {
			return match[1]
		}
		return ""
	}
}

func (p project) goModules() (patterns []string) {
	for _, module := range p.named("go.mod", captured(`(?m)^module\s+"?([^\s"]+?)(?:/v\d+)?"?\s*(?:$|//)`)) {
		var name strings.Builder
		for _, r := range module {
			if unicode.IsUpper(r) {
				name.WriteByte('!') // So the module cache writes a capital.
			}
			name.WriteRune(unicode.ToLower(r))
		}
		for _, major := range []string{name.String(), name.String() + "/v[0-9]*"} {
			patterns = append(patterns, major+"@*", "cache/download/"+major+"/@v/*.zip")
		}
	}
	if patterns != nil {
		patterns = append(patterns, "cache/vcs")
	}
	return patterns
}

func (p project) crates() (patterns []string) {
	for _, crate := range p.named("Cargo.toml", captured(`\[package\][^\[]*?\bname\s*=\s*"([^"]+)"`)) {
		patterns = append(patterns, "*/*/"+crate+"-[0-9]*")
	}
	return patterns
}

func (p project) mavenArtifacts() (patterns []string) {
	const parent = `(?:<parent>.*?</parent>.*?)?`
	for _, artifact := range p.named("pom.xml", captured(`(?s)`+parent+`<artifactId>\s*([^<\s]+)`)) {
		for depth := range 5 {
			patterns = append(patterns, strings.Repeat("*/", depth+1)+artifact+"/[0-9]*")
		}
	}
	return patterns
}

func (p project) nodePackages() (patterns []string) {
	for _, name := range p.named("package.json", func(content string) string {
		var manifest struct{ Name string }
		_ = json.Unmarshal([]byte(content), &manifest) // What can't be read names nothing.
		return manifest.Name
	}) {
		patterns = append(patterns, name, "*/node_modules/"+name)
	}
	return patterns
}

func (p project) pythonPackages() (patterns []string) {
	for _, file := range matching(string(p), "*/__init__.py", "src/*/__init__.py", "*.py", "src/*.py") {
		name := filepath.Base(strings.TrimSuffix(file, "/__init__.py"))
		patterns = append(patterns, name, "__pycache__/"+strings.TrimSuffix(name, ".py")+".*")
	}
	return patterns
}
