package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"dsr/internal/sandbox"
)

// agent calls the tools as a model would.
type agent struct {
	testing.TB
	cell  *sandbox.Cell
	tools []Tool
}

func openCell(t testing.TB, dir string, hide ...string) *sandbox.Cell {
	t.Helper()
	box, err := sandbox.New(sandbox.Options{Hide: hide})
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	cell, err := box.Open(sandbox.Area{Dir: dir, Root: dir})
	must(t, err)
	return cell
}

func newAgent(t *testing.T, files map[string]string) *agent {
	t.Helper()
	a := (&agent{TB: t, cell: openCell(t, t.TempDir())}).another()
	for name, content := range files {
		a.put(name, content)
	}
	return a
}

// another starts an agent in the same workspace.
func (a *agent) another() *agent { return &agent{a.TB, a.cell, Builtin(a.cell, Hooks{})} }

func (a *agent) path(name string) string { return filepath.Join(a.cell.Dir(), name) }

func (a *agent) put(name, content string) {
	a.Helper()
	must(a, os.MkdirAll(filepath.Dir(a.path(name)), 0o777))
	must(a, os.WriteFile(a.path(name), []byte(content), 0o666))
}

func (a *agent) get(name string) string {
	a.Helper()
	content, err := os.ReadFile(a.path(name))
	must(a, err)
	return string(content)
}

func (a *agent) call(name string, in any) Result {
	arguments, _ := json.Marshal(in)
	return a.tools[slices.IndexFunc(a.tools, func(t Tool) bool { return t.Name == name })].Run(a.Context(), arguments)
}

func (a *agent) passes(name string, in any, want string) string {
	a.Helper()
	got := a.call(name, in)
	if got.Failed || !strings.Contains(got.Text, want) || len(got.Text) > maxResult+200 {
		a.Errorf("%s %.200v: got %d bytes, %.300q; want %q", name, in, len(got.Text), got.Text, want)
	}
	return got.Text
}

func (a *agent) fails(name string, in any, want string) Result {
	a.Helper()
	got := a.call(name, in)
	if !got.Failed || !strings.Contains(got.Text, want) {
		a.Errorf("%s %.200v: got %.300q; want a failure with %q", name, in, got.Text, want)
	}
	return got
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDefinitionsFitTheirShareOfARequest(t *testing.T) {
	size := 0
	for _, tool := range Builtin(nil, Hooks{}) {
		if tool.Name != "edit" { // It takes the place of apply_patch, and is no larger.
			const form = `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}},`
			size += len(fmt.Sprintf(form, tool.Name, tool.Description, tool.Schema))
		}
	}
	if size > 2600 {
		t.Error(size, "bytes")
	}
}

func TestAFirstReadOfALongFileIsShort(t *testing.T) {
	long := strings.Repeat("a line of some length, as in a program\n", 1000)
	a := newAgent(t, map[string]string{"long": long, "SKILL.md": long})
	first := a.passes("read", readInput{Path: "long"}, "of 1000; continue with offset=421, or grep")
	if len(first) > 17<<10 {
		t.Error(len(first), "bytes")
	}
	a.passes("read", readInput{Path: "long", Limit: 1000}, long)
	a.passes("read", readInput{Path: "SKILL.md"}, long)
}

func TestGrepShowsContextAndCounts(t *testing.T) {
	a := newAgent(t, map[string]string{"a": "x\r\n2\r\nx\r\nx\r\n5\r\n6\r\n7\r\nx", "b": "1\n2\nx\n4\n5\n"})
	want := "a:1:x a-2-2 a:3:x a:4:x a-5-5 -- a-7-7 a:8:x -- b-2-2 b:3:x b-4-4"
	if got := a.call("grep", grepInput{Pattern: "x", Context: 1}).Text; got != strings.ReplaceAll(want, " ", "\n") {
		t.Errorf("got %q", got)
	}
	a.passes("grep", grepInput{Pattern: "x", Count: true}, "a:4\nb:1")
}

func TestReadPagesThroughAFile(t *testing.T) {
	var want strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&want, "%d %s\n", i, strings.Repeat("字", i%7*i%100))
	}
	a := newAgent(t, map[string]string{"long": want.String()})
	var got strings.Builder
	for offset := 1; offset > 0; {
		text, note, _ := strings.Cut(a.passes("read", readInput{Path: "long", Offset: offset}, " of 5000"), "read: ")
		got.WriteString(text)
		_, next, _ := strings.Cut(note, "continue with offset=")
		offset = 0
		_, _ = fmt.Sscan(next, &offset)
	}
	if got.String() != want.String() {
		t.Error("the pages don't add up to the file")
	}
}

