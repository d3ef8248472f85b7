package toolchain

import (
	"cmp"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func (f folder) python() Toolchain {
	t := Toolchain{Sources: "src/**/*.py"}
	switch {
	case f.has("uv.lock"):
		t.Setup, t.Verify = "uv sync --frozen", f.pythonTests("uv run --no-sync python3", f.namesPytest())
	case f.has("poetry.lock"):
		t.Setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
		t.Verify = f.pythonTests("poetry run python3", f.namesPytest())
	case f.has(".venv/pyvenv.cfg"):
		t.Verify = f.pythonTests(".venv/bin/python", f.has(".venv/bin/pytest"))
	case f.has("venv/pyvenv.cfg"):
		t.Verify = f.pythonTests("venv/bin/python", f.has("venv/bin/pytest"))
	default:
		t.Verify = f.machinePythonTests()
	}
	return t
}

// pythonTests returns the command with which a Python runs the project's tests, given whether it has pytest.
// It is empty if nothing suggests that any would run.
func (f folder) pythonTests(python string, hasPytest bool) string {
	named := f.namesPytest()
	if !named || !hasPytest {
		if dir := f.unittestFolder(); dir != "" {
			return python + " -m unittest discover -s " + dir
		}
	}
	// A pytest that the project names may be on no PATH, or come with a setup. If not, its error says what to install.
	if named || hasPytest {
		return python + " -m pytest"
	}
	return ""
}

// machinePythonTests is [folder.pythonTests] for a project with no environment of its own.
func (f folder) machinePythonTests() string {
	pytest, _ := exec.LookPath("pytest") // one that is missing is ""
	python, _ := exec.LookPath("python3")
	command := f.pythonTests("python3", pytest != "")
	if strings.HasSuffix(command, "pytest") && filepath.Dir(cmp.Or(pytest, python)) != filepath.Dir(python) {
		// That pytest may be another Python's. Unlike "python3 -m", it does not import from the folder unless told to.
		return "PYTHONPATH=.:$PYTHONPATH pytest"
	}
	return command
}

func (f folder) namesPytest() bool {
	manifests := []string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"}
	return f.has("pytest.ini", "conftest.py", "tests/conftest.py") ||
		slices.ContainsFunc(manifests, func(name string) bool { return strings.Contains(f.read(name), "pytest") })
}

// unittestFolder returns the folder of the project's tests, if unittest can run them all.
func (f folder) unittestFolder() string {
	for _, within := range []string{"tests/**/", "test/**/", ""} {
		pattern := within + "{test*,*_test}.py"
		dir, _ := doublestar.SplitPattern(pattern)
		tests, _ := doublestar.Glob(os.DirFS(string(f)), pattern, doublestar.WithNoFollow()) // the pattern is valid
		var hasCases bool
		for _, test := range tests {
			source := f.read(test)
			if needsPytest(source) || strings.Contains(source, "def test") && !f.unittestFinds(dir, test) {
				return ""
			}
			hasCases = hasCases || path.Dir(test) == dir && strings.Contains(source, "TestCase")
		}
		if hasCases {
			return dir
		}
	}
	return ""
}

// unittestFinds reports whether a search from dir comes to a file. It enters only packages.
func (f folder) unittestFinds(dir, test string) bool {
	for parent := path.Dir(test); parent != dir; parent = path.Dir(parent) {
		if !f.has(path.Join(parent, "__init__.py")) {
			return false
		}
	}
	return strings.HasPrefix(path.Base(test), "test")
}

// needsPytest reports whether a file has tests that unittest would pass over in silence, or could not load.
func needsPytest(source string) bool {
	for line := range strings.Lines(source) {
		for _, start := range []string{"def test_", "async def test_", "import pytest", "from pytest "} {
			if strings.HasPrefix(line, start) {
				return true
			}
		}
		// A class with no base holds pytest's tests, unless it is itself the base of another.
		declared, _, _ := strings.Cut(strings.Replace(line, "(object)", "", 1), ":")
		name, isClass := strings.CutPrefix(declared, "class Test")
		if isClass && !strings.Contains(name, "(") && !strings.Contains(source, "(Test"+name+",") {
			return true
		}
	}
	return false
}
