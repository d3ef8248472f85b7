package deliver

import (
	"cmp"

	"dsr/internal/journal"
	"dsr/orchestrator"
)

// past is what a run's events say that it did to files.
type past struct {
	info   orchestrator.RunInfo
	shared bool
	base   string
	// tips holds the merged result at the end of each session, and the latest.
	tips     []string
	finished bool
	// branched says that the run's branch holds the tip.
	branched bool
	// unmerged holds the tasks whose changes are not in the tip.
	unmerged map[string]bool
	// emptied holds the tasks whose last round dropped the changes of earlier ones.
	emptied map[string]bool

	// The rest is for a shared workspace.
	before map[string]start // by task
	files  map[string]touch
	// gaps are the stretches between sessions, when the user had the files.
	gaps []change
	last string
	// edited holds what the user changed after a kill, which leaves no snapshot to open a gap.
	edited []string
}

// change is a pair of snapshots.
type change struct{ from, to string }

// start is the snapshot from before a task changed anything, and its place among the others.
type start struct {
	snapshot string
	order    int
}

// touch is a file's way from the first task that changed it to the last.
type touch struct {
	start
	to string
}

// open locks a run and reads it.
func open(run journal.Run) (*past, *journal.Writer, error) {
	p := &past{before: map[string]start{}, files: map[string]touch{}, unmerged: map[string]bool{}, emptied: map[string]bool{}, tips: []string{""}}
	lock, err := run.Open(p.apply)
	return p, lock, err
}

func (p *past) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStarted:
		p.info, p.shared = *e.Run, e.Plan.Workspace == orchestrator.Shared
	case orchestrator.KindResumed:
		if !p.finished {
			p.last = ""
		}
		p.finished, p.tips, p.edited = false, append(p.tips, p.tip()), append(p.edited, e.Files...)
	case orchestrator.KindFinished:
		p.finished, p.branched = true, e.Branch != ""
	case orchestrator.KindBase:
		if p.last != "" {
			p.gaps = append(p.gaps, change{p.last, e.Snapshot})
		}
		p.base = e.Snapshot
	case orchestrator.KindMerged:
		if e.Merged.Failure == nil && e.Merged.Tip != p.base {
			p.tips[len(p.tips)-1], p.branched = e.Merged.Tip, false
		}
	case orchestrator.KindWorkspace:
		p.before[e.Task] = start{e.Snapshot, cmp.Or(p.before[e.Task].order, e.Seq)}
	case orchestrator.KindOutcome:
		p.worked(e.Task, *e.Outcome)
	case orchestrator.KindDone:
		if e.Status == orchestrator.Passed && !p.emptied[e.Task] {
			delete(p.unmerged, e.Task)
		}
	}
}

func (p *past) tip() string { return p.tips[len(p.tips)-1] }

func (p *past) worked(task string, outcome orchestrator.Outcome) {
	if p.emptied[task] = outcome.Work == ""; outcome.Work == "" {
		return
	}
	p.unmerged[task], p.last = true, outcome.Work
	for _, file := range outcome.Files {
		t, seen := p.files[file]
		if !seen || p.before[task].order < t.order {
			t.start = p.before[task]
		}
		p.files[file] = touch{t.start, outcome.Work}
	}
}
