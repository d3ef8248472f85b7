package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"dsr/orchestrator"
)

var benchTasks = flag.Int("tasks", 10_000, "the number of tasks in BenchmarkLargeRun")

func benchServer(b *testing.B) *server {
	s := newServer(b)
	b.Cleanup(s.stop)
	return s
}

// BenchmarkFourWorkers compares four workers with one, each doing one task at a
// time, on checks that wait. Each task has a check of its own, which merges run again.
//
//	go test ./cmd/dsr-temporal -run '^$' -bench FourWorkers
func BenchmarkFourWorkers(b *testing.B) {
	s := benchServer(b)
	seconds := func(workers int) float64 {
		r := newCluster(b, s, manyScript, many(48, "verify: sleep 2"))
		for i := range workers {
			defer r.worker(fmt.Sprint("worker", i), "-j", "1").kill()
		}
		began := time.Now()
		run := r.submit()
		<-run.done
		run.exits(0)
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		one, four := seconds(1), seconds(4)
		b.ReportMetric(one, "s-one")
		b.ReportMetric(four, "s-four")
		b.ReportMetric(one/four, "speedup")
	}
}

// BenchmarkLargeRun has two workers do tasks with long ids that each write a file,
// pass a check of their own and merge. The model answers at once, so all of the cost
// is dsr's, git's and Temporal's. It prints its progress.
//
//	go test ./cmd/dsr-temporal -run '^$' -bench LargeRun -timeout 3h -tasks 10000
func BenchmarkLargeRun(b *testing.B) {
	for b.Loop() {
		s, n := benchServer(b), float64(*benchTasks)
		r := newCluster(b, s, manyScript, many(*benchTasks, "verify: 'true', id: "+strings.Repeat("long", 22)))
		workers := []*process{r.worker("one", "-j", "4"), r.worker("two", "-j", "4")}
		began, refs := time.Now(), 0
		run := r.submit("--quiet")
		var p progress
		for tick, over := time.Tick(15*time.Second), false; !over; {
			select {
			case <-tick:
				refs = max(refs, len(strings.Split(r.sh("", "git -C remote.git for-each-ref"), "\n")))
			case <-run.done:
				over = true
			}
			p.read(r)
			fmt.Printf("%6.0fs: %d rounds ended, %d tasks merged, %d checks of merged trees\n", time.Since(began).Seconds(),
				len(p.ends), p.merged, p.checks)
		}
		b.ReportMetric(time.Since(began).Seconds()*1000/n, "ms/task")
		b.ReportMetric(float64(p.checks)/n, "merged-checks/task")
		result := run.exits(0).result()
		if commits := r.sh("submitter", "git rev-list --count HEAD.."+result.Branch); commits != fmt.Sprint(*benchTasks) {
			b.Fatalf("%s commits", commits)
		}
		b.ReportMetric(float64(refs), "refs-max")
		reportPace(b, p.ends)
		reportHistory(b, s, result.Run, n)

		cpu := func(p *os.ProcessState) float64 { return (p.UserTime() + p.SystemTime()).Seconds() * 1000 / n }
		var working float64
		for _, worker := range workers {
			working += cpu(worker.signal(syscall.SIGTERM).exits(0).cmd.ProcessState)
		}
		s.stop()
		b.ReportMetric(working, "worker-cpu-ms/task")
		b.ReportMetric(cpu(run.cmd.ProcessState), "submitter-cpu-ms/task")
		b.ReportMetric(cpu(s.cmd.ProcessState), "server-cpu-ms/task")
	}
}

// progress is what the submitter's journal has shown so far.
type progress struct {
	offset         int64
	ends           []time.Time // of rounds
	merge          orchestrator.Event
	merged, checks int
}

func (p *progress) read(r *cluster) {
	run, found := r.latestRun("submitter")
	if !found {
		return
	}
	p.offset, _ = run.Read(p.offset, func(e orchestrator.Event) { // it may not exist yet
		switch e.Kind {
		case orchestrator.KindOutcome:
			p.ends = append(p.ends, e.Time)
		case orchestrator.KindCommand:
			p.checks++
		case orchestrator.KindWorkspace:
			p.checks-- // its round's own check follows
		case orchestrator.KindDone:
			p.merged++
		case orchestrator.KindMerge:
			p.merge = e
		case orchestrator.KindMerged:
			fmt.Printf("         merged %d tasks under %d checks in %.0fs\n", len(p.merge.Merge.Changes),
				len(p.merge.Merge.Checks), e.Time.Sub(p.merge.Time).Seconds())
		}
	})
}

// reportPace shows whether a round costs more at the end of a run than at its start.
func reportPace(b *testing.B, ends []time.Time) {
	tenth := max(len(ends)/10, 2)
	pace := func(ends []time.Time) float64 { return ends[tenth-1].Sub(ends[0]).Seconds() * 1000 / float64(tenth-1) }
	b.ReportMetric(pace(ends), "first-tenth-ms/round")
	b.ReportMetric(pace(ends[len(ends)-tenth:]), "last-tenth-ms/round")
}

func reportHistory(b *testing.B, s *server, run string, tasks float64) {
	var events, mostEvents, mostBytes, largest int
	for _, h := range s.histories(b, run) {
		events, mostEvents, mostBytes = events+len(h.Events), max(mostEvents, len(h.Events)), max(mostBytes, h.Size())
		for _, event := range h.Events {
			largest = max(largest, event.Size())
		}
	}
	b.ReportMetric(float64(events)/tasks, "events/task")
	b.ReportMetric(float64(mostEvents), "history-events-max")
	b.ReportMetric(float64(mostBytes)/1e3, "history-kB-max")
	b.ReportMetric(float64(largest)/1e3, "event-kB-max")
}