func TestReadNeverHangsOrFloods(t *testing.T) {
	a := newAgent(t, map[string]string{
		"abc": "a\nb\nc", "empty": "", "binary": "\x7fELF\x00", "latin": "caf\xe9\n", "utf16": "\xff\xfeh\x00i\x00",
		"minified": strings.Repeat("x", 1<<20) + "\nend\n", "huge": strings.Repeat("line\n", 4000), "sub/file": "",
	})
	must(t, syscall.Mkfifo(a.path("fifo"), 0o666))
	must(t, os.Truncate(a.path("huge"), 100<<30))

	a.passes("read", readInput{Path: "abc", Offset: 2, Limit: 1}, "b\nread: lines 2-2 of 3; continue with offset=3")
	a.passes("read", readInput{Path: "empty"}, "empty")
	a.passes("read", readInput{Path: "latin"}, "café")
	a.passes("read", readInput{Path: "utf16"}, "hi")
	a.passes("read", readInput{Path: "."}, "minified\nsub/\n")
	a.passes("read", readInput{Path: "minified"}, "lines 1-1 of 2; the line is cut")
	a.passes("read", readInput{Path: "minified", Offset: 2}, "end\n")
	a.passes("read", readInput{Path: "huge"}, "lines 1-2000; continue with offset=2001")
	a.fails("read", readInput{Path: "abc", Offset: 4}, "has 3 lines")
	a.fails("read", readInput{Path: "binary"}, "binary file of 5 bytes")
	a.fails("read", readInput{Path: "fifo"}, "not a plain file")
	a.fails("read", readInput{Path: "/dev/zero"}, "/dev/zero")
	a.fails("read", readInput{Path: "nothing"}, "read: nothing: no such file")
	a.fails("edit", replacing("huge", "line", ""), "larger than 16 MiB")
	a.fails("write", writeInput{Path: "fifo"}, "not a plain file")
	a.fails("write", writeInput{Path: "~/file"}, "not expanded")
	a.fails("write", writeInput{Path: "sub"}, "directory")
	a.passes("grep", grepInput{Pattern: "end", Glob: "!huge"}, "minified:2:end")
}

func TestHooksHearOfWritesAndWholeReads(t *testing.T) {
	a := newAgent(t, map[string]string{"two": "1\n2\n"})
	var heard []string
	a.tools = Builtin(a.cell, Hooks{
		Wrote:     func(path string) { heard = append(heard, "wrote "+path) },
		ReadWhole: func(path string) { heard = append(heard, "read "+path) },
	})
	a.passes("read", readInput{Path: "two", Limit: 1}, "1")
	a.passes("read", readInput{Path: "two", Offset: 2}, "2")
	a.passes("read", readInput{Path: "two", Limit: 2}, "2")
	a.fails("edit", replacing("two", "3", ""), "not there")
	a.passes("write", writeInput{"new/file", "x"}, "wrote 1 bytes")
	if want := []string{"read " + a.path("two"), "wrote " + a.path("new/file")}; !slices.Equal(heard, want) {
		t.Errorf("heard %q, want %q", heard, want)
	}
}

