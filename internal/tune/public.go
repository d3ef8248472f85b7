package tune

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dsr/scoring"
)

// Set is a named file of the public data.
type Set struct {
	Name  string
	Tasks []Task
}

// Sets is the public data.
type Sets []Set

// Tasks returns the tasks of every set.
func (sets Sets) Tasks() (all []Task) {
	for _, set := range sets {
		all = append(all, set.Tasks...)
	}
	return all
}

// ReadPublic reads the public data in dir: texts and labels, never the recorded
// outcomes, whose licence forbids shipping anything made from them.
func ReadPublic(dir string) (Sets, error) {
	sets := Sets{{Name: "commits-en"}, {Name: "commits-zh"}, {Name: "locbench"}, {Name: "swebench"}}
	for i, set := range sets {
		var err error
		sets[i].Tasks, err = ReadFile(filepath.Join(dir, set.Name+".jsonl.gz"))
		if err != nil {
			return nil, err
		}
		for j, task := range sets[i].Tasks {
			// Two sets spell and share some repositories.
			sets[i].Tasks[j].Group = strings.ToLower(strings.Replace(task.Group, "__", "/", 1))
		}
	}
	return sets, nil
}

// Regression draws noisy labels towards their mean. Aiming a tier's width and a
// half from the middle undoes enough of that to keep all three tiers in use.
const stretch = 1.5

// FitShipped makes the shipped weights. Projects differ in how large their
// commits are, which says nothing about a text, so a task in a large group aims
// for its distance from that group's usual tier.
func FitShipped(public, instructions []Task) *scoring.Weights {
	const (
		usualScore   = 0.45 // a little under the middle of the medium tier
		width        = 4.0  // of that tier, at the default thresholds
		pull         = 30   // a small group leans on this many typical tasks
		typicalLevel = 0.75
	)
	tasks := slices.Concat(public, instructions)
	sum, count := map[string]float64{}, map[string]float64{}
	for _, task := range tasks {
		sum[task.Group] += level(task.Tier)
		count[task.Group]++
	}
	samples := make([]scoring.Sample, len(tasks))
	for i, task := range tasks {
		usual := (sum[task.Group] + pull*typicalLevel) / (count[task.Group] + pull)
		score := usualScore + stretch*width*(level(task.Tier)-usual)
		samples[i] = scoring.Sample{Text: task.Text, Score: score, Mode: task.Mode}
		if i >= len(public) {
			samples[i].Copies = 2 // few, but the most like what people type
		}
	}
	return scoring.Fit(&scoring.Weights{}, samples)
}

// CrossValidate holds each repository out of [FitShipped], and returns the
// results of each set.
func (sets Sets) CrossValidate(ctx context.Context, instructions []Task) ([][]scoring.Result, error) {
	results, err := CrossValidate(ctx, sets.Tasks(), 10, scoring.Options{}, func(tasks []Task) *scoring.Weights {
		return FitShipped(tasks, instructions)
	})
	if err != nil {
		return nil, err
	}
	bySet := make([][]scoring.Result, len(sets))
	for i, set := range sets {
		bySet[i], results = results[:len(set.Tasks)], results[len(set.Tasks):]
	}
	return bySet, nil
}
