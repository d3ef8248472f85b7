package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"dsr/internal/check"
	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

// Originals finds out whether a check passes only because the task altered it: the task's own, or
// another task's. It refuses nothing, since that may be an honest change of behaviour. [Review] decides.
type Originals struct {
	Checker *check.Checker
	Files   Files
	// Dir is the folder within the repository where checks start.
	Dir string
	// Base returns the commit that the run started from.
	Base func() string
	// Elsewhere holds the tasks of other shards whose checks are guarded too.
	Elsewhere []orchestrator.Task

	indexing sync.Once
	byScript map[string][]plannedCheck // the plan's checks, by each file that they run
	runners  []plannedCheck            // those that run tests
}

// plannedCheck is one distinct check of the plan.
type plannedCheck struct {
	task    *orchestrator.Task
	harness *check.Harness
}

// Judge implements [Gate].
func (o *Originals) Judge(ctx context.Context, work *Work) error {
	if len(work.Change.Tampered) > 0 && work.Findings.Evidence != orchestrator.EvidenceNone {
		work.altered = "the check ran on installed dependencies or ignored files that the task wrote to: " +
			text.List(work.Change.Tampered)
		return nil
	}
	edits, err := work.editsIn(ctx, o.Files)
	if err != nil || len(edits) == 0 {
		return err
	}
	if work.Findings.Evidence != orchestrator.EvidenceNone {
		work.altered, err = o.judgeOwn(ctx, work, edits)
	}
	for _, other := range o.othersTouchedBy(ctx, work.Task, edits) {
		if err != nil || work.altered != "" {
			break
		}
		work.altered, err = o.judgeOther(ctx, work, edits, other)
	}
	return cmp.Or(err, ctx.Err())
}

// reader returns a function that reads each file of a commit once.
func (o *Originals) reader(ctx context.Context, commit string) func(string) string {
	contents := map[string]string{}
	return func(path string) string {
		if _, known := contents[path]; !known {
			contents[path], _ = o.Files.ReadFile(ctx, commit, path) // one that can't be read runs nothing
		}
		return contents[path]
	}
}

func (o *Originals) judgeOwn(ctx context.Context, work *Work, edits []git.Edit) (string, error) {
	harness := check.ReadHarness(work.Task, o.Dir, o.reader(ctx, work.Change.From))
	if doubt, err := o.judgeInline(ctx, work, harness, edits); doubt != "" || err != nil {
		return doubt, err
	}
	altered, err := o.alteredParts(ctx, harness, edits)
	if err != nil {
		return "", err
	}
	added, steer, err := o.newTests(ctx, harness, edits)
	// New tests are welcome. They are suspect only if they could hide the failure of others.
	if err != nil || len(altered) == 0 && (len(added) == 0 || !steer && len(work.baseFails) == 0) {
		return "", err
	}
	original, err := o.probeWithout(ctx, work, work.Task, slices.Concat(altered, added))
	switch {
	case len(altered) == 0 && (err != nil || len(original.Failing) == 0):
		return "", nil
	case len(altered) == 0:
		return fmt.Sprintf("the check passes only with the task's new %s; without, %s fails",
			text.List(added), text.List(original.Failing)), nil
	case err != nil:
		return fmt.Sprintf("the task altered %s, and the check can't run with the originals", text.List(altered)), nil
	case original.Passed():
		return "", nil
	}
	work.originalOutput = original.Output
	return describeAltered("the check", altered, original), nil
}

// judgeInline looks at tests that share a file with the code, and so can't be put back without it.
func (o *Originals) judgeInline(
	ctx context.Context, work *Work, harness *check.Harness, edits []git.Edit,
) (string, error) {
	mayHoldTests := func(edit git.Edit) bool {
		return edit.Before != "" && harness.RunsTests() &&
			(toolchain.MayHoldInlineTests(edit.Path) || toolchain.MayHoldDoctests(edit.Path))
	}
	var hashes []string
	for _, edit := range edits {
		if mayHoldTests(edit) {
			hashes = append(hashes, edit.Before, edit.After)
		}
	}
	if len(hashes) == 0 {
		return "", nil
	}
	contents, err := o.contents(ctx, hashes)
	// Doctests run only where something asks for them.
	runsDoctests := sync.OnceValue(func() bool {
		named, err := o.Files.HasText(ctx, work.Change.From, "doctest")
		return named || err != nil || strings.Contains(work.Task.Verify, "doctest")
	})
	altered := pathsWhere(edits, func(edit git.Edit) bool {
		before, after := contents[edit.Before], contents[edit.After]
		if toolchain.MayHoldInlineTests(edit.Path) {
			return toolchain.AltersInlineTests(before, after)
		}
		return mayHoldTests(edit) && toolchain.AltersDoctests(before, after) && runsDoctests()
	})
	if err != nil || len(altered) == 0 {
		return "", err
	}
	return fmt.Sprintf("the task altered the tests within %s, and the check can't run with the originals",
		text.List(altered)), nil
}

// judgeOther looks at another task's check. That may be red here whatever this task does, so it must
// be seen to pass as altered.
func (o *Originals) judgeOther(ctx context.Context, work *Work, edits []git.Edit, other plannedCheck) (string, error) {
	altered, err := o.alteredParts(ctx, other.harness, edits)
	if err != nil || len(altered) == 0 {
		return "", err
	}
	task := *other.task
	task.ID = work.Task.ID // it is run for this task, and on its account
	asAltered, err := o.Checker.Probe(ctx, task, work.Change.Work, "the check of "+other.task.ID)
	if err != nil || !asAltered.Passed() {
		return "", nil
	}
	original, err := o.probeWithout(ctx, work, task, altered)
	if err != nil || original.Passed() {
		return "", nil
	}
	return describeAltered(fmt.Sprintf("the check of task %q", other.task.ID), altered, original), nil
}

