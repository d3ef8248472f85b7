package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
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
		r := newRig(b, s, manyScript, many(48, "verify: sleep 2"))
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
// pass a check and merge. The model answers at once, so all of the cost is dsr's,
// git's and Temporal's.
//
//	go test ./cmd/dsr-temporal -run '^$' -bench LargeRun -timeout 2h
func BenchmarkLargeRun(b *testing.B) {
	for b.Loop() {
		s, n := benchServer(b), float64(*benchTasks)
		r := newRig(b, s, manyScript, many(*benchTasks, "verify: 'true', id: "+strings.Repeat("long", 22)))
		workers := []*process{r.worker("one", "-j", "4"), r.worker("two", "-j", "4")}
		began, refs := time.Now(), 0
		run := r.submit("--quiet")
		for tick, over := time.Tick(5*time.Second), false; !over; {
			select {
			case <-tick:
				refs = max(refs, len(strings.Split(r.sh("", "git -C remote.git for-each-ref"), "\n")))
			case <-run.done:
				over = true
			}
		}
		b.ReportMetric(time.Since(began).Seconds()*1000/n, "ms/task")
		result := run.exits(0).result()
		if commits := r.sh("submitter", "git rev-list --count HEAD.."+result.Branch); commits != fmt.Sprint(*benchTasks) {
			b.Fatalf("%s commits", commits)
		}
		b.ReportMetric(float64(refs), "refs-max")
		reportPace(b, r.events("submitter"))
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

// reportPace shows whether a task costs more at the end of a run than at its start.
func reportPace(b *testing.B, events []orchestrator.Event) {
	ends := slices.DeleteFunc(events, func(e orchestrator.Event) bool { return e.Kind != orchestrator.KindOutcome })
	tenth := len(ends) / 10
	pace := func(ends []orchestrator.Event) float64 {
		return ends[tenth-1].Time.Sub(ends[0].Time).Seconds() * 1000 / float64(tenth-1)
	}
	b.ReportMetric(pace(ends), "first-tenth-ms/task")
	b.ReportMetric(pace(ends[len(ends)-tenth:]), "last-tenth-ms/task")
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
