package main

import (
	"bufio"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"dsr/internal/report"
	"dsr/internal/testenv"
	"dsr/internal/testenv/combined"
	"dsr/orchestrator"
	"dsr/prompts"
)

var killSeed = flag.Uint64("seed", 1, "pick other moments at which to kill the batch")

func TestABatchKilledAtRandomMomentsEndsWithTheSameTree(t *testing.T) {
	kills := 2                        // so one batch on each host
	build, _ := debug.ReadBuildInfo() // a test binary has it
	slow := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if os.Getenv("DSR_TEST_ALL") != "" && !slow {
		kills = 200
	}
	hosts := []string{"namespaces", "no namespaces"}
	for lane, host := range hosts {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			if host == "no namespaces" {
				if err := testenv.Deny(unix.SYS_MOUNT); err != nil {
					t.Fatal(err)
				}
			}
			k := &killer{random: rand.New(rand.NewPCG(*killSeed, uint64(lane)))}
			defer func() {
				if t.Failed() {
					t.Log(k.Run("sh", "-c", "tail -n 80 $HOME/.local/state/dsr/runs/*/journal.jsonl | cut -c1-400"))
				}
			}()
			for k.kills < kills/len(hosts) {
				k.combinedLab = newCombinedLab(t)
				k.batchDropAndRebase()
			}
			t.Log(k.kills, "kills")
		})
	}
}

// killer kills the commands of a lab at random moments.
type killer struct {
	combinedLab
	random *rand.Rand
	kills  int
}

func (k *killer) batchDropAndRebase() {
	for !strings.Contains(k.journal(), "\n") {
		k.kill(2, "batch", k.tasks)
	}
	k.repeat(50, 12, "resume")
	k.checkCandidates(k.check(combined.Merged))
	k.checkNothingIsLeft()

	k.repeat(4, 4, "drop", "--task", "a")
	k.check(combined.Dropped)
	k.checkNothingIsLeft()

	k.Run("sh", "-ec", combined.MoveOn)
	k.repeat(15, 5, "rebase")
	k.checkCandidates(k.check(combined.Rebased))
	k.checkNothingIsLeft()
}

// journal returns the events so far.
func (k *killer) journal() string {
	return k.Run("sh", "-c", "cat $HOME/.local/state/dsr/runs/*/journal.jsonl || true")
}

// repeat runs a command until it ends by itself, and kills it up to some times. It spares an agent that
// has been warned of repeating a call, since one whose call is cut off again and again rightly counts as stuck.
func (k *killer) repeat(times, events int, args ...string) {
	warning, _, _ := strings.Cut(prompts.Set{}.Text("repeat", "count", "3"), "\n")
	warned := strings.Count(k.journal(), warning)
	for ; times > 0 && strings.Count(k.journal(), warning) == warned; times-- {
		if !k.kill(events, args...) {
			return
		}
	}
	k.Run("dsr", args...)
}

// kill kills dsr after a random part of some events, and then of some time. It reports whether dsr was still
// going. If not, it must have succeeded.
func (k *killer) kill(events int, args ...string) bool {
	events = k.random.IntN(events)
	delay := time.Duration(k.random.IntN(200_000)) * time.Microsecond >> k.random.IntN(8)
	var stderr strings.Builder
	cmd := k.Command("dsr", append(args, "--events", "--quiet")...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		k.t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); events > 0 && lines.Scan(); {
		if isProgress(lines.Bytes()) {
			events--
		}
	}
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop() // it may have ended by itself
	_, _ = io.Copy(io.Discard, stdout)
	err = cmd.Wait()
	if !cmd.ProcessState.Exited() {
		k.kills++
		return true
	}
	if err != nil {
		k.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return false
}

// isProgress reports whether an event is of a kind that is not given again after each kill. To count the others
// would spend all the kills on the start of a run.
func isProgress(event []byte) bool {
	return slices.Contains([]orchestrator.Kind{
		orchestrator.KindMessage, orchestrator.KindOutcome, orchestrator.KindMerged, orchestrator.KindDone,
		orchestrator.KindRebuilt, orchestrator.KindBranch,
	}, orchestrator.Kind(gjson.GetBytes(event, "kind").Str))
}

// checkCandidates requires that the branch has the work that each judge chose, and that the loser's is kept.
func (k *killer) checkCandidates(result report.Result) {
	files := map[string]string{"pick": "pick", "outside": "toss"}
	for _, task := range result.Tasks {
		file := files[task.ID]
		if file == "" {
			continue
		}
		delivered := k.Run("git", "show", result.Branch+":"+file)
		for _, child := range task.Candidates() {
			work := k.Run("git", "show", child.Ref+":"+file)
			if won := child.ID == task.Choice.Candidate; won != strings.Contains(delivered, work) {
				k.t.Fatalf("%s wrote %q, the choice is %+v, and the branch has %q", child.ID, work, task.Choice, delivered)
			}
		}
		if n := len(task.Candidates()); n != 2 || task.Choice.By != orchestrator.ByJudge {
			k.t.Fatalf("task %s has %d candidates, and the choice %+v", task.ID, n, task.Choice)
		}
	}
}

// checkNothingIsLeft gives the kernel a minute to end what a killed dsr had started.
func (k *killer) checkNothingIsLeft() {
	deadline := time.Now().Add(time.Minute)
	for tick := time.Tick(10 * time.Millisecond); ; <-tick {
		left := k.leftovers()
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			k.t.Fatalf("left behind: %q", left)
		}
	}
}

// leftovers lists the lab's trees, and the processes that work in it or have a mount there.
func (k *killer) leftovers() []string {
	left, _ := filepath.Glob(filepath.Join(k.Home, ".local/state/dsr/runs/*/trees/*")) // the patterns are valid
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		// A process that has ended meanwhile has none of these.
		dir, _ := os.Readlink(process + "/cwd")
		mounts, _ := os.ReadFile(process + "/mountinfo")
		if strings.Contains(dir+string(mounts), k.Dir+"/") {
			command, _ := os.ReadFile(process + "/cmdline")
			left = append(left, process+" "+string(command))
		}
	}
	return left
}
