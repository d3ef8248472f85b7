package ladder

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dsr/internal/testenv"
	"dsr/orchestrator"
)

// leader solves twelve points more of the OpenHands tasks than any other model.
const leader = "claude-fable-5"

var assumed = Gates{Catch: DefaultCatch}

func readRecorded(t testing.TB, set string, without ...string) []Task {
	f, err := os.Open(filepath.Join(testenv.Shared(t, "routing-data"), set+".jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	tasks, err := Read(set, f)
	if err != nil {
		t.Fatal(err)
	}
	for _, task := range tasks {
		for _, route := range without {
			delete(task.Outcomes, route)
		}
	}
	return tasks
}

// trial is how ladders did on tasks that they were not chosen on, beside the
// route that is best on all the tasks.
type trial struct {
	// lead is in points. One ladder in ten did no better than worstTenth.
	lead, worstTenth float64
	// keptUp is the share of ladders that stayed within a point.
	keptUp    float64
	costShare float64
}

// trySplits chooses a ladder on so many random tasks, and replays it on half of all, none of them among those.
func trySplits(tasks []Task, size, splits int) trial {
	best := Ladder{Rungs: []string{Propose(tasks, Gates{}).Best}}
	random := rand.New(rand.NewPCG(7, 7))
	tasks = slices.Clone(tasks)
	var leads []float64
	var result trial
	for range splits {
		random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
		chosen, held := Propose(tasks[:size], assumed).Ladder, tasks[len(tasks)/2:]
		got, want := chosen.Replay(held, assumed), best.Replay(held, assumed)
		lead := 100 * (got.Solved - want.Solved)
		leads = append(leads, lead)
		result.lead += lead / float64(splits)
		if lead >= -1 {
			result.keptUp += 1 / float64(splits)
		}
		result.costShare += got.Cost / want.Cost / float64(splits)
	}
	slices.Sort(leads)
	result.worstTenth = leads[splits/10]
	return result
}

func TestLaddersHoldOnRecordedOutcomes(t *testing.T) {
	got := trySplits(readRecorded(t, "openhands-swebench", leader), 250, 60)
	if got.lead < -1 || got.costShare > 1.0/3 {
		t.Errorf("without the leader: %+v, want within a point at a third of the cost", got)
	}
	tasks := readRecorded(t, "openhands-swebench")
	got = trySplits(tasks, 250, 10)
	if got.worstTenth < -2.5 {
		t.Errorf("with the leader: %+v, want no more than 2.5 points behind", got)
	}
	if p := Propose(tasks, assumed); p.Finding != FarAhead || p.Start != orchestrator.Scored {
		t.Errorf("with the leader: %s %v", p.Finding, p.Ladder)
	}
}

// BenchmarkSplits prints the table in docs/eval.md.
func BenchmarkSplits(b *testing.B) {
	for _, set := range []struct {
		name  string
		tasks []Task
	}{
		{"openhands without its leader", readRecorded(b, "openhands-swebench", leader)},
		{"openhands", readRecorded(b, "openhands-swebench")},
		{"bash-only", readRecorded(b, "swebench")},
	} {
		for _, size := range []int{30, 100, len(set.tasks) / 2} {
			b.Run(fmt.Sprint(set.name, "/", size), func(b *testing.B) {
				var got trial
				for b.Loop() {
					got = trySplits(set.tasks, size, 500)
				}
				b.ReportMetric(got.lead, "points")
				b.ReportMetric(got.worstTenth, "worst-tenth")
				b.ReportMetric(100*got.keptUp, "%kept-up")
				b.ReportMetric(100*got.costShare, "%cost")
			})
		}
	}
}