func TestWriteRefusesToLoseUnseenWork(t *testing.T) {
	const changed = "has changed since"
	a := newAgent(t, map[string]string{"read": "one", "unread": "one"})
	b := a.another()

	a.passes("write", writeInput{"unread", "a"}, "wrote")
	a.passes("write", writeInput{"unread", "a again"}, "wrote")
	b.fails("write", writeInput{"unread", "b"}, changed)
	b.passes("edit", replacing("unread", "again", "and b"), "changed")
	b.fails("write", writeInput{"unread", "b"}, changed)
	a.another().passes("write", writeInput{"unread", "a later attempt"}, "wrote")

	a.passes("read", readInput{Path: "read"}, "one")
	a.put("read", "two")
	a.fails("write", writeInput{"read", "a"}, changed)
	a.passes("read", readInput{Path: "read"}, "two")
	a.put("read", "two")
	a.passes("edit", replacing("read", "two", "three"), "changed")
	a.passes("write", writeInput{"read", "a"}, "wrote")
	must(t, os.Remove(a.path("read")))
	a.passes("write", writeInput{"read", "anew"}, "wrote")
}

func TestChangesKeepTheModeAndLinks(t *testing.T) {
	a := newAgent(t, map[string]string{"run.sh": "old"})
	must(t, os.Chmod(a.path("run.sh"), 0o751))
	must(t, os.Symlink("run.sh", a.path("link")))
	a.passes("write", writeInput{"link", "new"}, "wrote")
	a.passes("edit", replacing("link", "new", "newer"), "changed")
	if info, _ := os.Stat(a.path("run.sh")); info.Mode() != 0o751 || a.get("run.sh") != "newer" {
		t.Errorf("got %v, %q", info.Mode(), a.get("run.sh"))
	}
}

func TestAWriteThatRunsOutOfSpaceKeepsTheOldContent(t *testing.T) {
	a := newAgent(t, map[string]string{"file": "old"})
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	got := a.call("write", writeInput{"file", strings.Repeat("x", 2<<20)})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	left := a.call("read", readInput{Path: "."}).Text
	if !got.Failed || a.get("file") != "old" || left != "file\n" {
		t.Errorf("got %+v, and the folder holds %q", got, left)
	}
}

func TestConcurrentEditsAllLand(t *testing.T) {
	a := newAgent(t, map[string]string{"list": "end\n"})
	var agents sync.WaitGroup
	for i := range 32 {
		agents.Go(func() {
			a.another().passes("edit", replacing("list", "end", fmt.Sprint(i, "\nend")), "changed")
		})
	}
	agents.Wait()
	if n := strings.Count(a.get("list"), "\n"); n != 33 {
		t.Errorf("%d lines, want 33", n)
	}
}

func TestSymlinksDoNotLeadOutOfTheWorkspace(t *testing.T) {
	a, outside := newAgent(t, nil), t.TempDir()
	must(t, os.WriteFile(outside+"/note", []byte("private"), 0o666))
	must(t, os.Symlink(outside, a.path("out")))
	must(t, os.Symlink(outside+"/note", a.path("note")))
	must(t, os.Symlink(outside+"/new", a.path("dangling")))
	for _, got := range []Result{
		a.fails("read", readInput{Path: "note"}, "refused"),
		a.fails("write", writeInput{Path: "out/new"}, "refused"),
		a.fails("write", writeInput{Path: "dangling"}, "refused"),
		a.fails("edit", replacing("out/note", "private", ""), "refused"),
		a.fails("grep", grepInput{Pattern: "private", Path: "out"}, "refused"),
		a.fails("glob", globInput{Pattern: a.path("out/*")}, "refused"),
	} {
		if !strings.Contains(got.Refusal, "--allow-write") {
			t.Errorf("the user is told %q", got.Refusal)
		}
	}
	a.passes("grep", grepInput{Pattern: "private"}, "no matches")
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("outside there is now %v", entries)
	}
}

func TestSearchesSkipWhatTheSandboxHides(t *testing.T) {
	a := newAgent(t, map[string]string{"state/journal": "needle", "key": "needle", "open": "needle"})
	a = (&agent{TB: t, cell: openCell(t, a.cell.Dir(), a.path("state"), a.path("key"))}).another()
	got := a.call("grep", grepInput{Pattern: "needle"}).Text + " " + a.call("glob", globInput{Pattern: "*"}).Text
	if got != "open:1:needle open" {
		t.Errorf("got %q", got)
	}
}

