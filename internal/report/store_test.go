package report

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"dsr/internal/journal"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

func load(t *testing.T, run journal.Run) *Result {
	t.Helper()
	result, err := Load(run)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestLoadTellsLiveFromKilled(t *testing.T) {
	dir := t.TempDir()
	story := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy)
	run := story.Save(t, dir)
	w, err := run.Open(func(orchestrator.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	want(t, "held", load(t, run).Status, Running)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	want(t, "let go", load(t, run).Status, orchestrator.Cancelled)
	story.Pass("a").Finish(orchestrator.Passed, 0).Save(t, dir)
	want(t, "resumed past its cache", load(t, run).Status, orchestrator.Passed)
}

func TestCacheIsUsedOnlyWhenSound(t *testing.T) {
	run := reporttest.Passing("r", 1).Save(t, t.TempDir())
	load(t, run)
	path := filepath.Join(run.Dir, resultCache)
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	marked := bytes.Replace(sound, []byte(`"done"`), []byte(`"cached"`), 1)
	for name, c := range map[string]struct {
		data   []byte
		answer string
	}{
		"sound":         {marked, "cached"},
		"torn":          {marked[:len(marked)-9], "done"},
		"other version": {bytes.Replace(marked, []byte(`"stamp":{"version":`), []byte(`"stamp":{"version":9`), 1), "done"},
	} {
		if err := os.WriteFile(path, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		want(t, name, load(t, run).Tasks[0].Answer, c.answer)
	}
}

func TestSummariesOutliveADamagedRun(t *testing.T) {
	store := journal.Store{Dir: t.TempDir()}
	reporttest.Passing("1", 3).Save(t, store.Dir)
	if err := os.WriteFile(reporttest.Passing("2", 1).Save(t, store.Dir).Path(), []byte("junk\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	elsewhere := reporttest.Passing("3", 1)
	elsewhere.Events[0].Run.Dir = "/elsewhere"
	elsewhere.Save(t, store.Dir)
	if _, err := store.Create("4"); err != nil {
		t.Fatal(err)
	}
	warnings := 0
	fresh, _ := Summaries(store, "/project", func(error) { warnings++ })
	cached, _ := Summaries(store, "", func(error) {})
	want(t, "runs", []int{len(fresh), len(cached), warnings}, []int{1, 2, 1})
	want(t, "from the cache", cached[1], fresh[0])
}

func BenchmarkSummaries(b *testing.B) {
	store := journal.Store{Dir: b.TempDir()}
	for i := range 1000 {
		story := reporttest.Passing(fmt.Sprint(i), 30)
		Remember(story.Save(b, store.Dir), resultOf(story))
	}
	for b.Loop() {
		if runs, err := Summaries(store, "", func(err error) { b.Error(err) }); err != nil || len(runs) != 1000 {
			b.Fatal(len(runs), err)
		}
	}
}
