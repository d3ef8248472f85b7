package git

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

// largeCheckout has files of 1 KiB, 25 to a folder, and an index that git trusts.
func largeCheckout(b *testing.B, files int) *fixture {
	f := newFixture(b, "")
	var script strings.Builder
	script.WriteString("commit refs/heads/main\ncommitter u <u> 1 +0000\ndata 0\n")
	for i := range files {
		fmt.Fprintf(&script, "M 644 inline p%d/q%d/f%d.go\ndata 1024\n%s", i/500, i/25, i,
			strings.Repeat(fmt.Sprintf("%63d\n", i), 16))
	}
	ok(b, f.userGit().run(b.Context(), script.String(), "fast-import"))
	f.sh("git reset -q --hard; find p* -type f -exec touch -t 202001010000 {} +; git update-index -q --refresh")
	return f
}

// measure also reports CPU time, git's included.
func measure(b *testing.B, name string, step func(i int)) {
	cpu := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			ok(b, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	b.Run(name, func(b *testing.B) {
		start := cpu()
		for i := 0; b.Loop(); i++ {
			step(i)
		}
		b.ReportMetric((cpu()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

func BenchmarkCheckout(b *testing.B) {
	for _, files := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			f := largeCheckout(b, files)
			measure(b, "first snapshot", func(int) { f.reopen().snapshot() })
			base := f.snapshot()
			measure(b, "next snapshot", func(int) { f.snapshot() })
			measure(b, "new worktree", func(int) { f.get(base) })
		})
	}
}

func BenchmarkBranch(b *testing.B) {
	f := newFixture(b, "touch a"+commitAll+"touch uncommitted")
	head, base := f.head(), f.snapshot()
	for _, commits := range []int{1_000, 10_000} {
		steps := make([]Entry, commits)
		for i := range steps {
			empty := entry{"100644", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"}
			steps[i] = Entry{stamp: fixedStamp("Task"), changes: []change{{path: fmt.Sprintf("%d/%d", i/100, i), to: empty}}}
		}
		tip := f.must(importChain(b.Context(), f.pin, base, steps))
		measure(b, fmt.Sprint(commits), func(i int) {
			ok(b, f.branch(fmt.Sprint("dsr/", commits, "-", i), head, base, tip))
		})
	}
}
