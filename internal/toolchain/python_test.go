package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPythonCheckIsOneThatCanRun(t *testing.T) {
	const (
		named     = "pytest.ini="
		cases     = "tests/test_a.py=class A(unittest.TestCase): pass"
		functions = "tests/unit/test_b.py=def test_b(): pass"
		nested    = "tests/unit/test_c.py=class C(unittest.TestCase):\n def test_c(self): pass"
		unittest  = "python3 -m unittest discover -s tests"
	)
	for name, test := range map[string]struct {
		files []string // each a path and its content; first/ and second/ are the PATH
		want  string
	}{
		"pytest beside python":     {[]string{named, functions, "first/pytest="}, "python3 -m pytest"},
		"another Python's pytest":  {[]string{named, functions, "second/pytest="}, "PYTHONPATH=.:$PYTHONPATH pytest"},
		"no pytest, none needed":   {[]string{named, cases}, unittest},
		"no pytest, but needed":    {[]string{named, cases, functions}, "python3 -m pytest"},
		"pytest is never named":    {[]string{cases, "first/pytest="}, unittest},
		"unittest would miss some": {[]string{cases, functions, "first/pytest="}, "python3 -m pytest"},
		"a folder of more cases":   {[]string{named, cases, nested}, "python3 -m pytest"},
		"a package of more cases":  {[]string{named, cases, nested, "tests/unit/__init__.py="}, unittest},
		"a name for pytest":        {[]string{named, cases, "tests/b_test.py= def test_b(self):"}, "python3 -m pytest"},
		"a class for pytest":       {[]string{named, cases, "tests/test_b.py=class TestB:"}, "python3 -m pytest"},
		"a class to mix in":        {[]string{cases, "tests/test_b.py=class TestB:\nclass C(TestB, TestCase):"}, unittest},
		"cases at the top":         {[]string{"test_a.py=TestCase\n def test_a():"}, "python3 -m unittest discover -s ."},
		"no sign of pytest":        {nil, ""},
		"a Makefile knows better":  {[]string{"Makefile=test:"}, "make test"},
		"a venv without pytest": {
			[]string{named, cases, ".venv/pyvenv.cfg=", "first/pytest="}, ".venv/bin/python -m unittest discover -s tests",
		},
		"a venv":             {[]string{functions, "venv/pyvenv.cfg=", "venv/bin/pytest="}, "venv/bin/python -m pytest"},
		"uv will install it": {[]string{named, cases, "uv.lock="}, "uv run --no-sync python3 -m pytest"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("PATH", filepath.Join(dir, "first")+":"+filepath.Join(dir, "second"))
			for _, file := range append(test.files, "setup.py=", "first/python3=") {
				path, content, _ := strings.Cut(file, "=")
				path = filepath.Join(dir, path)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			if got := Detect(dir).Verify; got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
