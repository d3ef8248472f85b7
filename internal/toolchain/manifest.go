package toolchain

import (
	"encoding/json"
	"path"
	"strings"
)

// IsManifest reports whether a path is a file that both lists dependencies and may say how tests are run.
func IsManifest(file string) bool {
	return matches("package.json pyproject.toml setup.cfg Cargo.toml pom.xml go.mod", path.Base(file))
}

// RunnerSettings returns the part of a manifest that says how tests are run. Adding a
// dependency or raising a version leaves it as it was.
func RunnerSettings(file, content string) string {
	switch path.Base(file) {
	case "package.json":
		return packageSettings(content)
	case "pom.xml":
		return linesWith(content, "skip", "surefire", "failsafe", "<exclude", "<include", "testFailureIgnore", "<test")
	case "go.mod":
		return linesWith(content, "=>", "ignore ")
	}
	return testSections(content)
}

func packageSettings(content string) string {
	var settings struct {
		Scripts, Jest, Mocha, Ava, Vitest, Tap, Nyc, C8, EslintConfig, Workspaces any
	}
	if json.Unmarshal([]byte(content), &settings) != nil {
		return content
	}
	canonical, _ := json.Marshal(settings) // it came from JSON
	return string(canonical)
}

func linesWith(content string, words ...string) string {
	var kept strings.Builder
	for line := range strings.Lines(content) {
		for _, word := range words {
			if strings.Contains(line, word) {
				kept.WriteString(line)
				break
			}
		}
	}
	return kept.String()
}

// testSections returns the sections of a TOML or INI file that are for a test runner or a linter,
// and any line of another that switches tests on or off.
func testSections(content string) string {
	var kept strings.Builder
	var inside bool
	for line := range strings.Lines(content) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			inside = linesWith(trimmed, "test", "tox", "mypy", "ruff", "flake8", "coverage", "lints", "workspace]") != ""
		}
		key, _, _ := strings.Cut(trimmed, "=")
		if inside || matches("test doctest autotests harness tool.* pytest.*", strings.TrimSpace(key)) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
