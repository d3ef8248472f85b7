package shell

import (
	"os"
	"os/exec"
	"reflect"
	"testing"
)

var passing = []string{
	"true",
	"true\ntrue # a comment",
	"false || true\ntrue",
	"! false\ntrue",
	"yes | head -1",
	"yes | cat | head -1\ntrue",
	"echo a | grep b | wc -l",
	"grep b /dev/null | sort",
	"! false | grep -q TODO",
	"if false | true; then true; else false; fi",
	"x=$(false | echo a)\ntest $x = a",
	"false\ntest $? = 1",
	"(exit 3)\ncode=$?\n[ $code = 3 ]",
	"false\nif [ $? = 0 ]; then exit 1; fi",
	"false\ncase $? in 1) true ;; *) false ;; esac",
	"false &\ntrue",
	"for f in a b; do [ $f = b ] && echo $f; done",
	"while false; do false; done\ntrue",
	"cat <<EOF | grep -q two\none\ntwo\nEOF\ntrue",
	"cat <<A >/dev/null\n$(echo x)\nA\ncat <<'B' | sort | grep -q '$y'\n$y\nB",
	"x=1\ncd /\ntest $x$PWD = 1/",
	"f() { false; true; }\nf",
	"echo a | while read -r x; do test $x = a; done",
	"set -eu\necho a | cat\ntrue",
	"false | true || true\ntrue | true",
	"exit 0\nfalse",
}

var failing = []string{
	"false",
	"false\ntrue",
	"false; true",
	"test -f missing | tail -20",
	"true | false | true",
	"false && true\ntrue",
	"true && false | true",
	"false | true && true",
	"! true\ntrue",
	"! echo TODO | grep -q TODO\ntrue",
	"! { echo TODO; false; } | grep -q TODO",
	"if { echo TODO; false; } | grep -q TODO; then exit 1; fi",
	"grep a missing | sort",
	"echo a | grep b",
	"false | tee /dev/null || exit 1",
	"false 2>&1 | cat || { echo no; exit 2; }",
	"(false; true)",
	"{ false; true; } | cat",
	"for f in a b; do test $f = b; done",
	"for f in a b; do ! test $f = a; done",
	"for f in a b; do true && test $f = b; done",
	"for f in a b; do (test $f = b && true); done",
	"if true; then false; true; fi",
	"case a in a) false; true ;; esac",
	"printf 'a\\nb\\n' | while read -r x; do test $x = b; done",
	"set -e\nfalse | true",
	"set -e\nf() { false; true; }\nf\ntrue",
	"false <<EOF | cat\nx\nEOF",
	"false\ntrue && echo $?",
	"no-such-program -q | tail",
}

func TestStrict(t *testing.T) {
	for _, name := range []string{"sh", "bash"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		for i, script := range append(passing, failing...) {
			strict, err := Strict(script)
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command(name, "-c", strict)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + cmd.Dir}
			output, err := cmd.CombinedOutput()
			if want := i < len(passing); want != (err == nil) {
				t.Errorf("%s: %q gives %v: %s\nas:\n%s", name, script, err, output, strict)
			}
		}
	}
}

func TestCommands(t *testing.T) {
	got := Commands(`cd "pkg/$ITEM" && ! sh 'run it.sh' $(ls) | tail`, map[string]string{"ITEM": "a"})
	want := [][]string{{"cd", "pkg/a"}, {"sh", "run it.sh", ""}, {"ls"}, {"tail"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A strict script is still a script, and runs every command that the given one does.
func FuzzStrict(f *testing.F) {
	for _, script := range append(passing, failing...) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		strict, err := Strict(script)
		if err != nil {
			return
		}
		if got, want := len(Commands(strict, nil)), len(Commands(script, nil)); got < want {
			t.Errorf("%q has %d commands, and only %d as:\n%s", script, want, got, strict)
		}
	})
}
