package page

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/secret"
	"dsr/orchestrator"
)

// entryLimit is about the most bytes that a page shows of one entry of a transcript.
const entryLimit = 32 << 10

// Run is what the run view starts from.
type Run struct {
	Result *report.Result `json:"result"`
	// ConfigCommand sets the tiers that an evaluation proposes.
	ConfigCommand string `json:"configCommand,omitempty"`
}

// RunOf returns the view of a result.
func RunOf(result *report.Result) Run {
	run := Run{Result: result}
	if result.Evaluation != nil {
		run.ConfigCommand = render.ConfigCommand(result.Evaluation)
	}
	return run
}

// Details is what the run view asks for when a task is opened.
type Details struct {
	ID string `json:"id"`
	// Prompt is whole, unlike a result's.
	Prompt     string         `json:"prompt"`
	FollowUps  []string       `json:"followUps,omitempty"`
	Transcript []report.Entry `json:"transcript"`
	Files      []git.FileDiff `json:"files,omitempty"`
	// NoDiff says why the diff can't be had.
	NoDiff string `json:"noDiff,omitempty"`
}

// ReadDiff sets the diff of a task, or the reason why there is none.
func (d *Details) ReadDiff(ctx context.Context, diffs *report.Diffs, task *report.Task) {
	files, err := diffs.Files(ctx, task)
	d.Files = files
	if err != nil {
		d.NoDiff = fault.Text(err)
	}
}

// Talk is the fold of what each task was told and what it said.
type Talk struct {
	prompts     map[string]string
	followUps   map[string][]string
	transcripts report.Transcripts
}

// NewTalk returns the fold of no events.
func NewTalk() *Talk {
	return &Talk{map[string]string{}, map[string][]string{}, report.Transcripts{Limit: entryLimit}}
}

// Apply folds in the next event.
func (t *Talk) Apply(e orchestrator.Event) {
	t.transcripts.Apply(e)
	switch {
	case e.Plan != nil:
		for _, task := range e.Plan.Tasks {
			t.prompts[task.ID] = task.Prompt
		}
	case e.Kind == orchestrator.KindRouted:
		t.prompts[e.Task] = cmp.Or(t.prompts[e.Task], e.Text) // A child is in no plan.
	case e.Kind == orchestrator.KindFollowUp:
		t.followUps[e.Task] = append(t.followUps[e.Task], e.Text)
	}
}

// Of returns the details of a task, but for its diff.
func (t *Talk) Of(id string) Details {
	return Details{ID: id, Prompt: t.prompts[id], FollowUps: t.followUps[id], Transcript: t.transcripts.Of(id)}
}

// Prompts returns each task's prompt by its id.
func (t *Talk) Prompts() map[string]string { return maps.Clone(t.prompts) }

// allDetails returns the details of every task, or none for the zero run.
func allDetails(result *report.Result, run journal.Run, masker *secret.Masker) ([]*Details, error) {
	all := []*Details{}
	if run.Dir == "" {
		return all, nil
	}
	talk := NewTalk()
	if _, err := run.Read(0, talk.Apply); err != nil {
		return nil, err
	}
	diffs := report.OpenDiffs(result, masker)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for task := range result.All() {
		details := new(talk.Of(task.ID))
		all = append(all, details)
		group.Go(func() error {
			// The report is written after a signal too, so no context ends this.
			details.ReadDiff(context.Background(), diffs, task)
			return nil
		})
	}
	return all, errors.Join(group.Wait(), diffs.Close())
}
