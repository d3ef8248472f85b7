package journal

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"dsr/orchestrator"
)

func FuzzRead(f *testing.F) {
	f.Add(notice+notice+`{"v":1,"se`, uint(50))
	f.Add(notice+`{"kind":"outcome"}`+"\n"+notice, uint(45))
	f.Add(`{"kind":"started","run":{},"plan":{}}`+"\r\n"+`{"v":2}`+"\nnull\n", uint(3))
	run := write(f, "")
	f.Fuzz(func(t *testing.T, content string, cut uint) {
		read := func(content string, from int64, events *[]orchestrator.Event) (int64, error) {
			if err := os.WriteFile(run.Path(), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			return run.Read(from, func(e orchestrator.Event) { *events = append(*events, e) })
		}
		var atOnce, followed []orchestrator.Event
		end, err := read(content, 0, &atOnce)
		// It stops at the start of a line, and passes over a whole one only with an error.
		if done := content[:end]; strings.Count(done, "\n") != len(atOnce) || strings.LastIndex(done, "\n")+1 != len(done) ||
			strings.Contains(content[end:], "\n") != (err != nil) {
			t.Fatalf("%d events up to byte %d, then %v", len(atOnce), end, err)
		}
		// Whoever follows a journal as it is written sees the same.
		middle, _ := read(content[:cut%uint(len(content)+1)], 0, &followed)
		if last, _ := read(content, middle, &followed); last != end || !reflect.DeepEqual(followed, atOnce) {
			t.Errorf("in two parts: %+v up to byte %d, want %+v up to %d", followed, last, atOnce, end)
		}
	})
}
