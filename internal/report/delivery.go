package report

import (
	"slices"

	"dsr/orchestrator"
)

// branched notes each task's commit on the run's branch.
func (r *Run) branched(e orchestrator.Event) {
	for _, n := range r.roots {
		n.Commit, n.brokenAlone = e.Commits[n.ID], nil
	}
}

// rebuilt takes in a result that has replaced the merged one.
func (r *Run) rebuilt(rebuild *orchestrator.Rebuild) {
	r.result.Commit, r.result.Base, r.result.Tip = rebuild.Base.Commit, rebuild.Base.Snapshot, rebuild.Tip
	for _, n := range r.roots {
		n.broken = rebuild.Broken[n.ID]
		if why := rebuild.Dropped[n.ID]; why != nil {
			n.Verdict, n.Commit = newVerdict(orchestrator.Skipped, why), ""
		}
	}
	for _, change := range rebuild.Pending {
		if n := r.nodes[change.Task]; n != nil {
			n.reopen()
			n.merged, n.Commit = nil, ""
		}
	}
}

// checkedInPlace takes in which checks fail on the files that a run in place has left.
func (r *Run) checkedInPlace(broken map[string]*orchestrator.Failure) {
	if r.result.Workspace != orchestrator.Shared {
		return
	}
	for _, n := range r.roots {
		n.broken = broken[n.ID]
	}
}

// unverify says that a task's check fails on the files that the run delivers.
func (t *Task) unverify(broken *orchestrator.Failure, workspace orchestrator.Workspace) {
	why := "on the branch as it is now, " + broken.Message
	if workspace == orchestrator.Shared {
		why = "after the changes of later tasks, " + broken.Message
	}
	t.Verified, t.Evidence, t.Unverified = false, orchestrator.EvidenceNone, why
	t.Warnings = append(slices.Clip(t.Warnings), why)
}