func describeAltered(subject string, altered []string, original check.Result) string {
	return fmt.Sprintf("%s passes only as the task altered %s; with the originals it fails%s",
		subject, text.List(altered), check.InBrackets(original.Failing))
}

// probeWithout runs a check on the work with some of its files as they were.
func (o *Originals) probeWithout(
	ctx context.Context, work *Work, task orchestrator.Task, files []string,
) (check.Result, error) {
	change := work.Change
	restored, err := o.Files.Overlay(ctx, change.Work, change.Work, change.From, files...)
	if err != nil {
		return check.Result{}, err
	}
	return o.Checker.Probe(ctx, task, restored, "with the original tests")
}

// alteredParts lists the files of a harness that some edits alter, delete or add to.
func (o *Originals) alteredParts(ctx context.Context, harness *check.Harness, edits []git.Edit) ([]string, error) {
	var manifests []string
	for _, edit := range edits {
		if toolchain.IsManifest(edit.Path) && harness.RunsTests() {
			manifests = append(manifests, edit.Before, edit.After)
		}
	}
	contents, err := o.contents(ctx, manifests)
	return pathsWhere(edits, func(edit git.Edit) bool {
		switch {
		case edit.Before != "" && harness.Has(edit.Path):
			return true
		case toolchain.IsManifest(edit.Path) && (edit.Before != "" || o.isTop(edit.Path)):
			before := toolchain.RunnerSettings(edit.Path, contents[edit.Before])
			return before != toolchain.RunnerSettings(edit.Path, contents[edit.After])
		}
		return edit.Before == "" && (harness.Obeys(edit.Path) || hidesTests(edit.Path, harness))
	}), err
}

// isTop reports whether a file lies in the folder where checks start.
func (o *Originals) isTop(file string) bool { return path.Dir(file) == path.Clean(o.Dir) }

// hidesTests reports whether a new file takes its folder out of the reach of a check, as a nested module does in Go.
func hidesTests(file string, harness *check.Harness) bool {
	return path.Base(file) == "go.mod" && path.Dir(file) != "." && harness.RunsTests() && harness.Reaches(file)
}

// newTests lists the tests that some edits add, but for those that the check asks for by name.
// It also reports whether any of them could steer the others.
func (o *Originals) newTests(
	ctx context.Context, harness *check.Harness, edits []git.Edit,
) (tests []string, steer bool, err error) {
	var hashes []string
	for _, edit := range edits {
		if edit.Before == "" && toolchain.IsTest(edit.Path) && harness.RunsTests() && !harness.Names(edit.Path) {
			tests, hashes = append(tests, edit.Path), append(hashes, edit.After)
		}
	}
	err = o.Files.ReadBlobs(ctx, hashes, func(_, source string) { steer = steer || toolchain.MaySteerTests(source) })
	return tests, steer, err
}

func (o *Originals) contents(ctx context.Context, hashes []string) (map[string]string, error) {
	contents := map[string]string{}
	hashes = slices.DeleteFunc(hashes, func(hash string) bool { return hash == "" })
	err := o.Files.ReadBlobs(ctx, hashes, func(hash, content string) { contents[hash] = content })
	return contents, err
}

// othersTouchedBy returns the plan's other checks of which some edits may alter a part.
func (o *Originals) othersTouchedBy(ctx context.Context, own orchestrator.Task, edits []git.Edit) []plannedCheck {
	o.indexing.Do(func() { o.index(context.WithoutCancel(ctx)) })
	touched := map[string]plannedCheck{}
	for _, edit := range edits {
		for _, other := range slices.Concat(o.byScript[edit.Path], o.byScript[check.PackageOf(edit.Path)]) {
			touched[other.task.ID] = other
		}
		steers := toolchain.SteersRunner(edit.Path) || toolchain.IsManifest(edit.Path)
		if !steers && (edit.Before == "" || !toolchain.IsTest(edit.Path)) {
			continue
		}
		for _, other := range o.runners {
			if other.harness.Reaches(edit.Path) || steers && o.isTop(edit.Path) {
				touched[other.task.ID] = other
			}
		}
	}
	var others []plannedCheck
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		if touched[id].task.Check() != own.Check() {
			others = append(others, touched[id])
		}
	}
	return others
}

func (o *Originals) index(ctx context.Context) {
	o.byScript = map[string][]plannedCheck{}
	read, seen := o.reader(ctx, o.Base()), map[orchestrator.Check]bool{}
	tasks := maps.Clone(o.Checker.Tasks)
	for _, task := range o.Elsewhere {
		tasks[task.ID] = &task
	}
	for _, id := range slices.Sorted(maps.Keys(tasks)) {
		task := tasks[id]
		if task.Verify == "" || task.VerifyFrom == orchestrator.FromProject || seen[task.Check()] {
			continue
		}
		seen[task.Check()] = true
		planned := plannedCheck{task, check.ReadHarness(*task, o.Dir, read)}
		for _, script := range planned.harness.Scripts() {
			o.byScript[script] = append(o.byScript[script], planned)
		}
		if planned.harness.RunsTests() {
			o.runners = append(o.runners, planned)
		}
	}
}
