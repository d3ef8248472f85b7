package sandbox

import (
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"dsr/internal/secret/gitconfig"
)

// gitControlPaths returns the paths through which a workspace can make git run
// a program: .git, the .git of each submodule, and the hooks and includes that
// git's config names.
func gitControlPaths(root string) []string {
	gitDir := filepath.Join(root, ".git")
	paths := []string{gitDir}
	add := func(path string) {
		if path != root && !within(path, gitDir) {
			paths = append(paths, path)
		}
	}
	for _, s := range gitconfig.Files(filepath.Join(root, ".gitmodules")) {
		if s.Is("submodule", "path") {
			add(filepath.Join(s.Path(root), ".git"))
		}
	}
	for _, s := range slices.Concat(gitconfig.User(), gitconfig.Repository(root)) {
		if included, ok := s.Included(gitDir); ok {
			add(included)
		} else if s.Is("core", "hookspath") {
			add(s.Path(root))
		}
	}
	add(realPath(filepath.Join(gitDir, "hooks")))
	return paths
}

// harmlessToGit reports whether a change in a git folder is one that git makes in
// ordinary use, as by git init or git push -u, and that can't make it run anything.
func harmlessToGit(path string, was, is entry) bool {
	name := filepath.Base(path)
	switch {
	case !is.mode.IsRegular() || is.data == "":
		return false
	case name == "commondir":
		return is.data == "../..\n" && strings.Contains(path, "/.git/worktrees/")
	case name == "config", name == "config.worktree":
		return slices.Equal(riskySettings(was.data), riskySettings(is.data))
	}
	return false
}

var plainSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` +
		`\[core\] (repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode` +
		`|symlinks|autocrlf|sparsecheckout(cone)?)` +
		`|\[user\] (name|email)|\[pull\] (rebase|ff)|\[push\] (default|autosetupremote)|\[lfs\] repositoryformatversion` +
		`|\[branch "[^"\]]*"\] (remote|pushremote|merge|rebase|description` +
		`|vscode-merge-base|gh-merge-base|github-pr-[a-z-]+)` +
		`|\[remote "[^"\]]*"\] (url|pushurl|fetch|tagopt|gh-resolved)` +
		`) = [^\\]*$`)
})

// riskySettings returns the lines of a git config that are not known to be
// plain data, each after its section.
func riskySettings(config string) []string {
	var risky []string
	var section string
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "["):
			section = line
			if strings.IndexByte(line, ']') != len(line)-1 {
				risky = append(risky, line)
			}
		case line != "" && !plainSetting().MatchString(section+" "+line):
			risky = append(risky, section+" "+line)
		}
	}
	return risky
}

// harmlessToDsr reports whether a change to a settings file touches only how
// tasks are scored and routed, as dsr init and most uses of dsr config set do.
// Any checkout may set those.
func harmlessToDsr(was, is entry) bool {
	rest := func(e entry) (map[string]any, bool) {
		settings := map[string]any{}
		err := yaml.Unmarshal([]byte(e.data), &settings)
		const routing = "version provider model tiers hardThreshold easyThreshold reclassify scoring modes"
		for key := range strings.FieldsSeq(routing) {
			delete(settings, key)
		}
		return settings, err == nil
	}
	before, _ := rest(was)
	after, valid := rest(is)
	return is.mode.IsRegular() && is.data != "" && valid && (len(after) == 0 || reflect.DeepEqual(before, after))
}
