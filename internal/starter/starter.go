// Package starter writes a first config and task file to fit a project.
package starter

import (
	_ "embed"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/config"
	"dsr/internal/text"
)

var (
	//go:embed dsr.yaml
	configText string
	//go:embed tasks.yaml
	tasksText string
)

// File is a starter file.
type File struct{ Name, Text string }

// Files returns the starter files for the project in dir. They load without --trust.
func Files(dir string) ([]File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Only the nearest config applies, so a new one would hide one further up.
	configName := config.ProjectFile
	if path, err := config.ProjectPath(dir); err == nil && folder(filepath.Dir(path)).has(config.ProjectFile) {
		configName = checkout.Show(dir, path)
	}
	p := folder(dir).project()
	tasks := strings.NewReplacer(
		"{{setup}}", commandLine("setup", p.setup, "make deps"),
		"{{verify}}", commandLine("verify", p.verify, "make test"),
		"{{tests}}", `["`+strings.Join(p.tests, `", "`)+`"]`,
		"{{sources}}", strconv.Quote(p.sources),
	).Replace(tasksText)
	return []File{{configName, configText}, {"tasks.yaml", tasks}}, nil
}

func commandLine(key, command, example string) string {
	if command == "" {
		return "# " + key + ": " + example
	}
	return key + ": " + command
}

// project says how a kind of project is worked on.
type project struct {
	setup, verify string
	tests         []string
	sources       string
}

type folder string

func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(string(f), name))
		return err == nil
	})
}

func (f folder) read(name string) string {
	data, _ := text.ReadFile(filepath.Join(string(f), name), 1<<20) // a file that can't be read tells nothing
	return string(data)
}

func (f folder) project() project {
	switch {
	case f.has("go.mod"):
		return project{"go mod download", "go vet ./... && go test ./...", []string{"**/*_test.go"}, "internal/*/"}
	case f.has("Cargo.toml"):
		return project{"cargo fetch", "cargo test", []string{"**/tests/**"}, "src/*.rs"}
	case f.has("package.json"):
		return f.node()
	case f.has("pyproject.toml", "setup.py", "requirements.txt"):
		return f.python()
	}
	p := project{tests: []string{"test/**", "tests/**"}, sources: "src/*"}
	if strings.Contains("\n"+f.read("Makefile"), "\ntest:") {
		p.verify = "make test"
	}
	return p
}

func (f folder) node() project {
	p := project{"npm install --no-package-lock", "npm test", []string{"**/*.test.*", "**/*.spec.*", "test/**"}, "src/*"}
	switch {
	case f.has("pnpm-lock.yaml"):
		p.setup, p.verify = "pnpm install --frozen-lockfile", "pnpm test"
	case f.has("yarn.lock"):
		p.setup, p.verify = "yarn install --frozen-lockfile", "yarn test"
	case f.has("bun.lock", "bun.lockb"):
		p.setup, p.verify = "bun install --frozen-lockfile", "bun run test"
	case f.has("package-lock.json"):
		p.setup = "npm ci"
	}
	p.setup += " --ignore-scripts" // setup has the network, and an agent can edit them
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest)
	// "npm init" leaves a test script that only fails.
	if test := manifest.Scripts.Test; test == "" || strings.Contains(test, "no test specified") {
		p.verify = ""
	}
	return p
}

func (f folder) python() project {
	p := project{"", "python3 -m " + f.pythonTests(), []string{"**/test_*.py", "**/*_test.py"}, "src/**/*.py"}
	switch {
	case f.has("uv.lock"):
		p.setup, p.verify = "uv sync --frozen", "uv run --no-sync "+p.verify
	case f.has("poetry.lock"):
		p.setup, p.verify = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run "+p.verify
	}
	return p
}

// pythonTests returns the module that runs the tests: pytest, unless they are
// written for unittest and the project never names it.
func (f folder) pythonTests() string {
	settings := f.read("pyproject.toml") + f.read("setup.cfg") + f.read("tox.ini") + f.read("requirements.txt") + f.read("requirements-dev.txt")
	if strings.Contains(settings, "pytest") || f.has("pytest.ini", "conftest.py", "tests/conftest.py") {
		return "pytest"
	}
	for _, dir := range []string{"tests", "test", "."} {
		tests, _ := fs.Glob(os.DirFS(string(f)), path.Join(dir, "test*.py")) // the pattern is valid
		if len(tests) > 0 && strings.Contains(f.read(tests[0]), "TestCase") {
			return "unittest discover -s " + dir
		}
	}
	return "pytest"
}
