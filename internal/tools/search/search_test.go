package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// tree is a folder in which nothing is hidden.
type tree string

func (t tree) Dir() string                      { return string(t) }
func (tree) Open(path string) (*os.File, error) { return os.Open(path) }
func (tree) Hidden(string) bool                 { return false }

func newTree(t *testing.T, files map[string]string) tree {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	return tree(dir)
}

// list returns the files below a subfolder, by their paths from the top.
func (t tree) list(tb testing.TB, sub string) []string {
	tb.Helper()
	found, err := Glob(tb.Context(), t, Query{Path: filepath.Join(t.Dir(), sub), Limit: 1000})
	must(tb, err)
	var names []string
	for _, m := range found.Matches {
		names = append(names, strings.TrimPrefix(m.Path, t.Dir()+"/"))
	}
	return names
}

func (t tree) git(tb testing.TB, args ...string) string {
	tb.Helper()
	identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	cmd := exec.Command("git", append(identity, args...)...)
	cmd.Dir, cmd.Env = t.Dir(), []string{"HOME=" + t.Dir(), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	must(tb, err)
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	files := map[string]string{}
	for range 150 {
		folder := pick("", "a/", "b/", "a/b/", "a/a/b/", "b/c d/")
		files[folder+pick("x", "y", "x.o", "y.go", "1.o", "#h", "!n", "{x,y}", "s ", ".v", "文字.o")] = ""
	}
	top := newTree(t, files)
	top.git(t, "init", "-q")
	for range 200 {
		var all string
		for _, name := range []string{".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude"} {
			rules := pick("", "", "\uFEFF")
			for range random.IntN(5) {
				rules += pick("", "", "!") + pick("", "", "", "/", "**/", "a/", "*/", "a/**/") +
					pick("a", "b", "x", "*", "**", "*.o", "x*", "?", "[xy].*", "[!x].o", "[[:digit:]].o",
						"#h", `\#h`, `\!n`, "{x,y}", `s\ `, "c d", "[", ".*") +
					pick("", "", "", "/", "/**", "/*", "  ") + pick("\n", "\r\n")
			}
			all += fmt.Sprintf("%s: %q\n", name, rules)
			must(t, os.WriteFile(filepath.Join(top.Dir(), name), []byte(rules), 0o666))
		}
		listed := top.git(t, "ls-files", "-z", "--others", "--exclude-standard")
		want := strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
		if got := top.list(t, ""); !slices.Equal(got, want) {
			t.Fatalf("%sgot  %q\nwant %q", all, got, want)
		}
		want = slices.DeleteFunc(want, func(name string) bool { return !strings.HasPrefix(name, "a/b/") })
		if got := top.list(t, "a/b"); len(want) > 0 && !slices.Equal(got, want) {
			t.Fatalf("%sin a/b, got %q\nwant %q", all, got, want)
		}
	}
}

func TestIgnoreFilesOutsideGitAndInWorktrees(t *testing.T) {
	top := newTree(t, map[string]string{
		".gitignore": "*.log\nvendor\n", "sub/a.log": "", "sub/a.go": "", "vendor/b.go": "",
	})
	want := func(in tree, sub string, names ...string) {
		t.Helper()
		if got := in.list(t, sub); !slices.Equal(got, names) {
			t.Errorf("in %q got %q, want %q", sub, got, names)
		}
	}
	want(top, "sub", "sub/a.go")
	want(top, "vendor", "vendor/b.go")

	top.git(t, "init", "-q")
	top.git(t, "commit", "-q", "--allow-empty", "-m", "Start")
	top.git(t, "worktree", "add", "-q", "vendor/tree")
	for name, content := range map[string]string{
		".git/info/exclude": "*.tmp", "vendor/tree/c.tmp": "", "vendor/tree/c.log": "",
	} {
		must(t, os.WriteFile(filepath.Join(top.Dir(), name), []byte(content), 0o666))
	}
	want(top+"/vendor/tree", "", "c.log")
	want(top+"/sub", "", "a.go")
}

func TestResultsAreTheFirstInOrder(t *testing.T) {
	files := map[string]string{}
	var all []Match
	for i := range 400 {
		files[fmt.Sprintf("d%d%s%d", i%7, []string{"/", ".", "_"}[i%3], i)] = "hit\nmiss\nhit\n"
	}
	top := newTree(t, files)
	for name := range files {
		all = append(all, Match{top.Dir() + "/" + name, 1, "hit"}, Match{top.Dir() + "/" + name, 3, "hit"})
	}
	slices.SortStableFunc(all, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	for _, limit := range []int{1, 2, 77, 799, 800} {
		found, err := Grep(t.Context(), top, Query{Path: top.Dir(), Limit: limit}, "hit")
		if err != nil || !slices.Equal(found.Matches, all[:limit]) || found.More != (limit < 800) {
			t.Errorf("limit %d: got %d matches, more %v, %v", limit, len(found.Matches), found.More, err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Glob(ended, top, Query{Path: top.Dir(), Limit: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func scanText(t *testing.T, pattern, content string) []Match {
	t.Helper()
	m, err := compile(pattern)
	must(t, err)
	matches, err := newScanner(m).scan(t.Context(), "", strings.NewReader(content), 1<<30)
	must(t, err)
	return matches
}

func TestScanReadsFilesAsTheyAreSaved(t *testing.T) {
	for content, want := range map[string][]Match{
		"\uFEFFhit\n":                      {{"", 1, "hit"}},
		"a\r\nhit\r\n":                     {{"", 2, "hit"}},
		"\xff\xfe\n\x00h\x00i\x00t\x00":    {{"", 2, "hit"}},
		"\x00\nhit\n":                      nil,
		strings.Repeat("a\n", 1e6) + "hit": {{"", 1e6 + 1, "hit"}},
	} {
		if got := scanText(t, "^hit$", content); !slices.Equal(got, want) {
			t.Errorf("%.20q: got %v, want %v", content, got, want)
		}
	}
}

func TestScanShowsThePartOfAHugeLineThatMatches(t *testing.T) {
	for _, before := range []int{blockSize - 1, maxLine - 3, maxLine - 100} {
		got := scanText(t, "needle", "a\n"+strings.Repeat("x", before)+"needle"+strings.Repeat("字", 500)+"\nneedle")
		if len(got) != 2 || got[0].Line != 2 || got[1].Line != 3 ||
			!regexp.MustCompile(`^…x+needle字+…?$`).MatchString(got[0].Text) {
			t.Errorf("after %d bytes: got %v", before, got)
		}
	}
}

// checkScan compares a scan with matching each line by itself.
func checkScan(t *testing.T, pattern, content string) {
	re, err := regexp.Compile(pattern)
	if err != nil || strings.Contains(content, "\x00") || content >= "\xEF" {
		return
	}
	var got, want []int
	for i, line := range slices.Collect(bytes.Lines([]byte(content))) {
		if re.Match(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) {
			want = append(want, i+1)
		}
	}
	for _, m := range scanText(t, pattern, content) {
		got = append(got, m.Line)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %q: got lines %v, want %v", pattern, content, got, want)
	}
}

func TestShortcutsLoseNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	some := func(n int, from ...string) (s string) {
		for range 1 + random.IntN(n) {
			s += from[random.IntN(len(from))]
		}
		return s
	}
	for range 20_000 {
		checkScan(t,
			some(1, "", "(?i)")+some(5, "a", "ab", "k", "S", "é", "字", `\*`, ".", "|", "(a|Kb)", "(?:b)", "*", "+", "?",
				"{2}", "{0,2}", "^", "$", `\b`, `\B`, `\s`, `\n`, `\w`, "[^a]", `\x{FFFD}`),
			some(30, "a", "b", "A", "B", "K", "s", "\u212A", "ſ", "É", "é", "字", "*", " ", "\n", "\n", "\r\n", "\r", "\xe9"))
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`(?i)\bask|b+$`, "Aſk\r\nbb\n")
	f.Fuzz(checkScan)
}

func TestIgnoresWhatTheUserIgnores(t *testing.T) {
	home := newTree(t, map[string]string{".config/git/ignore": "*.swp\n", "mine": "*.log\n"})
	t.Setenv("HOME", home.Dir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	top := newTree(t, map[string]string{"a.swp": "", "b.swp": "", "c.log": ""})
	top.git(t, "init", "-q")
	must(t, os.WriteFile(top.Dir()+"/.git/info/exclude", []byte("!b.swp\n"), 0o666))
	if got := top.list(t, ""); !slices.Equal(got, []string{"b.swp", "c.log"}) {
		t.Errorf("with the default file: got %q", got)
	}
	home.git(t, "config", "--global", "--add", "core.excludesFile", "~/mine")
	if got := top.list(t, ""); !slices.Equal(got, []string{"a.swp", "b.swp"}) {
		t.Errorf("with core.excludesFile: got %q", got)
	}
}
