package toolrouter

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/internal/toolname"
)

const notes = "---\nname: Release Notes\ndescription: Use when: writing a changelog\n---\nBODY of the notes\n"

func TestASkillsBodyArrivesOnlyOnActivation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "notes", notes)
	a := w.agent(SessionOptions{ReadOnly: true})
	wantText(t, definitions(a.Tools(t.Context())), toolname.Discover, "!notes")
	a.call(toolname.Discover, "更新日志", false, "skill:notes Use when: writing a changelog", "!BODY")
	a.call(toolname.Activate, "skill:notes", false, "BODY of the notes", filepath.Dir(w.skillFile("notes")))
	a.call(toolname.Discover, "changelog", false)
	if got := a.statesOf("skill:notes"); got != "discovered selected loaded" {
		t.Errorf("states = %s", got)
	}
}

func TestAWholeReadLoadsASkill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "notes", notes)
	a := w.agent(SessionOptions{})
	a.ReadWhole(filepath.Join(filepath.Dir(w.skillFile("notes")), "other.md"))
	a.ReadWhole(w.skillFile("notes"))
	if got := a.statesOf("skill:notes"); got != "loaded" {
		t.Errorf("states = %s", got)
	}
}

func TestExpand(t *testing.T) {
	t.Parallel()
	manual := strings.Replace(notes, "name: Release Notes", "disable-model-invocation: true", 1)
	w := newWorld(t, "skills: {banned: {policy: disabled}}", "notes", notes, "manual", manual, "banned", notes, "broken",
		"no front matter")
	a := w.agent(only())
	for prompt, want := range map[string]string{
		" /skill:notes\nfor v2":  "BODY of the notes\n\nfor v2 <nil>",
		"/skill:manual":          "BODY of the notes <nil>",
		"see /skill:notes later": "see /skill:notes later <nil>",
		"/skill:ntoes go":        `did you mean "notes"?`,
		"/skill:":                `there is no skill ""`,
		"/skill:banned":          "disabled",
		"/skill:broken":          w.skillFile("broken"),
	} {
		expanded, err := a.Expand(prompt)
		wantText(t, expanded+" "+cmp.Or(fault.Text(err), "<nil>"), want)
		if (w.router.CheckPrompt(prompt) == nil) != (err == nil) {
			t.Errorf("%q: CheckPrompt disagrees with %v", prompt, err)
		}
	}
	wantText(t, a.statesOf("skill:broken"), "selected failed")

	a = w.agent(SessionOptions{})
	a.call(toolname.Discover, "changelog", false, "skill:notes", "!manual", "!banned")
	a.call(toolname.Activate, "skill:manual", true, "only the user")
	a.call(toolname.Activate, "skill:banned", true, "disabled")
	if dirs := w.router.SkillDirs(); !slices.Equal(dirs,
		[]string{filepath.Dir(w.skillFile("manual")), filepath.Dir(w.skillFile("notes"))}) {
		t.Errorf("readable folders = %q", dirs)
	}
}

func TestASkillThatCannotLoadGetsAWarningWithItsPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "notes", notes, "broken", "---\nname: x\n")
	if err := w.router.Start(t.Context()); err != nil || len(w.warnings) != 1 {
		t.Fatalf("%v, warnings %q", err, w.warnings)
	}
	wantText(t, w.warnings[0], w.skillFile("broken"))
}

func TestAnAlwaysSkillIsNamedFromTheStart(t *testing.T) {
	t.Parallel()
	a := newWorld(t, "skills: {notes: {policy: always}}", "notes", notes).agent(SessionOptions{})
	before := definitions(a.Tools(t.Context()))
	wantText(t, before, "skill:notes Use when", "!BODY")
	a.call(toolname.Activate, "skill:notes", false, "BODY")
	if after := definitions(a.Tools(t.Context())); after != before {
		t.Errorf("loading a skill changed the tools to %s", after)
	}
}
