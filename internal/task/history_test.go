package task

import (
	"os"
	"reflect"
	"testing"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// A task's past comes of its own events and the run's, whatever other tasks did.
func FuzzHistory(f *testing.F) {
	seed, err := os.ReadFile("../journal/testdata/seed.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(seed[:len(seed)*2/3])
	f.Add([]byte(`{"task":"a","kind":"attempt"}
{"task":"a","kind":"call"}
{"task":"a","kind":"compacted","keep":3,"message":{}}
`))
	run := journal.Run{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(run.Path(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		var all, own History
		billed, refunds := 0.0, false
		_, _ = run.Read(0, func(e orchestrator.Event) { // What comes before any damage is folded.
			all.Apply(e)
			if e.Task == "" || orchestrator.RootOf(e.Task) == "a" {
				own.Apply(e)
			}
			refunds = refunds || e.Reserved < 0
			if orchestrator.RootOf(e.Task) == "a" && e.Usage != nil {
				billed += e.Usage.CostUSD
			}
		})
		got, want := all.Of("a"), own.Of("a")
		if got.Spent < billed && !refunds {
			t.Errorf("remembers $%v of $%v", got.Spent, billed)
		}
		got.Spent = want.Spent // Reservations are added in any order, which rounds differently.
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
