package deliver

import (
	"maps"
	"os"
	"testing"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

func FuzzPast(f *testing.F) {
	seed, err := os.ReadFile("../journal/testdata/seed.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(append(seed, `{"kind":"merged","merged":{"tip":"5","failure":{}}}`+"\n"...))
	run := journal.Run{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(run.Path(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		p, lock, err := open(run)
		if err != nil {
			t.Skip(err)
		}
		defer lock.Close()
		sessions, good := 1, map[string]bool{"": true}
		latest, stranded := map[string]string{}, map[string]bool{}
		_, err = run.Read(0, func(e orchestrator.Event) {
			switch {
			case e.Kind == orchestrator.KindResumed:
				sessions++
			case e.Kind == orchestrator.KindMerged && e.Merged.Failure == nil:
				good[e.Merged.Tip] = true
			case e.Kind == orchestrator.KindDone && e.Status == orchestrator.Passed:
				delete(stranded, e.Task)
			case e.Kind == orchestrator.KindOutcome && e.Outcome.Work != "":
				stranded[e.Task] = true
				for _, file := range e.Outcome.Files {
					latest[file] = e.Outcome.Work
				}
			}
		})
		if err != nil || len(p.tips) != sessions || !good[p.tip()] {
			t.Errorf("%d sessions have the tips %q, of which %v merged; %v", sessions, p.tips, good, err)
		}
		if !maps.EqualFunc(p.files, latest, func(got touch, want string) bool { return got.to == want }) {
			t.Errorf("the files are %v, want them to end at %v", p.files, latest)
		}
		for task := range stranded {
			if !p.unmerged[task] {
				t.Errorf("the work of %q, which never passed, counts as merged", task)
			}
		}
	})
}