func TestSearchesTakePathsAsModelsWriteThem(t *testing.T) {
	a := newAgent(t, map[string]string{"a.go": "x", "src/b.go": "x", "src/b.ts": "x", "src/deep/c.go": "x"})
	for in, want := range map[globInput]string{
		{"*.go", ""}:               "a.go src/b.go src/deep/c.go",
		{"**/*.go", "src"}:         "src/b.go src/deep/c.go",
		{"./*.go", ""}:             "a.go",
		{"src/*.{go,ts}", ""}:      "src/b.go src/b.ts",
		{"src/*.go", "src"}:        "src/b.go",
		{"deep/", "src"}:           "src/deep/c.go",
		{"../*.go", "src"}:         "a.go",
		{a.path("src/*.ts"), "no"}: "src/b.ts",
		{"!*.go", a.path("src")}:   "src/b.ts",
	} {
		if got := strings.ReplaceAll(a.call("glob", in).Text, "\n", " "); got != want {
			t.Errorf("%v: got %q, want %q", in, got, want)
		}
	}
	a.passes("grep", grepInput{Pattern: "x", Path: "src/b.ts"}, "src/b.ts:1:x")
	a.fails("grep", grepInput{Pattern: "f("}, "missing closing )")
	a.put("call", "f(x)")
	a.passes("grep", grepInput{Pattern: "f("}, "call:1:f(x)\ngrep: the pattern is no regular expression")
	a.fails("grep", grepInput{Pattern: "x", Path: "gone"}, "no such file")
	a.fails("glob", globInput{Pattern: "[a"}, "not a valid glob")

	a.put("many", strings.Repeat("y"+strings.Repeat(" ", 500)+"\n", 1000))
	a.passes("grep", grepInput{Pattern: "y"}, "narrow the pattern")
}

func TestBashReportsHowACommandEnded(t *testing.T) {
	a := newAgent(t, nil)
	a.passes("bash", bashInput{Command: "true"}, "exit code 0, no output")
	a.passes("bash", bashInput{Command: `printf '\033[31mred\033[0m\n'; cat`}, "red")
	a.passes("bash", bashInput{Command: "sleep 999 & echo started"}, "started")
	a.fails("bash", bashInput{Command: "echo why >&2; exit 3"}, "why\nbash: exit code 3")
	a.fails("bash", bashInput{Command: "trap '' TERM; sleep 999", Timeout: 0.1}, "timed out after 0.1 seconds")
	a.fails("bash", bashInput{Command: " "}, "empty")
	long := a.call("bash", bashInput{Command: "seq 1000000"})
	if !strings.HasPrefix(long.Text, "1\n2\n") || !strings.HasSuffix(long.Text, "\n1000000") {
		t.Error("the head or the tail is missing")
	}
	if !strings.Contains(long.Whole, "\n500000\n") || !strings.HasSuffix(long.Whole, "more bytes were not kept]\n") {
		t.Errorf("%d bytes were kept", len(long.Whole))
	}
}

func TestACommandMayBeLongerThanAnArgument(t *testing.T) {
	a, content := newAgent(t, nil), strings.Repeat("a line\n", 100_000)
	a.fails("bash", bashInput{Command: "cat > big <<'END'\n" + content + "END\nexit 3"}, "exit code 3")
	a.has("big", content)
}

func BenchmarkBuiltin(b *testing.B) {
	for b.Loop() {
		Builtin(nil, Hooks{})
	}
}

func TestReadGivesSeveralFilesWhileThereIsRoom(t *testing.T) {
	a := newAgent(t, map[string]string{"a": "one\n", "b": "two", "long": strings.Repeat("line\n", 1999)})
	a.passes("read", readInput{Path: "a", More: []string{"b"}}, "==> a <==\none\n==> b <==\ntwo\n")
	a.passes("read", readInput{Path: "long", More: []string{"long", "long", "long", "a", "b"}}, "no room for a, b")
}
