package ignore

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ignores walks down to a file as a search does.
func ignores(rules *Rules, file string) bool {
	for i, b := range []byte(file) {
		if b == '/' && rules.Ignores("/"+file[:i], true) {
			return true
		}
	}
	return rules.Ignores("/"+file, false)
}

// FuzzIgnore compares the rules with git's own reading of them.
func FuzzIgnore(f *testing.F) {
	for _, seed := range [][2]string{
		{"/a/**/[[:digit:]]\\ \r\n", "a/b/1 "}, {"a/**\n!a/b", "a/b"}, {"a/**", "a"}, {"a/\n!a/b", "a/b"},
		{"[]a]", "]"}, {"[!]-a]", "_"}, {"[z-a]", "z"}, {"[[:punct:]]", "-"}, {"[[:none:]]", "n"}, {"[a", "[a"},
		{"{a,b}", "a"}, {"{a,b}", "{a,b}"}, {`a\\ `, `a\`}, {`a\`, `a\`}, {"a/***/b", "a/x/y/b"}, {"x/*a**b", "x/a/b"},
		{"**", "a/b"}, {"a//", "a/b"}, {"#a\n\\#b", "#b"}, {"x/a[!b]c", "x/a/c"},
	} {
		f.Add(seed[0], seed[1])
	}
	dir := f.TempDir()
	git := func(stdin string, args ...string) *exec.Cmd {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		return cmd
	}
	if err := git("", "init", "-q").Run(); err != nil {
		f.Fatal(err)
	}
	if err := git("", "config", "core.ignoreCase", "false").Run(); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, rules, file string) {
		// To git a ? is one byte, and here it is one character.
		notASCII := strings.ContainsFunc(rules+file, func(r rune) bool { return r == 0 || r > '~' })
		if notASCII || !fs.ValidPath(file) || file == "." || strings.Contains(file, ".git") || len(rules+file) > 100 {
			t.Skip()
		}
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(rules), 0o600); err != nil {
			t.Fatal(err)
		}
		check := git("./"+file+"\x00", "check-ignore", "--no-index", "--stdin", "-z")
		out, err := check.Output()
		if code := check.ProcessState.ExitCode(); code != 0 && code != 1 {
			t.Fatal(err)
		}
		got := ignores((*Rules)(nil).With("/", strings.NewReader(rules)), file)
		if want := len(out) > 0; got != want {
			t.Errorf("%q ignores %q: got %v, and git says %v", rules, file, got, want)
		}
	})
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		patterns, dir, file string
		want                bool
	}{
		{"*_test.go", "", "a/b_test.go", true},
		{"tests", "", "a/tests/b.py", true},
		{"tests/", "", "a/tests/b.py", true},
		{"/tests", "", "a/tests/b.py", false},
		{"./tests", "", "tests/b.py", true},
		{"a/**", "", "a/b/c", true},
		{"*.{js,ts}", "", "a/b.ts", true},
		{"tests !tests/new.py", "", "tests/new.py", false},
		{"!tests/new.py tests", "", "tests/new.py", true},
		{"go.mod", "sub", "go.mod", false},
		{"go.mod", "sub", "sub/x/go.mod", true},
		{"../go.mod", "sub", "go.mod", true},
		{"../../go.mod", "sub", "go.mod", false},
		{"..", "a/b", "a/c", true},
		{".", "sub", "sub/a", true},
		{".", "sub", "subway", false},
		{"x", "[a]", "[a]/x", true},
	} {
		if got := Covers(strings.Fields(c.patterns), c.dir, c.file); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
