package eval

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/fsutil"
	"dsr/internal/toolchain"
)

// InstalledCopies returns the places on this machine where a package manager has put a copy of the
// project that has some files under root. Such a copy may be later than a task, and so hold its answer.
// Stores are the folders that hold downloaded packages, such as Go's module cache.
func InstalledCopies(root string, files, stores []string) []string {
	p := project{root, slices.DeleteFunc(slices.Clone(files), toolchain.IsTest)}
	var copies []string
	look := func(dirs []string, patterns []string) {
		for _, dir := range dirs {
			copies = append(copies, matching(dir, patterns...)...)
		}
	}
	look(stores, slices.Concat(p.goModules(), p.crates(), p.mavenArtifacts()))
	look(searchPath("PYTHONPATH", "lib*/python*/*-packages", "site-packages"), p.pythonPackages())
	look(searchPath("NODE_PATH", "lib/node_modules"), p.nodePackages())
	copies = slices.DeleteFunc(copies, func(path string) bool { return fsutil.Within(fsutil.Resolve(path), root) })
	slices.Sort(copies)
	return slices.Compact(copies)
}

// homePrefixes are where version managers and installers keep their environments, under the home folder.
const homePrefixes = `.local .pyenv/versions/* .nvm/versions/node/* .virtualenvs/* .local/pipx/venvs/*
	.local/share/pipx/venvs/* .local/share/virtualenvs/* .local/share/uv/tools/* .conda .mamba micromamba
	miniconda3 miniforge3 anaconda3 .local/share/mamba`

// searchPath returns the folders in which a language keeps packages: those that a
// variable lists, and those that some patterns find under the usual prefixes.
func searchPath(variable string, patterns ...string) []string {
	home, _ := os.UserHomeDir() // Without one, nothing matches.
	prefixes := append(matching(home, strings.Fields(homePrefixes)...), "/usr", "/usr/local")
	for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
		prefixes = append(prefixes, filepath.Dir(filepath.Clean(bin)))
	}
	dirs := filepath.SplitList(os.Getenv(variable))
	for _, prefix := range prefixes {
		// Conda has more environments below its own, and each package once more.
		for _, dir := range matching(prefix, ".", "envs/*", "pkgs/*") {
			dirs = append(dirs, matching(dir, patterns...)...)
		}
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

// project is the files of a repository. Its methods return patterns for its own packages.
type project struct {
	root  string
	files []string
}

// manifests returns the paths of the files that have one of some names.
func (p project) manifests(names ...string) (paths []string) {
	for _, file := range p.files {
		if slices.Contains(names, filepath.Base(file)) {
			paths = append(paths, filepath.Join(p.root, file))
		}
	}
	return paths
}

// named returns the name that each manifest of a kind gives its package.
func (p project) named(manifest string, name func(content string) string) (names []string) {
	for _, file := range p.manifests(manifest) {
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
	for _, artifact := range p.named("pom.xml", mavenFolder) {
		patterns = append(patterns, artifact+"/[0-9]*", artifact+"/maven-metadata*")
	}
	return patterns
}

// mavenFolder returns the folder of a repository that holds the versions of a pom.xml's artifact.
func mavenFolder(content string) string {
	var pom struct {
		Group    string `xml:"groupId"`
		Parent   string `xml:"parent>groupId"`
		Artifact string `xml:"artifactId"`
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(content, "")))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // Names are ASCII.
	_ = decoder.Decode(&pom)                                                                 // The names come early.
	if strings.Contains(pom.Group, "${") {
		pom.Group = ""
	}
	group, artifact := strings.TrimSpace(cmp.Or(pom.Group, pom.Parent)), strings.TrimSpace(pom.Artifact)
	if group == "" || artifact == "" {
		return ""
	}
	return strings.ReplaceAll(group, ".", "/") + "/" + artifact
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
	dirs := []string{p.root}
	for _, manifest := range p.manifests("pyproject.toml", "setup.py", "setup.cfg") {
		dirs = append(dirs, filepath.Dir(manifest))
	}
	for _, dir := range dirs {
		for _, top := range matching(dir, ".", "src", "lib", "python") {
			for _, file := range matching(top, "*/__init__.py", "*.py") {
				name := filepath.Base(strings.TrimSuffix(file, "/__init__.py"))
				patterns = append(patterns, name, "__pycache__/"+strings.TrimSuffix(name, ".py")+".*")
			}
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
