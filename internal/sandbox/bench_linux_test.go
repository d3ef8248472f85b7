package sandbox

import (
	"syscall"
	"testing"
	"time"
)

// reportCPU adds the time that the benchmark and its children spend on a core.
func reportCPU(b *testing.B) func() {
	used := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must(b, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	before := used()
	return func() { b.ReportMetric(float64((used()-before).Microseconds())/float64(b.N), "cpu-µs/op") }
}

func BenchmarkNew(b *testing.B) {
	defer reportCPU(b)()
	for b.Loop() {
		s, err := newForTest(Options{})
		must(b, err)
		must(b, s.Close())
	}
}

func BenchmarkIdleCell(b *testing.B) {
	w := newWorld(b)
	w.start(Options{})
	for b.Loop() {
		must(b, w.open(Area{Dir: w.root}).Close())
	}
}

func BenchmarkCellWithOneCommand(b *testing.B) {
	w := newWorld(b)
	w.put(w.root+"/README.md", "hello")
	w.start(Options{})
	defer reportCPU(b)()
	for b.Loop() {
		cell := w.open(Area{Dir: w.root})
		w.passes(cell, "cat README.md")
		must(b, cell.Close())
	}
}

func BenchmarkCommand(b *testing.B) {
	for name, opts := range map[string]Options{"on": {}, "off": {Off: true}} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			w.put(w.root+"/README.md", "hello")
			cell := w.start(opts)
			defer reportCPU(b)()
			for b.Loop() {
				w.passes(cell, "cat README.md")
			}
		})
	}
}
