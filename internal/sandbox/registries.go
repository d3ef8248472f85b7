package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dsr/internal/proxy"
)

// publicRegistries serve packages for Go, JavaScript, Python, Rust, Java, Ruby and .NET.
const publicRegistries = `proxy.golang.org sum.golang.org
	registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io
	pypi.org files.pythonhosted.org
	index.crates.io static.crates.io
	repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
	rubygems.org index.rubygems.org
	api.nuget.org`

// findRegistries returns the public package registries, and those that the user's own settings name.
// It reads no file of a checkout, since a stranger or an agent may have written that.
func findRegistries() proxy.Hosts {
	var hosts proxy.Hosts
	for name := range strings.FieldsSeq(publicRegistries) {
		hosts = append(hosts, proxy.Host{Name: name, Port: 443})
	}
	settings := []string{goSetting("GOPROXY"), goSetting("GOSUMDB")}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); namesRegistry(name) {
			settings = append(settings, value)
		}
	}
	for _, path := range registrySettingsFiles() {
		settings = append(settings, registrySettings(readSmall(path))...)
	}
	urls := regexp.MustCompile(`https?://[^\s,|"'<>]+`)
	for _, url := range urls.FindAllString(strings.Join(settings, " "), -1) {
		if host, ok := proxy.HostOf(url); ok && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// namesRegistry reports whether a variable tells a package manager where to download.
func namesRegistry(variable string) bool {
	tool, setting, _ := strings.Cut(strings.ToLower(variable), "_")
	tools := []string{"npm", "pnpm", "yarn", "corepack", "pip", "uv", "cargo"}
	// npm passes a checkout's package.json to the programs that it starts.
	return slices.Contains(tools, tool) && !strings.HasPrefix(setting, "package_") &&
		containsAny(setting, "registry", "index", "find_links")
}

func registrySettingsFiles() []string {
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	paths := slices.Concat(
		under(home, ".npmrc .yarnrc .yarnrc.yml .pip/pip.conf .m2/settings.xml"),
		under(config, "pnpm/rc pip/pip.conf uv/uv.toml"),
		under(cargoHome(), "config config.toml"),
		under("/etc", "npmrc pip.conf uv/uv.toml"),
	)
	for name := range strings.FieldsSeq("NPM_CONFIG_USERCONFIG npm_config_userconfig PIP_CONFIG_FILE UV_CONFIG_FILE") {
		paths = append(paths, os.Getenv(name))
	}
	return paths
}

// registrySettings returns the values that name registries in a package manager's settings.
// INI, TOML, YAML and Maven's XML all put such a value after its key, or on indented lines below it.
func registrySettings(text string) (values []string) {
	text = regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(text, "")
	text = strings.ReplaceAll(text, "<url>", "\nurl=")
	keyed := regexp.MustCompile(`^\s*["']?([\w@/.:-]*[\w])["']?(?:\s*=|:\s|\s+["'])`)
	inSetting := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line, _, _ = strings.Cut(" "+line, " #")
		line, _, _ = strings.Cut(line, " ;")
		if match := keyed.FindStringSubmatch(line); match != nil {
			key := strings.ToLower(match[1])
			inSetting = key == "url" || containsAny(key, "registry", "index", "find-links")
		}
		value, _, closed := strings.Cut(line, "</url>")
		if inSetting {
			values = append(values, value)
		}
		inSetting = inSetting && !closed
	}
	return values
}

func cargoHome() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
}
