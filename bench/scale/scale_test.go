// Package scale times the dsr binary on large inputs, against a scripted model
// that answers at once. Run it with bench/run.
package scale

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

const script = `
conversations:
  - {match: add a file, turns: [{calls: [{bash: {command: mktemp new-XXXXXXXX}}]}, {text: Done.}]}
  - {match: search, turns: [{calls: [{grep: {pattern: 'needle\d+'}}]}, {text: Done.}]}
  - {match: list, turns: [{calls: [{glob: {pattern: "**/f77.go"}}]}, {text: Done.}]}
  - turns: [{text: Done.}]
`

// rig is a lab with a dsr binary and a model.
type rig struct {
	*testenv.Lab
	dsr string
}

func newRig(b *testing.B, files int) rig {
	r := rig{testenv.NewLab(b), filepath.Join(b.TempDir(), "dsr")}
	build := exec.Command("go", "build", "-o", r.dsr, "dsr/cmd/dsr")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	parsed, err := scripted.Parse([]byte(script))
	if err != nil {
		b.Fatal(err)
	}
	server := httptest.NewServer(scripted.New(parsed))
	b.Cleanup(server.Close)
	if err := scripted.WriteConfig(filepath.Join(r.Home, ".config"), server.URL); err != nil {
		b.Fatal(err)
	}
	r.Env = append(r.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	for i := range files {
		line := fmt.Sprintf("var v%d = %d // a line of no interest\n", i, i)
		r.Write(fmt.Sprintf("repo/p%d/q%d/f%d.go", i/2500, i/100, i%100), strings.Repeat(line, 50))
	}
	r.Commit()
	if files > 0 {
		// Git reads every file that is no older than its index. A real checkout's are older.
		r.Run("sh", "-c", "git ls-files -z | xargs -0 touch -t 202001010000 && git update-index -q --refresh && git gc -q")
	}
	return r
}

// time reports a command's wall time, its CPU time with that of its children, and
// its peak memory. GNU time reads that, since a direct child of this process
// would start from this one's peak.
func (r rig) time(b *testing.B, name string, args ...string) {
	b.Run(name, func(b *testing.B) {
		gnuTime, peakFile := testenv.Need(b, "time"), filepath.Join(r.Dir, "peak")
		var cpu float64
		for b.Loop() {
			cmd := r.Command(gnuTime, append([]string{"-f", "%M", "-o", peakFile}, args...)...)
			if err := cmd.Run(); err != nil {
				b.Fatalf("%s: %v", cmd, err)
			}
			cpu += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
		peak, _ := os.ReadFile(peakFile)
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(kib/1024, "MiB")
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N), "wall-ms")
		b.ReportMetric(cpu*1e3/float64(b.N), "cpu-ms")
	})
}

func (r rig) tasks(n int, line func(i int) string) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, "- {id: t%d, %s}\n", i, line(i))
	}
	return r.Write("tasks.yaml", file.String())
}

func BenchmarkTasks(b *testing.B) {
	for _, shape := range []string{"wide", "chain"} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape, n), func(b *testing.B) {
				r := newRig(b, 0)
				file := r.tasks(n, func(i int) string {
					if shape == "chain" && i > 0 {
						return fmt.Sprintf("prompt: explain part %d, needs: t%d", i, i-1)
					}
					return fmt.Sprint("prompt: explain part ", i)
				})
				r.time(b, "dry-run", r.dsr, "batch", file, "--dry-run")
				r.time(b, "batch", r.dsr, "batch", file, "--workspace", "shared", "-j", "64")
				r.time(b, "resume", r.dsr, "resume")
				r.time(b, "show", r.dsr, "show")
				r.time(b, "report", r.dsr, "report", "--json", "--junit", "../junit.xml", "--html", "../report.html")
			})
		}
	}
}

func BenchmarkWorktrees(b *testing.B) {
	r := newRig(b, 5000)
	for _, c := range []struct{ tasks, concurrency int }{{32, 32}, {32, 8}, {200, 8}} {
		file := r.tasks(c.tasks, func(int) string { return "prompt: add a file, verify: 'true'" })
		r.time(b, fmt.Sprintf("%d-tasks-j%d", c.tasks, c.concurrency), r.dsr, "batch", file, "-j", fmt.Sprint(c.concurrency))
	}
}

func BenchmarkLargeRepository(b *testing.B) {
	r := newRig(b, 50_000)
	r.Write("repo/p0/found.go", "needle1\n")
	r.time(b, "start-up", r.dsr, "run", "hello")
	r.time(b, "ripgrep", testenv.Need(b, "rg"), `needle\d+`, ".")
	r.time(b, "grep", r.dsr, "run", "search")
	r.time(b, "ripgrep-files", testenv.Need(b, "rg"), "--files", "-g", "**/f77.go")
	r.time(b, "glob", r.dsr, "run", "list")
	r.time(b, "snapshots", r.dsr, "run", "add a file")
	file := r.tasks(8, func(int) string { return "prompt: add a file" })
	r.time(b, "8-worktree-tasks-j2", r.dsr, "batch", file, "-j", "2")
}

func BenchmarkHistory(b *testing.B) {
	r := newRig(b, 0)
	file := r.tasks(5, func(i int) string { return fmt.Sprint("prompt: explain part ", i) })
	for range 1000 {
		r.Run(r.dsr, "batch", file, "--workspace", "shared")
	}
	for _, command := range []string{
		"runs", "stats", "show", "clean", "run hello", "score hello", "config show", "tools list", "models",
		"doctor --offline",
	} {
		r.time(b, command, append([]string{r.dsr}, strings.Fields(command)...)...)
	}
}
