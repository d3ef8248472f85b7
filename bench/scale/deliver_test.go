package scale

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkMorningAfter shows how the commands that follow a batch grow with its tasks.
// Each task adds a file. They share one check, or have one each.
func BenchmarkMorningAfter(b *testing.B) {
	for _, checks := range []string{"shared", "own"} {
		for _, n := range []int{100, 1000} {
			b.Run(fmt.Sprint(checks, n), func(b *testing.B) { morningAfter(b, n, checks == "own") })
		}
	}
}

func morningAfter(b *testing.B, tasks int, ownChecks bool) {
	r := newRig(b, 0)
	file := r.tasks(tasks, func(i int) string {
		if !ownChecks {
			i = 0
		}
		return fmt.Sprintf("prompt: add a file, verify: test -f README.md -a %d", i)
	})
	r.Run(r.dsr, "batch", file, "-q")
	export := filepath.Join(r.Dir, "run.dsr")
	r.timeEach(b, "diff", func(int) []string { return []string{"diff"} })
	r.timeEach(b, "export", func(int) []string { return []string{"export", "-o", export} })
	r.timeEach(b, "drop", func(i int) []string { return []string{"drop", "-q", "--task", fmt.Sprint("t", i)} })
	r.timeEach(b, "rebase", func(i int) []string {
		r.Write("repo/README.md", fmt.Sprintln("moved", i))
		r.Commit()
		return []string{"rebase", "-q"}
	})
	r.timeEach(b, "import", func(i int) []string {
		clone := filepath.Join(r.Dir, fmt.Sprint("clone", i))
		r.Run("git", "clone", "-q", "--no-local", "--single-branch", ".", clone)
		return []string{"-C", clone, "import", export, "--state-dir", clone + ".state"}
	})
}

// timeEach is [rig.time] for a dsr command that can't be repeated as it is. next readies
// each turn, off the clock, and returns its arguments.
func (r rig) timeEach(b *testing.B, name string, next func(turn int) []string) {
	turn := 0
	b.Run(name, func(b *testing.B) {
		var wall, cpu time.Duration
		for b.Loop() {
			cmd := r.Command(r.dsr, next(turn)...)
			turn++
			began := time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, out)
			}
			wall += time.Since(began)
			cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(wall.Seconds()*1e3/float64(b.N), "wall-ms")
		b.ReportMetric(cpu.Seconds()*1e3/float64(b.N), "cpu-ms")
	})
}
