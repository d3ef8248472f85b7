package orchestrator

import (
	"math"
	"slices"
	"testing"
)

func TestShardsHoldEachTaskOnceWithItsNeeds(t *testing.T) {
	for seed := range uint64(300) {
		w := newWorld(t, seed)
		count, share := 1+w.random.IntN(6), 0.0
		var places []int
		var digests []string
		for index := 1; index <= count; index++ {
			part, shard := w.plan.Shard(index, count, func(task Task) int { return 1 + task.Repairs })
			if err := part.Validate(); len(part.Tasks) > 0 && err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			places, digests, share = append(places, shard.Places...), append(digests, shard.Plan), share+shard.Share
		}
		slices.Sort(places)
		if n := len(
			w.plan.Tasks,
		); len(places) != n || len(slices.Compact(places)) != n || len(slices.Compact(digests)) != 1 ||
			math.Abs(share-1) > 1e-9 {
			t.Fatalf("seed %d: places %v, digests %v, share %v", seed, places, digests, share)
		}
	}
}

func TestShardsAreBalancedByWork(t *testing.T) {
	part, shard := planOf(Shared, "a", "b", "c", "heavy").Shard(1, 2, func(task Task) int { return len(task.ID) })
	if len(part.Tasks) != 1 || part.Tasks[0].ID != "heavy" || shard.Share != 5.0/8 {
		t.Errorf("got %v with share %v", part.Tasks, shard.Share)
	}
}
