package orchestrator

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// Shard says which part of a larger plan a run holds.
type Shard struct {
	// Index counts from 1 to Count.
	Index int `json:"index"`
	Count int `json:"count"`
	// Plan is the digest of the whole plan and of how it was split.
	Plan string `json:"plan"`
	// Places holds the index in the whole plan of each of the shard's tasks.
	Places []int `json:"places,omitempty"`
	// Share is the shard's part of the expected work, from 0 to 1.
	Share float64 `json:"share"`
}

// Shard returns part index, from 1 to count, of a valid plan. Tasks joined by
// needs stay together, and the parts are balanced by the work expected of each
// task, which must be positive. Equal arguments give the same split everywhere.
func (p Plan) Shard(index, count int, work func(Task) int) (Plan, Shard) {
	groups := p.groups()
	load := make([]int, len(p.Tasks)) // by a group's first task
	total := 0
	for i, task := range p.Tasks {
		w := work(task)
		load[groups[i]], total = load[groups[i]]+w, total+w
	}
	// The heaviest group goes first, each to the lightest shard so far.
	firsts := slices.Compact(slices.Sorted(slices.Values(groups)))
	slices.SortStableFunc(firsts, func(a, b int) int { return load[b] - load[a] })
	loads, owner := make([]int, count), make([]int, len(p.Tasks))
	for _, first := range firsts {
		owner[first] = slices.Index(loads, slices.Min(loads))
		loads[owner[first]] += load[first]
	}

	digest := sha256.New()
	encoder := json.NewEncoder(digest)
	part, shard := p, Shard{Index: index, Count: count, Share: float64(loads[index-1]) / float64(max(total, 1))}
	part.Tasks = []Task{}
	for i, task := range p.Tasks {
		_, _ = encoder.Encode(task), encoder.Encode(owner[groups[i]]) // a valid task encodes
		if owner[groups[i]] == index-1 {
			part.Tasks, shard.Places = append(part.Tasks, task), append(shard.Places, i)
		}
	}
	shard.Plan = fmt.Sprintf("%x", digest.Sum(nil))
	part.Elsewhere = p.checksBeyond(part.Tasks)
	return part, shard
}

// checksBeyond returns a task, without its prompt, for each check that the user gave and some of the tasks lack.
func (p Plan) checksBeyond(some []Task) (others []Task) {
	seen := map[Check]bool{}
	for _, task := range some {
		seen[task.Check()] = true
	}
	for _, task := range p.Tasks {
		if task.Verify == "" || task.VerifyFrom == FromProject || seen[task.Check()] {
			continue
		}
		seen[task.Check()] = true
		task.Prompt, task.Goal, task.Needs = "", "", nil
		others = append(others, task)
	}
	return others
}

// groups returns, for each task, the first of those that needs join it to.
func (p Plan) groups() []int {
	index, first := p.index(), make([]int, len(p.Tasks))
	for i := range first {
		first[i] = i
	}
	find := func(i int) int {
		for ; first[i] != i; i = first[i] {
			first[i] = first[first[i]]
		}
		return i
	}
	for i, task := range p.Tasks {
		for _, need := range task.Needs {
			a, b := find(i), find(index[need])
			first[max(a, b)] = min(a, b)
		}
	}
	for i := range first {
		first[i] = find(i)
	}
	return first
}
