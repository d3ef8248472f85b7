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
	"f() { false; true; }\nif f; then true; else false; fi",
	"echo a | while read -r x; do test $x = a; done",
	"set -eu\necho a | cat\ntrue",
	"false | true || true\ntrue | true",
	"exit 0\nfalse",
	"for f in a b; do grep -q x /dev/null && echo $f; cmp -s /dev/null missing && exit 1; true; done",
	"for f in a b; do command -v no-such-program && no-such-program; ! true && false; true; done",
	"f() { false; echo a; }\ng() { test $(f) = a; if f; then true; fi; }\ng",
	"f() { [ -z \"$1\" ] && return 1; test $1 = a; }\nf a\n! f",
	"f() { return 3; }\nf\ntest $? = 3",
	"f() { test $1 = 0 || { if f 0; then return; fi; }; false; true; }\nf 1",
	"if false; then uname() { false; }; fi\nuname",
	"f() { code=$?; test $code = 3 && exit 0; }\ntrap f EXIT\nexit 3",
	"f() {\n\tcat <<EOF | grep -q a\na\nEOF\n\ttrue\n} >/dev/null\nf",
	"sh -c 'false || true; test \"$1\" = \"a b\"' sh 'a b'",
	"x='a b'; sh -c \"y='$x'; test \\\"\\$y\\\" = 'a b'; test $(echo 1) = 1\"",
	"if sh -c 'false; true'; then true; else false; fi",
	"test \"$(echo sh -c 'a; b')\" = 'sh -c a; b'\necho sh -c 'a; b' | grep -qx 'sh -c a; b'",
	"for f in missing /; do ls $f && { echo up; break; }; done",
	"[ -n \"\" ] && exit 1\ngrep -q x /dev/null && { echo found; exit 1; }\ntrue",
	"[ -n \"\" ] && exit 0\ntrue",
	"[ -f .env ] && . ./.env; [ -n \"$CI\" ] && flags=-v; [ -d bin ] && export PATH=bin; true",
	"for f in a b; do grep -q x /dev/null && exit 1; done\ntrue",
	"bad=0; for f in a b; do grep -q x /dev/null && bad=1; done; exit $bad",
	"n=0; for f in missing /; do ls $f && n=$((n+1)); done; test $n = 1",
	"for f in a b; do [ -n $f ] && [ $f = b ] && true && echo $f; done",
	"for f in a b; do [ $f = b ] && cat <<EOF && true\nx\nEOF\ndone",
	"grep -q x <<A && cat <<B && exit 1\na\nA\nb\nB\ntrue",
	"die() { echo $1 >&2; exit 1; }\ngrep -q x /dev/null && die found\ntrue",
	"has() { command -v $1; }\nfor x in no-such-program ls; do has $x && $x; done",
	"echo a/b | xargs -I _ sh -c 'test _ = a/b; true'",
	"if command -v bash; then bash -c 'n=0; ((n++)); test $n = 1'; fi",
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
	"for f in a b; do ls missing && echo $f; done",
	"f() { ls missing && true; echo done; }\nf",
	"f() { false; true; }\nf",
	"f() ( false | cat )\nf | cat",
	"f() { g; true; }\ng() { false; true; }\nf",
	"f() { test $1 = b; true; }\nfor x in a b; do f $x; done",
	"f() { return 1; }\nf\ntrue",
	"sh -c 'false; true'",
	"sh -uc 'false | cat' && true",
	"x=false; sh -c \"$x; true\"",
	"echo a | xargs -n 1 sh -c 'test $0 = b; true'",
	"for f in missing /; do [ -n $f ] && ls $f && echo ok; done",
	"for f in missing /; do command ls $f && echo ok; done",
	"for f in missing /; do ls $f && x=$(echo ok); done",
	"for f in a b; do false && break; done\ntrue",
	"for f in a b; do test $f = a && exit 1; done\ntrue",
	"true && { echo found; exit 1; }\ntrue",
	"false && exit $code\ntrue",
	"false && exit\ntrue",
	"die() { echo $1 >&2; exit 1; }\nfalse | cat || die failed",
	"f() { true && return; exit 1; }\nfalse && f\ntrue",
	"false && x=1\ntrue",
	"test -f missing && test -s missing\ntrue",
	"[ -n a ] && false && exit 0\ntrue",
	"[ -n \"\" ] && exit 0",
	"f() { false | cat || return 1; }\nf",
	"f() { test -n a; false; }\nfor x in a; do f && true; true; done",
	"bash -o pipefail -c 'false; true'",
	"echo a | xargs -I {} sh -c 'test {} = b; true'",
	"env A=1 /bin/sh -c 'sh -c \"false; true\"'",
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

func TestStrictNamesTheCommandThatFailed(t *testing.T) {
	const says = "dsr: this command failed: "
	for script, want := range map[string]string{
		"echo ok\ntest -z 'it''s $(here)'": "ok\n" + says + "test -z 'it''s $(here)'\n",
		"false | cat; echo never":          says + "false | cat\n",
		"true; sh -c 'false; true' >&2":    says + "sh -c 'false; true' >&2\n",
		"false":                            "",
		"true\necho ok":                    "ok\n",
	} {
		strict, err := Strict(script)
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("sh", "-c", strict)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
		if got, _ := cmd.CombinedOutput(); string(got) != want {
			t.Errorf("%q prints %q, want %q", script, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for script, valid := range map[string]bool{
		"go test": true, "grep “x” f": true, "": true, "“go test”": false, " ‘make’": false, "None": false, "a &&": false,
	} {
		if err := Validate(script); (err == nil) != valid {
			t.Errorf("%q gives %v", script, err)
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
