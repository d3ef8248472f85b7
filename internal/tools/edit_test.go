package tools

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"dsr/internal/tools/edit"
)

func replacing(path, old, new string) editInput {
	return editInput{Path: path, Replacement: edit.Replacement{Old: old, New: new}}
}

func (a *agent) has(name, want string) {
	a.Helper()
	if got := a.get(name); got != want {
		a.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestEditsApplyInOrder(t *testing.T) {
	a := newAgent(t, nil)
	a.fails("edit", replacing("f", "a", ""), "does not exist")
	a.passes("edit", replacing("f", "", "a a\n"), "created f")
	a.fails("edit", replacing("f", "", "b"), "already has content")
	twice := replacing("f", "a", "b")
	twice.Count = 3
	a.fails("edit", twice, "not the 3 expected")
	twice.Count, twice.More = 2, []edit.Replacement{{Old: "x", New: "c"}}
	a.fails("edit", twice, "no edit was made, since number 2 failed")
	twice.More[0].Old = "b b"
	a.passes("edit", twice, "changed f at lines 1, 1; line 1")
	top := replacing("f", "", "top")
	top.InsertLine = new(0)
	a.passes("edit", top, "line 1")
	a.has("f", "top\nc\n")
}

func TestNoToolWritesThePlaceholderOfASecret(t *testing.T) {
	a := newAgent(t, map[string]string{".env": "KEY=hunter2\nA=1\n"})
	const says = "stands for a secret"
	a.fails("write", writeInput{".env", "KEY=[masked]\nA=2\n"}, says)
	a.fails("edit", replacing(".env", "A=1", "A=1\nCOPY=[masked]"), says)
	a.fails("edit", replacing(".env", "KEY=[masked]\nA=1", "A=2"), says)
	a.fails("apply_patch", patchOf("*** Update File: .env", "+COPY=[masked]"), says)
	a.has(".env", "KEY=hunter2\nA=1\n")
	a.passes("write", writeInput{"copy", "KEY=[masked]"}, "warning: copy holds [masked]")
}

func TestAResultWarnsOfWhatWasWritten(t *testing.T) {
	const program = "package a\n\nfunc f() {}\n\nfunc g() { println(\"a line that makes the file longer\") }\n"
	a := newAgent(t, map[string]string{"a.go": program})
	a.fails("write", writeInput{"a.go", "package a\n\n// ... rest unchanged\n"}, "nothing was written")
	a.has("a.go", program)
	a.passes("edit", replacing("a.go", "func f() {}", "// ... existing code ..."), "nothing fills it in")
	a.passes("edit", replacing("a.go", "g()", "g("), "warning: a.go now has a syntax error: 5:")
	a.passes("apply_patch", patchOf("*** Add File: b.json", "+{"), "warning: b.json now has a syntax error")
}

func patchOf(lines ...string) patchInput {
	return patchInput{Input: "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"}
}

func TestAPatchAddsUpdatesMovesAndDeletes(t *testing.T) {
	a := newAgent(t, map[string]string{"sub/one": "1\n", "sub/run.sh": "old\n", "sub/gone": "x", "sub/kept": "kept"})
	must(t, os.Chmod(a.path("sub/run.sh"), 0o751))
	must(t, os.Symlink("kept", a.path("sub/link")))
	patch := patchOf("*** Add File: new/file", "+hi", "*** Update File: one", "-1", "+2", "*** Delete File: gone",
		"*** Delete File: link", "*** Update File: run.sh", "*** Move to: bin/run.sh", "-old", "+new")
	patch.Workdir = "sub"
	a.passes("apply_patch", patch, "added sub/new/file, updated sub/one, deleted sub/gone")
	a.has("sub/new/file", "hi\n")
	a.has("sub/one", "2\n")
	a.has("sub/bin/run.sh", "new\n")
	info, _ := os.Stat(a.path("sub/bin/run.sh"))
	if left := a.call("read", readInput{Path: "sub"}).Text; left != "bin/\nkept\nnew/\none\n" || info.Mode() != 0o751 {
		t.Errorf("the folder holds %q, and the mode is %v", left, info.Mode())
	}
}

func TestAllOfAPatchAppliesOrNone(t *testing.T) {
	outside := t.TempDir()
	for says, last := range map[string]string{
		"hunk 1":          "*** Update File: other\n-nothing",
		"does not exist":  "*** Delete File: missing",
		"which exists":    "*** Update File: other\n*** Move to: spare",
		"changed twice":   "*** Delete File: one",
		"refused":         "*** Add File: " + outside + "/file\n+x",
		"not a directory": "*** Add File: new/file\n+x", // It fails only once the others are written.
	} {
		a := newAgent(t, map[string]string{"one": "1\n", "gone": "x", "moved": "y", "other": "z\n", "spare": ""})
		a.fails("apply_patch", patchOf("*** Update File: one", "-1", "+2", "*** Delete File: gone", "*** Add File: new",
			"*** Update File: moved", "*** Move to: there", last), says)
		a.has("one", "1\n")
		if left := a.call("read", readInput{Path: "."}).Text; left != "gone\nmoved\none\nother\nspare\n" {
			t.Errorf("%s: the folder holds %q", says, left)
		}
	}
}

func TestAPatchGoesByTheRightsToEditAndToWrite(t *testing.T) {
	for needs, sections := range map[string][]string{
		"edit":  {"*** Update File: a\n-1\n+2"},
		"write": {"*** Add File: new\n+x", "*** Delete File: b", "*** Update File: a\n*** Move to: c"},
	} {
		a := newAgent(t, map[string]string{"a": "1\n", "b": ""})
		for _, section := range sections {
			a.tools = Builtin(a.cell, Hooks{Allows: func(tool string) bool { return tool != needs }})
			if a.fails("apply_patch", patchOf(section), "needs the right to "+needs).Refusal == "" {
				t.Error("the user is not told")
			}
			a.tools = Builtin(a.cell, Hooks{Allows: func(tool string) bool { return tool == needs }})
			a.passes("apply_patch", patchOf(section), "")
		}
	}
}

func TestPatchesAreForTheModelsTrainedOnThem(t *testing.T) {
	for model, want := range map[string]bool{
		"gpt-6.1-terra": true, "openai/gpt-5": true, "gpt-4.1-mini": true, "codex-mini-latest": true,
		"gpt-4o": false, "gpt-35-turbo": false, "gpt-oss-120b": false, "deepseek-flash": false,
	} {
		if PrefersPatch(model) != want {
			t.Errorf("%s: want %v", model, want)
		}
	}
}

func TestAnEditThatIsNotPlainIsRefused(t *testing.T) {
	a := newAgent(t, map[string]string{"a": "one\ntwo\n"})
	const first = `{"path": "a", "old_string": "one", "new_string": "1", `
	a.fails("edit", json.RawMessage(first+`"insert_line": 1}`), "not both")
	a.fails("edit", json.RawMessage(first+`"more": [{"old_string": "two"}]}`), `"new_string" is missing`)
	a.has("a", "one\ntwo\n")
}

func TestNoSectionOfAPatchIsSkipped(t *testing.T) {
	a := newAgent(t, map[string]string{"a": "one\n"})
	whole := patchOf("*** Update File: a", "-one", "+1").Input
	for _, patch := range []string{
		whole + "\n*** Begin Patch\n*** Add File: b\n+cut off",
		whole + "\n*** Delete File: b",
		"*** Delete File: b\n" + whole,
	} {
		a.fails("apply_patch", patchInput{Input: patch}, "a patch starts with")
	}
	a.has("a", "one\n")
}

func TestAHunkForLineZeroGoesFirst(t *testing.T) {
	a := newAgent(t, map[string]string{"a": "one\n"})
	a.passes("apply_patch", patchOf("*** Update File: a", "@@ -0,0 +1 @@", "+zero"), "updated a")
	a.has("a", "zero\none\n")
}

func TestALargeFileThatMovesOntoItselfStaysWhole(t *testing.T) {
	a := newAgent(t, map[string]string{"a": strings.Repeat("x", maxFile+1)})
	a.passes("apply_patch", patchOf("*** Update File: a", "*** Move to: ./a"), "updated a")
	if size := len(a.get("a")); size != maxFile+1 {
		t.Errorf("%d bytes are left", size)
	}
}
