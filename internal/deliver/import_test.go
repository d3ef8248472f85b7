package deliver

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/testenv"
	"dsr/orchestrator"
)

// exportV1 is a run in format 1, which every later release must import. Never edit it. Its
// task a passed, b was dropped and bad failed, beside an untracked notes.txt.
const exportV1 = "testdata/v1.dsr"

// A clone has the commit that exportV1 starts from, and a store.
type clone struct {
	*testenv.Lab
	store journal.Store
	parts map[string]string // of exportV1, by name
}

func newClone(t testing.TB) clone {
	c := clone{Lab: testenv.NewLab(t), parts: map[string]string{}}
	c.store = journal.Store{Dir: filepath.Join(c.Dir, "state")}
	c.Run("sh", "-c", `git fast-import --quiet <"$0" && git checkout -qf main`, fsutil.Abs("testdata/v1-base.fast-import"))
	archive, err := zip.OpenReader(exportV1)
	must(t, err)
	defer archive.Close()
	for _, f := range archive.File {
		content, err := fs.ReadFile(archive, f.Name)
		must(t, err)
		c.parts[f.Name] = string(content)
	}
	return c
}

// importWith imports exportV1 with another manifest and journal.
func (c clone) importWith(t testing.TB, manifest, events string) (Imported, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	parts := map[string]string{
		manifestEntry: manifest, journalEntry: events, "objects.pack": c.parts["objects.pack"],
		"../../escaped": "x", "git/settings.json": `{"version": 1, "config": {"filter.x.clean": "false"}}`,
	}
	for name, content := range parts {
		w, err := archive.Create(name)
		must(t, err)
		fmt.Fprint(w, content)
	}
	must(t, archive.Close())
	path := filepath.Join(t.TempDir(), "run.dsr")
	must(t, os.WriteFile(path, file.Bytes(), 0o600))
	return Import(t.Context(), path, c.store, c.Repo)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormat1Imports(t *testing.T) {
	c := newClone(t)
	imported, err := Import(t.Context(), exportV1, c.store, c.Repo)
	must(t, err)
	w, err := Open(imported.Run)
	must(t, err)
	defer w.Close()
	files, err := w.Apply(t.Context())
	must(t, err)
	if !slices.Equal(files, []string{"numbers.txt"}) || !slices.Equal(w.Rejected(t.Context()), []string{"b"}) {
		t.Errorf("it applies %q, and has dropped %q", files, w.Rejected(t.Context()))
	}
	for task, want := range map[string]string{"a": "+two", "b": "+b", "bad": "+unfinished"} {
		var patch strings.Builder
		must(t, w.TaskDiff(t.Context(), &patch, task, nil))
		if !strings.Contains(patch.String(), want+"\n") || strings.Contains(patch.String(), "notes.txt") {
			t.Errorf("the patch of %s is\n%s", task, &patch)
		}
	}
}

func TestImportRefusesWhatNoExportHolds(t *testing.T) {
	c := newClone(t)
	c.Run("ln", "-s", c.Home, "link")
	for _, bad := range []struct{ part, old, new, want string }{
		{manifestEntry, `"version":1`, `"version":2`, "upgrade dsr"},
		{manifestEntry, `"run":"`, `"run":"../../`, "not a run's id"},
		{manifestEntry, `"version":1`, `"version":1,"dir":"../home"`, "outside the repository"},
		{manifestEntry, `"version":1`, `"version":1,"dir":"link"`, "which this checkout lacks"},
		{manifestEntry, `"tip":`, `"../../heads/main":`, "not one of a run's refs"},
		{manifestEntry, `"branch":"`, `"branch":"--force`, "not a commit's hash"},
		{journalEntry, `"work":"`, `"work":"--output=`, "not a commit's hash"},
		{journalEntry, `"files":["`, `"files":["../`, "outside the repository"},
		{journalEntry, `"costUSD":`, `"costUSD":-`, "negative"},
		{journalEntry, `"id":"b"`, `"id":"a"`, "duplicate id"},
		{journalEntry, `"id":"b"`, `"id":"b","trial":{"base":"main"}`, "does not travel"},
		{journalEntry, `"changes":[`, `"changes":[` + strings.Repeat(`{"task":"a"},`, 9), "can't follow"},
		{journalEntry, `"kind":"started"`, `"kind":"notice"`, "starts once"},
		{journalEntry, `{"v":1`, `{"v":2`, "upgrade dsr"},
	} {
		parts := map[string]string{manifestEntry: c.parts[manifestEntry], journalEntry: c.parts[journalEntry]}
		parts[bad.part] = strings.Replace(parts[bad.part], bad.old, bad.new, 1)
		_, err := c.importWith(t, parts[manifestEntry], parts[journalEntry])
		if !strings.Contains(fault.Text(err), bad.want) {
			t.Errorf("with %s: got %v, want %q", bad.new, err, bad.want)
		}
		runs, _ := c.store.Runs()
		if refs := c.Run("git", "for-each-ref", "--format=%(refname)"); len(runs) > 0 || refs != "refs/heads/main\n" {
			t.Fatalf("with %s, it left the runs %v and the refs\n%s", bad.new, runs, refs)
		}
	}
}

const loosened = `"run":{"apply":true,"imported":false,"flags":["--sandbox=off","--allow-network=true",` +
	`"--trust=true","--allow-write=/","--env=KEY","--config=x","--read-only=true","--model","--sandbox"],`

func TestAnImportedRunKeepsNothingThatLoosens(t *testing.T) {
	c := newClone(t)
	events := strings.ReplaceAll(c.parts[journalEntry], `"run":{`, loosened)
	events = strings.ReplaceAll(events, `"dir":"."`, fmt.Sprintf(`"dir":%q`, c.Home))
	imported, err := c.importWith(t, c.parts[manifestEntry], events)
	must(t, err)
	c.checkConfined(t, imported.Run)
	info, err := imported.Run.Info()
	must(t, err)
	if !slices.Equal(info.Flags, []string{"--read-only=true"}) {
		t.Errorf("it keeps the flags %q", info.Flags)
	}
}

// checkConfined fails unless a run that was just imported has nothing outside its own folder and refs.
func (c clone) checkConfined(t *testing.T, run journal.Run) {
	files, _ := os.ReadDir(run.Dir)
	if filepath.Dir(run.Dir) != filepath.Join(c.store.Dir, "runs") || len(files) != 1 {
		t.Errorf("the run is at %s, and holds %v", run.Dir, files)
	}
	_, err := run.Read(0, func(e orchestrator.Event) {
		if info := e.Run; info != nil && (!info.Imported || info.Apply || !fsutil.Within(info.Dir, c.Repo)) {
			t.Errorf("event %d has %+v", e.Seq, info)
		}
		if filepath.IsAbs(e.Dir) && !fsutil.Within(e.Dir, run.Dir) && !fsutil.Within(e.Dir, c.Repo) {
			t.Errorf("event %d names %s", e.Seq, e.Dir)
		}
	})
	must(t, err)
	refs, err := c.Command("git", "for-each-ref", "--format=%(refname)").Output()
	must(t, err)
	for _, ref := range strings.Fields(string(refs)) {
		if ref != "refs/heads/main" && !strings.HasPrefix(ref, "refs/dsr/") && !strings.HasPrefix(ref, "refs/heads/dsr/") {
			t.Errorf("it made %s", ref)
		}
	}
}

// A file with any damage is refused, or gives a run that stays in its place and can be read.
func FuzzImport(f *testing.F) {
	c := newClone(f)
	f.Add(false, "", "")
	f.Add(true, `"run":"2`, `"run":"3`)
	f.Add(false, `"run":{`, loosened)
	f.Add(false, `"kind":"merge"`, `"kind":"notice"`)
	f.Add(false, `"workspace":"worktree"`, `"workspace":"shared"`)
	f.Add(false, `"kind":"base"`, `"kind":"rebuilt","rebuild":{"pending":[{"task":"x"}]}`)
	f.Fuzz(func(t *testing.T, inManifest bool, old, replacement string) {
		c := c
		c.store = journal.Store{Dir: t.TempDir()}
		manifest, events := c.parts[manifestEntry], c.parts[journalEntry]
		if inManifest {
			manifest = strings.Replace(manifest, old, replacement, 1)
		} else {
			events = strings.Replace(events, old, replacement, 1)
		}
		imported, err := c.importWith(t, manifest, events)
		if err != nil && old == replacement {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		c.checkConfined(t, imported.Run)
		w, err := Read(imported.Run)
		must(t, err)
		defer w.Close()
		_, _ = w.Stack(t.Context()) // it may name commits that the file lacks
	})
}
