package text

import (
	"strings"
	"testing"
)

func TestInert(t *testing.T) {
	for s, want := range map[string]string{ // ~ stands for the zero-width space
		"@ann, cc @org/team (@bob) @_@x":          "@~ann, cc @~org/team (@~bob) @~_@~x",
		"/merge\n/label bug\n  /lgtm":             "/~merge\n/~label bug\n  /~lgtm",
		"Fixes #1, closes: o/r#2, fix GH-3":       "Fixes~ #1, closes~: o/r#2, fix~ GH-3",
		"Closes shop#1, fix GL-2, close !3":       "Closes~ shop#1, fix~ GL-2, close~ !3",
		"Resolving https://f/o/r/issues/4":        "Resolving~ https://f/o/r/issues/4",
		"Fixes ABC-123, fix [issue:4], fix utf-8": "Fixes~ ABC-123, fix~ [issue:4], fix utf-8",
		"AB-1 #close it #time 1h, see #2\n#go":    "AB-1 #~close it #~time 1h, see #2\n#go",
		"[skip ci] [CI SKIP]\nskip-checks:":       "[~skip ci] [~CI SKIP]\nskip~-checks:",
		"<!-- x -->":                              "<!~-- x -->",
		"@\x1b[0mann\r":                           "@~ann",
		"a@b.org, a @ b\n/usr/bin, see #5":        "a@b.org, a @ b\n/usr/bin, see #5",
	} {
		if got := strings.ReplaceAll(Inert(s), "\u200b", "~"); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func FuzzInert(f *testing.F) {
	f.Add("@a /b\n/c fixes #1 [no ci] <!--")
	f.Fuzz(func(t *testing.T, s string) {
		visible := func(s string) string { return strings.ReplaceAll(s, "\u200b", "") }
		inert := Inert(s)
		if visible(inert) != visible(Plain(s)) {
			t.Errorf("%q became %q", s, inert)
		}
	})
}
