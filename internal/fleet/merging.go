package fleet

import (
	"slices"

	"dsr/orchestrator"
)

// maxParts is how many assignments share the checks of one merge. With [MaxConcurrency]
// rounds, they stay under the limit on pending activities.
const maxParts = 400

// merging is the merge under way. One with several checks first builds its tree, in
// an assignment without any, and then spreads them over the fleet.
type merging struct {
	orchestrator.Merge
	spread bool
	parts  int // still under way
	// The merge ends as this assignment did: the first part to fail, or else the build.
	outcome activityResult
	logged  entry
}

func (d *driver) beginMerge(merge orchestrator.Merge) {
	d.merging = merging{Merge: merge, spread: len(d.state.DistinctChecks(merge.Checks)) > 1}
	if d.merging.spread {
		merge.Checks = nil
	}
	d.queue(assignment{Merge: &merge})
}

func (d *driver) endMerge(t *assignment, r activityResult, logged entry) {
	if r.Paused {
		d.log(logged)
		d.queue(assignment{Merge: t.Merge, Part: t.Part})
		return
	}
	if r.Record == "" {
		r.Merged = &orchestrator.Merged{Failure: unfinished(&d.state, logged.Error)}
	}
	m := &d.merging
	if !t.Part || m.outcome.Merged.Failure == nil && r.Merged.Failure != nil {
		m.outcome, m.logged = r, logged
	} else if r.Record != "" {
		d.log(entry{Kind: paused, Record: r.Record}) // for its events
	}
	if t.Part {
		m.parts--
	} else if m.spread && r.Merged.Failure == nil && len(r.Merged.Conflicts) < len(m.Changes) {
		d.spreadChecks(*r.Merged)
	}
	if m.parts == 0 {
		d.concludeMerge()
	}
}

func (d *driver) spreadChecks(built orchestrator.Merged) {
	m := &d.merging
	conflicts := func(id string) bool { return built.Conflicts[id] != nil }
	checks := d.state.DistinctChecks(slices.DeleteFunc(m.Checks, conflicts))
	// To a part, the whole group is one change, which gives the same tree.
	from := m.Tip
	if len(m.Changes) > 1 {
		// No task is blamed yet, so a failure need not name the changed files. A part then
		// makes no commit between its checks, during which a round would take its worktree
		// and it would have to check out all of the run's changes again.
		from = built.Tip
	}
	whole := []orchestrator.Change{{Task: m.Changes[0].Task, From: from, Work: built.Tip}}
	for some := range slices.Chunk(checks, max(len(checks)-1, 0)/min(d.Limit, maxParts)+1) {
		m.parts++
		d.queue(assignment{Merge: &orchestrator.Merge{Tip: from, Changes: whole, Checks: some}, Part: true})
	}
}

func (d *driver) concludeMerge() {
	m := d.merging
	d.merging = merging{}
	merged := m.outcome.Merged
	for _, change := range m.Changes {
		if merged.Conflicts[change.Task] != nil || merged.Failure != nil && len(m.Changes) == 1 {
			past := d.Past[change.Task]
			past.Conflict = m.outcome.Record
			d.Past[change.Task] = past
		}
	}
	d.feed(m.logged, orchestrator.Event{Kind: orchestrator.KindMerged, Merged: merged})
}
