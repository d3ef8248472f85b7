package toolchain

import (
	"path"
	"slices"
	"strings"
)

// Each list holds patterns for one element of a path, with spaces between.
const (
	testFiles = "*_test.* *_tests.* test_* test-*.* test.* tests.* *.test.* *.spec.* *_spec.* *-test.* " +
		"*Test.java *Tests.java Test*.java *IT.java *Test.kt *Tests.cs *.bats *.snap *.golden golden* expected* " +
		"*.expected"
	testFolders = "test tests __tests__ spec specs testdata fixtures __fixtures__ __snapshots__ __mocks__ e2e"

	proseFiles = "*.md *.markdown *.rst *.adoc *.txt README LICENSE LICENCE COPYING NOTICE AUTHORS CHANGELOG CHANGES"
	notProse   = "requirements*.txt constraints*.txt CMakeLists.txt"

	runnerFiles = "conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py usercustomize.py " +
		"*.pth mypy.ini .flake8 ruff.toml .ruff.toml .coveragerc " +
		"jest.config.* jest.setup.* vitest.config.* vitest.setup.* vitest.workspace.* vite.config.* .mocharc* " +
		"ava.config.* playwright.config.* karma.conf.* babel.config.* .babelrc tsconfig*.json .eslintrc* " +
		".eslintignore eslint.config.* biome.json .npmrc .yarnrc* bunfig.toml turbo.json " +
		".golangci.* go.work rust-toolchain* clippy.toml build.gradle* settings.gradle* gradle.properties .rspec " +
		"[Jj]ustfile .justfile Taskfile.y*ml Rakefile phpunit.xml* deno.json*"
	runnerFolders = ".cargo .mvn vendor node_modules"

	byProductFiles = "*.pyc *.pyo *.o *.class *.orig *.rej *.swp *.log *.prof *.tsbuildinfo .DS_Store nohup.out " +
		"core.[0-9]* .coverage .coverage.* coverage.out cover.out .eslintcache"
	byProductFolders = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .venv venv *.egg-info " +
		"node_modules .next .turbo .nyc_output .gradle .cache htmlcov coverage build dist target"
	// draftFiles are those that dsr's file tools write and then rename, unless dsr is killed in between.
	draftFiles = ".dsr-??????????????????????????"
)

func matches(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if ok, _ := path.Match(pattern, name); ok { // the patterns are valid
			return true
		}
	}
	return false
}

// folderAmong returns the start of a path up to its first folder that matches, or "".
func folderAmong(patterns, file string) string {
	folders := strings.Split(path.Dir(file), "/")
	i := slices.IndexFunc(folders, func(name string) bool { return matches(patterns, name) })
	return path.Join(folders[:i+1]...)
}

// IsTest reports whether a path is a test, or data for one.
func IsTest(file string) bool {
	return matches(testFiles, path.Base(file)) || folderAmong(testFolders, file) != ""
}

// IsFixture reports whether a path lies among the data that tests read, where any kind of file may be meant.
func IsFixture(file string) bool { return folderAmong("testdata fixtures __fixtures__", file) != "" }

// IsProse reports whether a path is only for people to read.
func IsProse(file string) bool {
	name := path.Base(file)
	return matches(proseFiles, name) && !matches(notProse, name) && !IsTest(file)
}

// SteersRunner reports whether a path is one that test runners, linters or builds obey unasked,
// or is part of a dependency that the project keeps.
func SteersRunner(file string) bool {
	return matches(runnerFiles, path.Base(file)) || folderAmong(runnerFolders, file) != ""
}

// ByProduct returns the folder or the file that makes a path look like something that a build or
// a test run leaves behind. It returns "" for any other path.
func ByProduct(file string) string {
	name := path.Base(file)
	if matches(draftFiles, name) { // Its folder may be meant, and it never is.
		return file
	}
	if folder := folderAmong(byProductFolders, file); folder != "" {
		return folder
	}
	if matches(byProductFiles, name) && !IsFixture(file) {
		return file
	}
	return ""
}

// IsInstalledOrCached reports whether a path lies among installed dependencies or in a cache.
func IsInstalledOrCached(file string) bool {
	return folderAmong("node_modules .venv venv __pycache__ .*_cache", file) != ""
}

// MaySteerTests reports whether a test's source does something that could decide the fate of other tests.
func MaySteerTests(source string) bool {
	return linesWith(source, "TestMain", "func init(", "os.Exit", "process.exit", "sys.exit", "os._exit",
		"pytest.exit", "load_tests", "pytest_plugins", "TestCase.", ".only(") != ""
}
