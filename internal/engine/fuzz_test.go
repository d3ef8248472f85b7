package engine

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"dsr/internal/journal"
	"dsr/internal/testenv"
	"dsr/orchestrator"
)

func FuzzUnfence(f *testing.F) {
	f.Add("Here it is:\n", "json", "{\"code\": \"```go\"}\n", "\nDone.")
	f.Add("", "yaml\r", "- prompt: |\n    ```\n    x\n    ```\n", "")
	f.Fuzz(func(t *testing.T, before, language, body, after string) {
		if got := unfence(body); !strings.Contains(body, got) || json.Valid([]byte(body)) && got != body {
			t.Errorf("%q gives %q", body, got)
		}
		if strings.Contains(before+after, "`") || strings.Contains(language, "\n") {
			return
		}
		answer := strings.TrimPrefix(before+"\n```"+language+"\n"+body+"\n```"+after, "\n")
		if got := unfence(answer); got != body+"\n" {
			t.Errorf("%q gives %q", answer, got)
		}
	})
}

// Git is the judge: what a pattern would ignore, it protects.
func FuzzCovers(f *testing.F) {
	for pattern, file := range map[string]string{
		"*_test.go": "a/b_test.go", "tests": "a/tests/b", "tests/": "a/tests/b", "/a": "b/a", "a/*.go": "b/a/c.go",
		"a/**/b": "a/b/c", "**/a/b": "c/a/b", "[!a-c]?": "de/f", "a*": ".a", "*": ".a/b",
	} {
		f.Add(pattern, file)
	}
	git, dir := testenv.Need(f, "git"), f.TempDir()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(git, args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		return cmd
	}
	if err := command("init", "-q").Run(); err != nil {
		f.Fatal(err)
	}
	// Patterns are also paths, so "." and ".." have a meaning of their own.
	name := `(\.?([\w?*-]|\[!?\w(-\w)?])+)+`
	common, plain := regexp.MustCompile(`^/?`+name+`(/`+name+`)*/?$`), regexp.MustCompile(`^[\w./-]+$`)
	f.Fuzz(func(t *testing.T, pattern, file string) {
		got := covers(pattern, "", file)
		if !common.MatchString(pattern) || strings.Contains(pattern, "***") || !plain.MatchString(file) || !fs.ValidPath(file) || file == "." {
			return
		}
		if covers(pattern, "sub", "sub/"+file) != got || covers(pattern, "sub", "subway/"+file) || got && !covers(pattern, "", file+"/inner") {
			t.Errorf("%q reads otherwise in a subfolder, or beneath %q", pattern, file)
		}
		if err := os.WriteFile(dir+"/.git/info/exclude", []byte(pattern+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		ignored := command("-c", "core.ignoreCase=false", "check-ignore", "--no-index", "-q", "--", file).Run() == nil
		// A pattern for a folder may also cover a file of that name.
		if ignored != got && (ignored || !strings.HasSuffix(strings.TrimRight(pattern, "*"), "/") && !strings.HasSuffix(pattern, "**/")) {
			t.Errorf("%q covers %q: %v; git says %v", pattern, file, got, ignored)
		}
	})
}

func FuzzMayLinger(f *testing.F) {
	f.Add("make && ./serve 2>&1", "wait")
	f.Add(`echo "\u0026" &>log`, "\nsetsid ./serve")
	f.Fuzz(func(t *testing.T, first, second string) {
		// Servers written in Go escape & and >, and others don't.
		escaped := func(command string) string { text, _ := json.Marshal(command); return string(text) }
		for _, command := range []string{first + " & " + second, first + " &", first + "; setsid " + second} {
			if !mayLinger(strconv.Quote(command)) || !mayLinger(escaped(command)) {
				t.Errorf("%q is taken to end with its shell", command)
			}
		}
		if both := first + " " + second; strings.Contains(both, "&") || strings.Contains(both, "u0026") || strings.Contains(both, "setsid") {
			return
		}
		for _, operator := range []string{" && ", " 2>&1 | ", " &>"} {
			if command := first + operator + second; mayLinger(strconv.Quote(command)) || mayLinger(escaped(command)) {
				t.Errorf("%q is taken to linger", command)
			}
		}
	})
}

// A task's memory comes of its own events and the run's, whatever other tasks did.
func FuzzMemory(f *testing.F) {
	seed, err := os.ReadFile("../journal/testdata/seed.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(seed[:len(seed)*2/3])
	f.Add([]byte(`{"task":"a","kind":"attempt"}
{"task":"a","kind":"call"}
{"task":"a","kind":"compacted","keep":3,"message":{}}
`))
	run := journal.Run{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(run.Path(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		all, own := memories{}, memories{}
		billed, refunds := 0.0, false
		_, _ = run.Read(0, func(e orchestrator.Event) { // What comes before any damage is folded.
			if all.apply(e); e.Task == "" || rootOf(e.Task) == "a" {
				own.apply(e)
			}
			if refunds = refunds || e.Reserved < 0; rootOf(e.Task) == "a" && e.Usage != nil {
				billed += e.Usage.CostUSD
			}
		})
		got, want := all.of("a"), own.of("a")
		if got.spent < billed && !refunds {
			t.Errorf("remembers $%v of $%v", got.spent, billed)
		}
		got.spent = want.spent // Reservations are added in any order, which rounds differently.
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
