// Package toolchain knows how the usual kinds of project are installed and tested, and what their files are for.
package toolchain

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// Toolchain says how a project is worked on. A command is empty if the project has none.
type Toolchain struct {
	Setup, Verify string
	// Sources is a glob of the project's parts, for an example.
	Sources string
}

// Detect returns the toolchain of the project whose top is dir. It starts no process.
func Detect(dir string) Toolchain {
	f := folder(dir)
	found := f.language()
	if found.Verify == "" && f.hasMakeTarget("test") {
		found.Verify = "make test"
	}
	if found.Verify == "" && f.hasMakeTarget("check") {
		found.Verify = "make check"
	}
	return found
}

// FindCheck returns the check of the nearest project at or above dir, up to root, as a command
// to run in dir. It is empty if there is none.
func FindCheck(dir, root string) string {
	for up := ""; ; up += "../" {
		top := filepath.Join(dir, up)
		command := Detect(top).Verify
		switch {
		case command != "" && up == "":
			return command
		case command != "":
			return "cd " + path.Clean(up) + " && " + command
		case top == root || top == filepath.Dir(top):
			return ""
		}
	}
}

type folder string

func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return fsutil.Exists(filepath.Join(string(f), name)) })
}

func (f folder) read(name string) string {
	if !fsutil.IsRegular(filepath.Join(string(f), name)) {
		return ""
	}
	data, _ := text.ReadFile(filepath.Join(string(f), name), 1<<20) // a file that can't be read tells nothing
	return string(data)
}

func (f folder) hasMakeTarget(name string) bool {
	return strings.Contains("\n"+f.read("Makefile"), "\n"+name+":")
}

func (f folder) language() Toolchain {
	switch {
	case f.has("go.mod"):
		return Toolchain{"go mod download", "go vet ./... && go test ./...", "internal/*/"}
	case f.has("Cargo.toml"):
		return Toolchain{"cargo fetch", "cargo test", "src/*.rs"}
	case f.has("package.json"):
		return f.node()
	case f.has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini"):
		return f.python()
	case f.has("pom.xml"):
		maven := f.wrapperOr("mvnw", "mvn") + " -B -q "
		return Toolchain{maven + "dependency:go-offline", maven + "-o test", "src/main/java/**/*.java"}
	case f.has("build.gradle", "build.gradle.kts"):
		gradle := f.wrapperOr("gradlew", "gradle") + " --no-daemon "
		return Toolchain{gradle + "testClasses", gradle + "--offline cleanTest test", "src/main/java/**/*.java"}
	}
	return Toolchain{Sources: "src/*"}
}

func (f folder) wrapperOr(wrapper, program string) string {
	if f.has(wrapper) {
		return "./" + wrapper
	}
	return program
}

func (f folder) node() Toolchain {
	t := Toolchain{"npm install --no-package-lock", "npm test", "src/*"}
	switch {
	case f.has("pnpm-lock.yaml"):
		t.Setup, t.Verify = "pnpm install --frozen-lockfile", "pnpm test"
	case f.has("yarn.lock"):
		t.Setup, t.Verify = "yarn install --frozen-lockfile", "yarn test"
	case f.has("bun.lock", "bun.lockb"):
		t.Setup, t.Verify = "bun install --frozen-lockfile", "bun run test"
	case f.has("package-lock.json"):
		t.Setup = "npm ci"
	}
	t.Setup += " --ignore-scripts" // setup has the network, and an agent can edit them
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // a broken one has no test script
	// "npm init" leaves a test script that only fails.
	if test := manifest.Scripts.Test; test == "" || strings.Contains(test, "no test specified") {
		t.Verify = ""
	}
	return t
}
