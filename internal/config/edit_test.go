package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dsr/tiers"
)

func (w world) text(path string) string {
	w.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

func TestKeysMayHoldDotsAndGlobs(t *testing.T) {
	for key, want := range map[string][]string{
		"tiers.hard":                   {"tiers", "hard"},
		"models.lab/q3.5.price.input":  {"models", "lab/q3.5", "price", "input"},
		"models.lab/q3.5":              {"models", "lab/q3.5"},
		"tools.mcp__a.b*.policy":       {"tools", "mcp__a.b*", "policy"},
		`tools."a.policy".policy`:      {"tools", "a.policy", "policy"},
		"mcpServers.a.env.spring.port": {"mcpServers", "a", "env", "spring.port"},
	} {
		got, _, err := splitKey(key)
		again, _, _ := splitKey(JoinKey(got))
		if err != nil || !slices.Equal(got, want) || !slices.Equal(again, want) {
			t.Errorf("%s: got %q, then %q, %v", key, got, again, err)
		}
	}
	for key, want := range map[string]string{"providers.a.baseUrl": `"baseURL"?`, "tier": `"tiers"?`,
		"model.x": "no key", "a..b": "not a key"} {
		_, _, err := splitKey(key)
		wantError(t, err, want)
	}
}

func TestEditSavesAllOrNothing(t *testing.T) {
	w := newWorld(t)
	const before = "# mine\n\nhardThreshold: 3 # why\n"
	w.write(w.user, before)
	wantError(
		t,
		Edit(Options{}, w.user, Change{[]string{"model"}, "m"}, Change{[]string{"easyThreshold"}, 4}),
		"nothing was saved",
		"must be below",
	)
	if got := w.text(w.user); got != before {
		t.Error(got)
	}
	w.must(Edit(
		Options{},
		w.user,
		Change{[]string{"easyThreshold"}, 4},
		Change{[]string{"hardThreshold"}, 5},
		Change{
			[]string{"tiers", "hard"},
			Tier{Route{Effort: tiers.Off}, []Route{{Model: "m"}}},
		},
		Change{[]string{"limits", "timeout"}, time.Minute},
	))
	w.must(set(w.user, "scoring.hard", "a, b c"))
	w.must(set(w.user, "limits.timeout", Inherit))
	want := "# mine\n\nhardThreshold: 5 # why\neasyThreshold: 4\ntiers:\n  hard: {reasoningEffort: \"off\", " +
		"fallback: [{model: m}]}\nscoring:\n  hard: [a, b c]\n"
	if got := w.text(w.user); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEditKeepsALinkAndItsMode(t *testing.T) {
	w := newWorld(t)
	target := filepath.Join(t.TempDir(), "dotfile")
	w.write(target, "")
	w.must(os.Chmod(target, 0o640))
	w.must(os.Symlink(target, w.project))
	w.must(set(w.project, "model", "1.0"))
	info, err := os.Stat(target)
	if w.must(err); info.Mode() != 0o640 || w.text(target) != "model: \"1.0\"\n" {
		t.Errorf("%v: %s", info.Mode(), w.text(target))
	}
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	w := newWorld(t)
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			if err := set(w.user, fmt.Sprintf("tools.t%d.policy", i), "always"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got := w.load(Options{}).Tools; len(got) != 12 {
		t.Error(got)
	}
}

func threshold(w *Watcher) (float64, error) {
	l, err := w.Current()
	return l.HardThreshold, err
}

func TestWatcherKeepsTheLastGoodSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		first := w.load(Options{})
		watcher := Watch(first)
		if l, err := watcher.Current(); l != first || err != nil {
			t.Fatal("nothing changed, yet", err)
		}
		for _, step := range []struct {
			what   string
			do     func()
			want   float64
			broken bool
		}{
			{"a new file", func() { w.write(w.user, "hardThreshold: 4") }, 4, false},
			{"an edit of the same size", func() { w.write(w.user, "hardThreshold: 5") }, 5, false},
			{"a broken edit", func() { w.write(w.user, "hardThreshold: [") }, 5, true},
			{"the same again", func() {}, 5, false},
			{"a mended one", func() { w.write(w.user, "hardThreshold: 6") }, 6, false},
			{"a truncation in mid-save", func() { w.write(w.user, "") }, 6, false},
			{"the save's end", func() { w.write(w.user, "hardThreshold: 7") }, 7, false},
			{"a removal in mid-save", func() { w.must(os.Remove(w.user)) }, 7, false},
			{"a removal for good", func() { time.Sleep(settle) }, 3, false},
			{"an untrusted edit", func() { w.write(w.project, "hardThreshold: 8\nlogFile: x") }, 3, true},
		} {
			step.do()
			if got, err := threshold(watcher); got != step.want || (err != nil) != step.broken {
				t.Errorf("after %s: got %v, %v; want %v", step.what, got, err, step.want)
			}
		}
	})
}

func TestNothingAnAgentCanWriteChangesARunningBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		open := t.TempDir()
		extra := filepath.Join(open, "extra.yaml")
		w.write(extra, "")
		watcher := Watch(w.load(Options{File: extra, Trust: true, Flags: Flags{AllowWrite: []string{open}}}), w.dir)
		w.write(w.project, "hardThreshold: 8")
		w.write(extra, "hardThreshold: 9")
		w.write(w.user, "hardThreshold: 4")
		if got, err := threshold(watcher); got != 4 || err != nil {
			t.Error(got, err)
		}
	})
}

func BenchmarkWatcher(b *testing.B) {
	w := newWorld(b)
	w.write(w.user, "hardThreshold: 4")
	w.write(w.project, "easyThreshold: 0")
	watcher := Watch(w.load(Options{}))
	for b.Loop() {
		_, _ = watcher.Current()
	}
}

func set(file, key, value string) error {
	change, err := ParseChange(key, value)
	if err != nil {
		return err
	}
	return Edit(Options{}, file, change)
}
