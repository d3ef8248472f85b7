package scale

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dsr/internal/testenv"
)

// plainScript does for each task the least that a tool with linked worktrees must.
// $1 is the setup, and $2 how many run at once.
const plainScript = `seq 32 | xargs -P "$2" -I{} sh -ec '
	tree=../plain/{}
	flock .git/config git worktree add -q --detach --no-checkout $tree
	(cd $tree; git reset -q --hard; eval "$0"; mktemp new-XXXXXXXX; git add -A; git write-tree) >/dev/null
	rm -rf $tree' "$1"
git worktree prune`

// BenchmarkTrees runs 32 tasks on 5,000 files with dsr, with a plain script and, if
// DSR_BEFORE names one, with an earlier dsr. They take turns, since the state of the
// disk can double any one run, and each figure is a median.
func BenchmarkTrees(b *testing.B) {
	r := newRig(b, 5000)
	r.Write("repo/.gitignore", "deps/\n")
	r.Write("repo/deps.lock", "1\n")
	r.Commit()
	unpack := "tar -xf " + r.Write("deps.tar", archive(b, 20_000))
	for _, c := range []struct {
		name, setup, verify, jobs string
	}{
		{"setup", unpack, "", "8"},
		{"setup-and-check", unpack, "test -d deps", "8"},
		{"no-setup", "", "", "32"},
		{"no-setup-and-check", "", "true", "32"},
	} {
		batch := func(dsr, inputs string) []string {
			name := fmt.Sprintf("tasks-%s-%d.yaml", c.name, len(inputs))
			task := fmt.Sprintf("- {prompt: add a file, setup: %q, verify: %q%s}\n", c.setup, c.verify, inputs)
			return []string{dsr, "batch", r.Write(name, strings.Repeat(task, 32)), "-j", c.jobs}
		}
		rivals := map[string][]string{
			"dsr":    batch(r.dsr, ", setupInputs: [deps.lock]"),
			"script": {"sh", "-ec", plainScript, "sh", c.setup, c.jobs},
		}
		if before := os.Getenv("DSR_BEFORE"); before != "" {
			rivals["before"] = batch(before, "")
		}
		b.Run(c.name, func(b *testing.B) { r.race(b, rivals) })
		b.Run(c.name+"-without-namespaces", func(b *testing.B) {
			if err := testenv.Deny(syscall.SYS_MOUNT); err != nil {
				b.Fatal(err)
			}
			r.race(b, rivals)
		})
	}
}

// archive returns a tar file of small packages.
func archive(b *testing.B, files int) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := range files {
		content := strings.Repeat(fmt.Sprintf("exports.v%d = %[1]d;\n", i), 50)
		name := fmt.Sprintf("deps/package%d/file%d.js", i/20, i%20)
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}); err != nil {
			b.Fatal(err)
		}
		fmt.Fprint(w, content)
	}
	if err := w.Close(); err != nil {
		b.Fatal(err)
	}
	return out.String()
}

// race runs each command in turn, and reports its median wall and CPU time.
func (r rig) race(b *testing.B, commands map[string][]string) {
	figures := map[string][]float64{}
	for b.Loop() {
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			cmd := r.Command(commands[name][0], commands[name][1:]...)
			began := time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, out)
			}
			cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			figures[name+"-s"] = append(figures[name+"-s"], time.Since(began).Seconds())
			figures[name+"-cpu-s"] = append(figures[name+"-cpu-s"], cpu.Seconds())
		}
	}
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkTreesOnDisk reports the size of the state folder while eight trees with a setup are in use.
func BenchmarkTreesOnDisk(b *testing.B) {
	r := newRig(b, 5000)
	r.Write("repo/.gitignore", "deps/\n")
	r.Commit()
	unpack, marks := "tar -xf "+r.Write("deps.tar", archive(b, 20_000)), filepath.Dir(r.Write("marks/.keep", ""))
	wait := fmt.Sprintf("mktemp -p %s; until test -e %[1]s/go; do sleep 0.1; done", marks)
	task := fmt.Sprintf("- {prompt: add a file, setup: %q, verify: %q, setupInputs: [.gitignore]}\n", unpack, wait)
	for b.Loop() {
		cmd := r.Command(r.dsr, "batch", r.Write("tasks.yaml", strings.Repeat(task, 8)), "-j", "8", "--allow-write", marks)
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		for waiting := []string(nil); len(waiting) < 8; time.Sleep(100 * time.Millisecond) {
			waiting, _ = filepath.Glob(marks + "/tmp.*")
		}
		b.ReportMetric(mebibytes(filepath.Join(r.Home, ".local", "state")), "MiB")
		r.Write("marks/go", "")
		if err := cmd.Wait(); err != nil {
			b.Fatal(err)
		}
		r.Run("sh", "-c", "rm "+marks+"/*")
	}
	r.Run("sh", "-c", unpack+" && rm -rf .git")
	b.ReportMetric(mebibytes(r.Repo), "one-checkout-MiB")
	b.ReportMetric(0, "ns/op")
}

func mebibytes(dir string) float64 {
	var blocks int64
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			blocks += info.Sys().(*syscall.Stat_t).Blocks
		}
		return nil
	})
	return float64(blocks) * 512 / (1 << 20)
}
