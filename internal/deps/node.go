package deps

import (
	"encoding/json"
	"slices"
	"strings"
)

var nodeLocks = []string{
	"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock",
	"bun.lock", "bun.lockb",
}

var nodeSettings = []string{
	"package.json", "binding.gyp", ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/", ".pnpmfile.cjs", ".pnpmfile.mjs",
	"bunfig.toml", ".nvmrc", ".node-version", "*.patch", "*.diff",
}

// lifecycleScripts are those of a project's own that an install runs.
var lifecycleScripts = []string{
	"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "dependencies",
	"pnpm:devPreinstall",
}

// packageJSON holds the parts of a package.json that decide what is installed.
type packageJSON struct {
	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string

	Overrides, Resolutions, Workspaces, Pnpm any
}

func nodeInputs(program string, args []string, project Project) ([]string, bool) {
	patterns, verbs := slices.Concat(nodeLocks, nodeSettings), operands(args)
	switch {
	case program == "corepack":
		return patterns, begins(verbs, "enable") || begins(verbs, "install")
	case program == "npx":
		return patterns, begins(verbs, "playwright", "install")
	case len(verbs) == 0 && program == "yarn":
	case len(verbs) != 1 || !slices.Contains([]string{"ci", "install", "i", "clean-install", "fetch"}, verbs[0]):
		return nil, false
	}
	manifests, ok := project.named("package.json", "pnpm-workspace.yaml")
	if !ok || slices.ContainsFunc(manifests, copiesLocalCode) {
		return nil, false
	}
	if slices.Contains(args, "--ignore-scripts") || slices.Contains(args, "--mode=skip-build") {
		return patterns, true
	}
	native := slices.ContainsFunc(project.Paths, func(file string) bool { return strings.HasSuffix(file, "binding.gyp") })
	return patterns, !native && !slices.ContainsFunc(manifests, hasLifecycleScript)
}

// copiesLocalCode reports whether a manifest may have files of the project copied
// among the packages, where they would go stale. A workspace is only linked.
func copiesLocalCode(manifest string) bool {
	if strings.Contains(manifest, "file:") || strings.Contains(strings.ToLower(manifest), `"injected"`) ||
		strings.Contains(manifest, "injectWorkspacePackages") {
		return true
	}
	parsed, _ := parsePackageJSON(manifest)
	for _, group := range []map[string]string{parsed.Dependencies, parsed.DevDependencies, parsed.OptionalDependencies} {
		for _, version := range group {
			if strings.HasPrefix(version, ".") || !strings.Contains(version, "://") && strings.HasSuffix(version, "gz") {
				return true
			}
		}
	}
	return false
}

func hasLifecycleScript(manifest string) bool {
	var parsed struct{ Scripts map[string]json.RawMessage }
	_ = json.Unmarshal(withoutBOM(manifest), &parsed) // an installer can't run what it can't read
	return slices.ContainsFunc(lifecycleScripts, func(name string) bool { return parsed.Scripts[name] != nil })
}

func parsePackageJSON(manifest string) (parsed packageJSON, err error) {
	if manifest != "" {
		err = json.Unmarshal(withoutBOM(manifest), &parsed)
	}
	return parsed, err
}

func withoutBOM(content string) []byte { return []byte(strings.TrimPrefix(content, "\uFEFF")) }
