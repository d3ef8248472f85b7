package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

// shard returns a result of one task, which fails unless code is 0.
func shard(index, count int, plan string, code int) File {
	id := fmt.Sprint("t", index)
	s := reporttest.Begin(fmt.Sprint("r", index), id).Try(id, orchestrator.Begin, tiers.Easy).Reply(id, "")
	s.Events[0].Run.Shard = &orchestrator.Shard{Index: index, Count: count, Plan: plan}
	if code == 0 {
		s.Pass(id).Finish(orchestrator.Passed, 0)
	} else if code > 0 {
		s.Fail(id, checkFailed).Finish(orchestrator.Failed, code)
	}
	return File{fmt.Sprintf("%d.json", index), resultOf(s)}
}

func TestCombineTakesTheHighestCode(t *testing.T) {
	whole, err := Combine([]File{shard(3, 3, "p", 1), shard(1, 3, "p", 0), shard(2, 3, "p", 4)})
	if err != nil {
		t.Fatal(err)
	}
	want(
		t,
		"whole",
		[]any{whole.Code(), whole.Status, whole.Usage.CostUSD, whole.Counts(), whole.Tasks[0].ID, len(whole.Shards)},
		[]any{4, orchestrator.Failed, 0.75, Counts{orchestrator.Passed: 1, orchestrator.Failed: 2}, "t1", 3},
	)

	whole, _ = Combine([]File{shard(1, 2, "p", 0), shard(2, 2, "p", -1)})
	want(t, "with a shard unfinished", []any{whole.Code(), whole.Status}, []any{1, orchestrator.Cancelled})
}

func TestCombineRefusesAnythingButEachShardOnce(t *testing.T) {
	one, twin := shard(1, 2, "p", 0), shard(2, 2, "p", 0)
	twin.Tasks = one.Tasks
	for message, files := range map[string][]File{
		"shard 2/2 is missing":               {one},
		"shard 1/2 is repeated":              {one, one, shard(2, 2, "p", 0)},
		"2.json is from another task file":   {one, shard(2, 2, "q", 0)},
		"2.json is one of 3 shards":          {one, shard(2, 3, "p", 0)},
		"whole is not the result of a shard": {one, {"whole", resultOf(reporttest.Mixed())}},
		`task "t1" is in both`:               {one, twin},
		"shard 2/2000000000 is missing":      {shard(1, 2e9, "p", 0)},
	} {
		if _, err := Combine(files); err == nil || !strings.Contains(fault.Text(err), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

func TestParseResultNamesTheFault(t *testing.T) {
	for data, message := range map[string]string{
		"\n":                   "empty",
		`{"version":2}`:        "a newer dsr",
		`{"v":1}`:              "lacks a version",
		"{\"v\":1}\n{\"v\":1}": "not a result",
		`{"version":1,"status":"passed","tasks":[{"children":[null]}]}`: "null",
	} {
		if _, err := parseResult([]byte(data)); err == nil || !strings.Contains(fault.Text(err), message) {
			t.Errorf("%s: got %v, want %s", data, err, message)
		}
	}
}

func FuzzParseResult(f *testing.F) {
	seed, _ := json.Marshal(shard(1, 1, "p", 1).Result)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := parseResult(data)
		if err == nil {
			result, err = Combine([]File{{"f", result}})
		}
		if err != nil {
			return
		}
		for task := range result.All() {
			if result.Task(task.ID) == nil {
				t.Errorf("task %q can't be found", task.ID)
			}
		}
	})
}
