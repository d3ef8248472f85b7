package edit

import (
	"strings"
	"testing"
)

func applyPatch(patch, content string) (string, error) {
	sections, err := ParsePatch(patch)
	if err != nil {
		return "", err
	}
	return sections[0].Apply(content)
}

func update(hunks string) string {
	return "<<'EOF'\n*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch\nEOF\n"
}

const twoClasses = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"

func TestHunksApply(t *testing.T) {
	for _, c := range []struct{ name, before, hunks, after string }{
		{"context", "a\nb\nc\n", "@@\n a\n-b\n+B\n c", "a\nB\nc\n"},
		{"CRLF, and no last ending", "a\r\nb", " b\n+c", "a\r\nb\r\nc"},
		{"mixed endings", "a\r\nb\nc\r\n", " a\n-b\n+B\n c", "a\r\nB\nc\r\n"},
		{"an empty line as context", "a\n\nb\n", " a\n\n-b\n\n", "a\n\n"},
		{"anchors", twoClasses, "@@ class B:\n@@   def f():\n-    x\n+    y", twoClasses[:len(twoClasses)-2] + "y\n"},
		{"an anchor repeated as context", "f\nx\ng\nx\n", "@@ g\n g\n-x", "f\nx\ng\n"},
		{"an anchor that is not there", "a\nb\n", "@@ somewhere\n-b", "a\n"},
		{"the end of the file", "x\na\nx\n", "-x\n+y\n*** End of File", "x\na\ny\n"},
		{"no context", "a\n", "+b", "a\nb\n"},
		{"no context, after an anchor", "a\nc\n", "@@ a\n+b", "a\nb\nc\n"},
		{"a hunk for each match", "x\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\n2\n"},
		{"out of order", "a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A", "A\nB\n"},
		{"line numbers", "a\nx\nx\n", "@@ -1 +1,2 @@\n a\n+b\n@@ -3,1 +4,1 @@ a\n-x\n+y", "a\nb\nx\ny\n"},
		{"two sections", "a\nb\n", "-a\n*** Update File: ./f\n-b\n+c", "c\n"},
		{"loose", "if a {\n\tb()  \n}\n", " if a {\n     b()\n+    c()\n }", "if a {\n\tb()  \n\tc()\n}\n"},
	} {
		if got, err := applyPatch(update(c.hunks), c.before); got != c.after || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

func TestABadPatchSaysWhatIsWrong(t *testing.T) {
	for patch, says := range map[string]string{
		"*** Begin Patch\n*** Update File: f\n-class A:\n": "ends with",
		"--- a/f\n+++ b/f\n":                                    "starts with",
		"*** Begin Patch\n*** End Patch":                        "empty",
		"*** Begin Patch\n*** Edit File: f\n*** End Patch":      "line 2 of the patch",
		"*** Begin Patch\n*** Add File: f\ntext\n*** End Patch": "starts with +",
		update(" class A:"):                                     "no line",
		update("-    x\n+    y"):                                "2 places (lines 3, 6)",
		update("@@ def f():\n-    x\n+    y"):                   "2 places",
		update("@@ class B:\n-class A:"):                        "not after its @@ line",
		update("@@ class C:\n+x"):                               "not clear where",
		update("-class Bee:\n-  def f():"):                      "closest lines",
		update(" class B:\n def f():\n+y"):                      "may not fit",
	} {
		if got, err := applyPatch(patch, twoClasses); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %q, %v", patch, got, err)
		}
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("@@ class B:\n   def f():\n-    x\n+    y\n*** End of File", twoClasses)
	f.Fuzz(func(t *testing.T, hunks, content string) {
		sections, err := ParsePatch(update(hunks))
		if err != nil {
			return
		}
		want := len(splitLines(content).lines)
		for _, h := range sections[0].hunks {
			want += len(h.new) - len(h.old)
		}
		after, err := sections[0].Apply(content)
		if got := strings.Count(after, "\n"); err == nil && strings.HasSuffix(content, "\n") && got != want {
			t.Errorf("%d lines, want %d: %q", got, want, after)
		}
	})
}
