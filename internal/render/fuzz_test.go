package render_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"testing"

	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/orchestrator"
)

func FuzzFold(f *testing.F) {
	seed, err := os.ReadFile("../journal/testdata/seed.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed, uint8(9))
	f.Add(seed[:len(seed)/2], uint8(3))
	run := journal.Run{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte, midway uint8) {
		if err := os.WriteFile(run.Path(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		fold, seen, tokens := report.New(), 0, 0
		var early *report.Result
		var then []byte
		_, _ = run.Read(0, func(e orchestrator.Event) { // What comes before any damage is folded.
			if fold.Apply(e); e.Usage != nil {
				tokens += e.Usage.InputTokens
			}
			if seen++; seen == int(midway) {
				early = fold.Result()
				then, _ = json.Marshal(early)
			}
		})
		if now, _ := json.Marshal(early); early != nil && !bytes.Equal(now, then) {
			t.Errorf("later events changed %s to %s", then, now)
		}
		result := fold.Final()
		if result.Usage.InputTokens != tokens {
			t.Errorf("%d tokens, want %d", result.Usage.InputTokens, tokens)
		}
		for task := range result.All() {
			if task.Open() || task.Verified && task.Status != orchestrator.Passed {
				t.Errorf("%q ends %s, verified %v", task.ID, task.Status, task.Verified)
			}
		}
		var junit bytes.Buffer
		if err := render.WriteJUnit(&junit, result); err != nil || xml.Unmarshal(junit.Bytes(), new(struct{})) != nil {
			t.Errorf("%v: %s", err, &junit)
		}
		if (render.Screen{}).Run(result) == "" || render.Markdown(result) == "" {
			t.Error("there is nothing to show")
		}
	})
}
