package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
	"dsr/internal/secret"
)

// credentialPaths returns the usual credential files that exist here, but not
// one that a variable in passed points to.
func credentialPaths(passed []string) []string {
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	paths := slices.Concat(
		under(home, `.ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials .pypirc
			.pgpass .my.cnf .s3cfg .boto .vault-token .terraformrc .terraform.d/credentials.tfrc.json .password-store
			.cargo/credentials .cargo/credentials.toml .gem/credentials .composer/auth.json .cache/huggingface/token
			.claude .claude.json .codex/auth.json .gemini .qwen .pi/agent/auth.json .local/share/opencode/auth.json
			.local/share/keyrings .mozilla .bash_history .zsh_history .env Library/Keychains Library/Cookies`),
		under(config, `gh hub glab-cli gcloud git/credentials github-copilot op rclone sops doctl
			containers/auth.json google-chrome chromium`),
		under("/", "etc/shadow run/secrets"),
	)
	// These also name mirrors and tools, so they are hidden only if need be.
	for _, path := range slices.Concat(
		under(home, ".npmrc .yarnrc.yml .pip/pip.conf .m2/settings.xml .gradle/gradle.properties"),
		under(config, "pip/pip.conf"),
	) {
		if holdsCredential(path) {
			paths = append(paths, path)
		}
	}
	var wanted []string
	for name := range strings.FieldsSeq(`GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE
		AWS_WEB_IDENTITY_TOKEN_FILE AZURE_FEDERATED_TOKEN_FILE KUBECONFIG NETRC PGPASSFILE`) {
		if value := os.Getenv(name); slices.Contains(passed, name) {
			wanted = append(wanted, value)
		} else if value != os.DevNull {
			paths = append(paths, value)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		holdsWanted := slices.ContainsFunc(wanted, func(w string) bool { return within(w, path) })
		return holdsWanted || unix.Access(path, unix.R_OK) != nil
	})
}

func under(dir, names string) []string {
	if !filepath.IsAbs(dir) {
		return nil // there is no home folder
	}
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// holdsCredential reports whether a package manager's config spells out a
// secret, as opposed to naming a variable for it.
func holdsCredential(path string) bool {
	for line := range strings.Lines(readSmall(path)) {
		end := strings.IndexAny(line, "=>")
		if end < 0 {
			end = strings.Index(line, ": ")
		}
		if end < 0 || strings.Contains(line, "${") {
			continue
		}
		name, value := strings.TrimSpace(line[:end]), strings.TrimSpace(line[end+1:])
		if value != "true" && value != "false" && secret.InVariable(name, value) {
			return true
		}
	}
	return false
}

// readSmall returns the text of a plain file of a config's size, or "".
func readSmall(path string) string {
	text, _ := fsutil.ReadRegular(path, 4<<20)
	return text
}

// caches are the folders outside a workspace that builds need to write.
type caches struct {
	// builds are kept apart from the user's own, whose contents the user would
	// later run outside the sandbox.
	builds []string
	// downloads are the user's own stores of packages, since that is where
	// installed dependencies are.
	downloads []string
	user      string   // the user's own cache folder, if there is one
	shared    []string // that, and ~/.cache, which some programs take whatever the system's is
	env       []string
}

// cacheVariables name the folders of build caches.
const cacheVariables = `GOCACHE GOLANGCI_LINT_CACHE STATICCHECK_CACHE npm_config_cache
	PIP_CACHE_DIR UV_CACHE_DIR CCACHE_DIR`

// findCaches falls back on the run's temp folder if there is no usable home.
func findCaches(temp string) caches {
	home, _ := os.UserHomeDir()
	base, err := os.UserCacheDir()
	if err != nil || unix.Access(base, unix.W_OK) != nil && unix.Access(home, unix.W_OK) != nil {
		base = temp
	}
	own := realPath(filepath.Join(base, "dsr-sandbox"))
	c := caches{builds: []string{own}}
	if base != temp {
		c.user, c.shared = realPath(base), realPaths(append(under(home, ".cache"), base))
	}
	for name := range strings.FieldsSeq(cacheVariables) {
		if chosen := os.Getenv(name); filepath.IsAbs(chosen) {
			c.builds = append(c.builds, realPath(chosen))
		} else {
			c.env = append(c.env, name+"="+filepath.Join(own, strings.ToLower(name)))
		}
	}

	gopath, _, _ := strings.Cut(goSetting("GOPATH"), ":")
	if gopath == "" {
		gopath = filepath.Join(home, "go")
		if base == temp && !fsutil.IsDir(gopath) {
			gopath = filepath.Join(own, "go")
			c.env = append(c.env, "GOPATH="+gopath)
		}
	}
	modules := cmp.Or(goSetting("GOMODCACHE"), filepath.Join(gopath, "pkg/mod"))
	c.downloads = realPaths([]string{modules, filepath.Join(gopath, "pkg/sumdb")})
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
	inHome := under(home, mavenStore+" "+nodeStores+" .cache/node-gyp .cache/node/corepack")
	for _, store := range slices.Concat(under(cargo, "registry git"), inHome) {
		if fsutil.IsDir(filepath.Dir(store)) {
			c.downloads = append(c.downloads, realPath(store))
		}
	}
	return c
}

// goSetting returns what the environment or "go env -w" has set.
func goSetting(name string) string {
	config, _ := os.UserConfigDir()
	var saved string
	for line := range strings.Lines(readSmall(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			saved = strings.TrimSpace(value)
		}
	}
	return cmp.Or(os.Getenv(name), saved)
}

// create makes the caches, which a confined command couldn't. One that can't be
// made is left for the tool that wants it to report.
func (c caches) create(downloads bool) {
	dirs := c.builds
	if downloads {
		dirs = slices.Concat(dirs, c.downloads)
	}
	for _, dir := range dirs {
		_ = os.MkdirAll(dir, 0o755)
	}
}
