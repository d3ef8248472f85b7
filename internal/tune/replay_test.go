package tune_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/ladder"
	"dsr/internal/testenv"
	"dsr/orchestrator"
)

// readRecorded returns the tasks that have outcomes, each scored by weights that
// never saw its repository.
func readRecorded(b *testing.B) []ladder.Task {
	sets := readPublic(b)
	results, err := sets.CrossValidate(b.Context(), readInstructions(b, "train"))
	check(b, err)
	last := len(sets) - 1
	scores := map[string]float64{}
	for i, task := range sets[last].Tasks {
		scores[task.Text] = results[last][i].Score
	}
	f, err := os.Open(filepath.Join(testenv.Shared(b, "routing-data"), sets[last].Name+".jsonl.gz"))
	check(b, err)
	defer f.Close()
	tasks, err := ladder.Read(f.Name(), f)
	check(b, err)
	for i, task := range tasks {
		tasks[i].Tier = defaults.Tier(scores[task.Text])
	}
	return tasks
}

// replayTable replays each fifth of the tasks on the ladder that dsr eval proposes from the rest.
func replayTable(tasks []ladder.Task) string {
	const folds = 5
	catches := []float64{0.5, 0.7, 1}
	sums := make([][3]ladder.Expected, len(catches))
	for fold := range folds {
		var held, rest []ladder.Task
		for i, task := range tasks {
			if i%folds == fold {
				held = append(held, task)
			} else {
				rest = append(rest, task)
			}
		}
		proposal := ladder.Propose(rest, ladder.Gates{Catch: ladder.DefaultCatch})
		share := float64(len(held)) / float64(len(tasks))
		for row, catch := range catches {
			for column, l := range []ladder.Ladder{
				{Rungs: []string{proposal.Best}},
				{Rungs: proposal.Rungs, Start: orchestrator.Scored},
				{Rungs: proposal.Rungs, Start: orchestrator.Cheapest},
			} {
				got := l.Replay(held, ladder.Gates{Catch: catch})
				sums[row][column].Solved += share * got.Solved
				sums[row][column].Cost += share * got.Cost
			}
		}
	}
	var table strings.Builder
	for row, catch := range catches {
		fmt.Fprintf(&table, "\n| %.0f%% |", 100*catch)
		for _, sum := range sums[row] {
			fmt.Fprintf(&table, " %.1f%%, $%.3f |", 100*sum.Solved, sum.Cost)
		}
	}
	return table.String()
}

// BenchmarkReplay prints the table in docs/routing.md.
func BenchmarkReplay(b *testing.B) {
	tasks := readRecorded(b)
	var table string
	for b.Loop() {
		table = replayTable(tasks)
	}
	b.Log(table)
}
