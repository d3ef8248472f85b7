package conflict

import (
	"strings"
	"testing"
)

func marked(ours, base, theirs string) string {
	return "<<<<<<< A\n" + ours + "||||||| 123\n" + base + "=======\n" + theirs + ">>>>>>> B\n"
}

func TestAdditionsToAChangelogAreKept(t *testing.T) {
	for _, c := range []struct{ name, ours, base, theirs, want string }{
		{"a line each", "- a\n", "", "- b\n", "- a\n- b\n"},
		{"entries that end alike", "- a\n  Thanks.\n", "", "- b\n  Thanks.\n", "- a\n  Thanks.\n- b\n  Thanks.\n"},
		{"one new section", "### Fixed\n\n- a\n\n", "", "### Fixed\n\n- b\n\n", "### Fixed\n\n- a\n- b\n\n"},
		{
			"one of two sections", "### Added\n- a\n\n### Fixed\n- b\n\n", "", "### Added\n- c\n\n",
			"### Added\n- a\n- c\n\n### Fixed\n- b\n\n",
		},
		{
			"two releases", "## 2\n### Fixed\n- a\n", "", "## 3\n### Fixed\n- b\n",
			"## 2\n### Fixed\n- a\n## 3\n### Fixed\n- b\n",
		},
		{"a line before a new release", "## 2\n", "", "- b\n", "- b\n## 2\n"},
		{"after a last line that had no end", "- z\n- a\n", "- z\n", "- z\n- b\n", "- z\n- a\n- b\n"},
		{"beside a line that is gone", "", "- z\n", "- z\n- b\n", "- b\n"},
		{"beside a line that was reworded", "- a\n- z\n", "- z\n", "- Z\n", "- a\n- Z\n"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll("top\n"+marked(c.ours, c.base, c.theirs)+"end\n", "\n", ending)
			want := strings.ReplaceAll("top\n"+c.want+"end\n", "\n", ending)
			if got, found, left := Rewrite(text, "A", "B", true); got != want || found != 1 || left != 0 {
				t.Errorf("%s: got %q with %d of %d left, want %q", c.name, got, left, found, want)
			}
		}
	}
}

func TestOtherConflictsAreLeftWithPlainLabels(t *testing.T) {
	labels := strings.NewReplacer("<<<<<<< A", markOurs, "||||||| 123", markBase, ">>>>>>> B", markTheirs)
	for text, changelog := range map[string]bool{
		marked("- a\n", "- z\n", "- b\n"):       true,
		marked("a\n", "", "Version\n=======\n"): true,
		marked("a()\n", "", "b()\n"):            false,
	} {
		if got, _, left := Rewrite(text, "A", "B", changelog); got != labels.Replace(text) || left != 1 {
			t.Errorf("got %q with %d left", got, left)
		}
	}
}

func TestIsChangelog(t *testing.T) {
	for file, want := range map[string]bool{
		"CHANGELOG.md": true, "pkg/a/ChangeLog": true, "CHANGES.rst": true, "docs/release-notes.md": true,
		"CHANGELOG.zh-CN.md": true, "changelog.go": false, "history.json": false, "changelog/README.md": false,
	} {
		if IsChangelog(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}

// No line that either side added is lost, and no marker stays in what is settled.
func FuzzRewrite(f *testing.F) {
	f.Add("# a\n- b\n\n", "", "# a\n## c\n- d\n")
	f.Add("- z\n- a\n", "- z\n", "\n")
	f.Fuzz(func(t *testing.T, ours, base, theirs string) {
		ours, base, theirs = ours+"\n", strings.TrimPrefix(base+"\n", "\n"), theirs+"\n"
		got, _, left := Rewrite(marked(ours, base, theirs), "A", "B", true)
		if Markers(ours+base+theirs) > 0 {
			return
		}
		if (left == 0) != (Markers(got) == 0) {
			t.Errorf("%d left in %q", left, got)
		}
		for line := range strings.Lines(ours + theirs) {
			if strings.TrimSpace(line) != "" && !strings.Contains(base, line) && !strings.Contains(got, line) {
				t.Errorf("%q is lost from %q", line, got)
			}
		}
	})
}
