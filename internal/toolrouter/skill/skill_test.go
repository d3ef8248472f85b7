package skill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t testing.TB, path, content string) string {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func described(description string) string {
	return "---\ndescription: " + description + "\n---\nThe body.\n"
}

func TestTheNearestSkillOfANameWins(t *testing.T) {
	top, home := t.TempDir(), t.TempDir()
	write(t, top+"/.git/HEAD", "")
	write(t, top+"/pkg/.claude/skills/a/SKILL.md", described("near"))
	write(t, top+"/.agents/skills/a/SKILL.md", described("top"))
	write(t, top+"/.agents/skills/b/SKILL.md", described("agents"))
	write(t, top+"/.claude/skills/b/SKILL.md", described("claude"))
	write(t, top+"/.claude/skills/README.md", "not a skill")
	write(t, top+"/.claude/skills/empty/notes.txt", "not a skill")
	write(t, home+"/.agents/skills/b/SKILL.md", described("home"))
	write(t, home+"/.claude/skills/c/skill.md", described("home"))
	var got []string
	for _, s := range Find(top+"/pkg", home) {
		got = append(got, s.Name+"="+s.Description)
	}
	if want := "a=near b=agents c=home"; strings.Join(got, " ") != want {
		t.Errorf("found %q, want %s", got, want)
	}
}

func TestFilesAsPeopleWriteThemLoad(t *testing.T) {
	clean := described("Use when: releasing")
	for name, content := range map[string]string{
		"an unquoted colon": clean,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"folded":            described(">\n  Use when:\n  releasing\nmetadata: {a: [1]}"),
	} {
		dir := t.TempDir()
		write(t, dir+"/.agents/skills/s/SKILL.md", content)
		if s := Find(dir, "")[0]; s.Err != nil || s.Description != "Use when: releasing" || s.Body != "The body." {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestAFileThatCannotLoadIsNamed(t *testing.T) {
	for want, content := range map[string]string{
		"no description":        "# Only a title\n",
		"never ends":            "---\ndescription: x\n",
		"not UTF-8":             described("caf\xe9"),
		"larger than the limit": described("x") + strings.Repeat("x", maxFile),
	} {
		dir := t.TempDir()
		path := write(t, dir+"/.agents/skills/s/SKILL.md", content)
		if got := fmt.Sprint(Find(dir, "")[0].Err); !strings.HasPrefix(got, path) || !strings.Contains(got, want) {
			t.Errorf("got %s, want the path and %q", got, want)
		}
	}
}

func TestOnlyTheUsersSkillsMayLinkElsewhere(t *testing.T) {
	outside := write(t, t.TempDir()+"/SKILL.md", described("outside"))
	for link, target := range map[string]string{"s": filepath.Dir(outside), "s/SKILL.md": outside} {
		dir := t.TempDir()
		link = filepath.Join(dir, ".agents/skills", link)
		_ = os.MkdirAll(filepath.Dir(link), 0o700)
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
		if s := Find(dir, "")[0]; s.Body != "" || s.Dir != "" || !strings.Contains(fmt.Sprint(s.Err), "outside the project") {
			t.Errorf("in a project: %+v", s)
		}
		if s := Find(t.TempDir(), dir)[0]; s.Err != nil {
			t.Errorf("at home: %v", s.Err)
		}
	}
}

func TestAWorktreesCopyIsTheSameFile(t *testing.T) {
	const file = "/.agents/skills/s/SKILL.md"
	dir := t.TempDir()
	write(t, dir+file, described("x"))
	s := Find(dir, "")[0]
	if !s.IsFile(write(t, t.TempDir()+file, described("x"))) ||
		s.IsFile(write(t, t.TempDir()+file, described("x")+"More.")) {
		t.Error("a copy counts only while it says the same")
	}
}

func BenchmarkFind(b *testing.B) {
	for _, n := range []int{0, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			dir := b.TempDir()
			for i := range n {
				write(b, fmt.Sprintf("%s/.agents/skills/s%d/SKILL.md", dir, i),
					described("x")+strings.Repeat("A line of it.\n", 300))
			}
			for b.Loop() {
				Find(dir, "")
			}
		})
	}
}
