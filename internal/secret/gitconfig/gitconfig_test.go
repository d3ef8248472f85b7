package gitconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const sample = "\uFEFF# a = comment\r\n[Core]\r\n\thooksPath = \"my hooks\" ; why\r\n" +
	"[url \"https://me:pw@host/\"] insteadOf = x\n[include]\n\tpath = more\n[a]\n\tb = \"c#d\"e # f \"g\"\n"

func TestReadsWhatGitReads(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"config": sample, "more": "[user]\nname=A B\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := exec.Command("git", "config", "--list", "--includes", "--file", dir+"/config").Output()
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, s := range Files(dir + "/config") {
		got += strings.Join(
			slices.DeleteFunc([]string{s.Section, s.Subsection, s.Key}, func(s string) bool { return s == "" }),
			".",
		) + "=" + s.Value + "\n"
	}
	if got != string(want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range parse(text) {
			if strings.ContainsAny(s.Value, "\"\n") {
				t.Errorf("%q gave the value %q", text, s.Value)
			}
		}
	})
}
