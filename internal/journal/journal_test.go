package journal

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/orchestrator"
)

func write(t testing.TB, content string) Run {
	run, err := Store{t.TempDir()}.Create(NewID())
	if err == nil {
		err = os.WriteFile(run.Path(), []byte(content), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const notice = `{"v":1,"seq":1,"kind":"notice","text":"one"}` + "\n"

func TestATornLastLineIsDroppedAndOneWriterHoldsTheLock(t *testing.T) {
	run := write(t, notice+`{"v":1,"se`)
	w, err := run.Open(func(orchestrator.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		if _, err := run.Open(nil); err == nil || !run.Live() {
			t.Error("a second writer got in, or the run is not live")
		}
	})
	w.Notify("", "two")
	if err := w.Err(); err != nil || w.Close() != nil || run.Live() {
		t.Fatalf("append: %v; live: %v", err, run.Live())
	}
	var texts string
	if _, err := run.Read(0, func(e orchestrator.Event) { texts += e.Text }); err != nil || texts != "onetwo" {
		t.Errorf("read %q, %v", texts, err)
	}
}

func TestALockThatOutlivesAKilledWriterIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := write(t, notice)
		inherited, err := fsutil.Lock(run.Path())
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Second, func() { _ = inherited.Close() })
		w, err := run.Open(nil)
		if err != nil || w.Close() != nil {
			t.Fatal(err)
		}
	})
}

func TestBadJournalsAreRefusedAndLeftAsTheyAre(t *testing.T) {
	for content, want := range map[string]string{
		`{"v":2,"seq":"x"}` + "\n":                 "upgrade dsr",
		"\x00\x00\n" + notice:                      "damaged at byte 0",
		notice + `{"v":1,"kind":"outcome"}` + "\n": "damaged at byte 45",
	} {
		run := write(t, content)
		_, err := run.Open(func(orchestrator.Event) {})
		if left, _ := os.ReadFile(
			run.Path(),
		); err == nil || !strings.Contains(fault.Text(err), want) ||
			string(left) != content {
			t.Errorf("%q: %v", content, err)
		}
	}
}
