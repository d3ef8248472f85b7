package orchestrator

import "cmp"

// place is a task's place in the queue for one round.
type place struct{ task, round, chain int }

// readyQueue is a heap. Tasks under way come first, so that they give their
// workspaces back; then the longest remaining chain; then the plan's order.
// It may hold rounds that have started, which [State.Next] drops.
type readyQueue []place

func (q readyQueue) Len() int      { return len(q) }
func (q readyQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q readyQueue) Less(i, j int) bool {
	a, b := q[i], q[j]
	return cmp.Or(b.round-a.round, b.chain-a.chain, a.task-b.task) < 0
}

func (q *readyQueue) Push(t any) { *q = append(*q, t.(place)) }

func (q *readyQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
