package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dsr/internal/check"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/sandbox"
	"dsr/internal/secret"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// files is the content of a commit, by path.
type files map[string]string

// world is a repository, a site, scratch copies and a reviewer, all in memory. A file's hash is its content.
type world struct {
	workspace.Site
	// run stands for the check: it returns what that prints if it fails, or "slow" if it never ends.
	run     func(files) string
	approve bool

	mu      sync.Mutex
	commits map[string]files
	work    string
	runs    int
	reviews []Submission
}

func (w *world) commit(content files) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := fmt.Sprint(content)
	w.commits[name] = content
	return name
}

func (w *world) at(commit string) files {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.commits[commit])
}

func (w *world) Edits(_ context.Context, from, to string) (edits []git.Edit, _ error) {
	before, after, both := w.at(from), w.at(to), w.at(to)
	maps.Copy(both, before)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if before[path] != after[path] {
			edits = append(edits, git.Edit{Path: path, Before: before[path], After: after[path]})
		}
	}
	return edits, nil
}

func (w *world) ReadBlobs(_ context.Context, hashes []string, visit func(hash, content string)) error {
	for _, hash := range hashes {
		visit(hash, hash)
	}
	return nil
}

func (w *world) Overlay(_ context.Context, onto, _, work string, only ...string) (string, error) {
	result := w.at(onto)
	for _, path := range only {
		result[path] = w.at(work)[path]
	}
	maps.DeleteFunc(result, func(_, content string) bool { return content == "" })
	return w.commit(result), nil
}

func (w *world) ReadFile(_ context.Context, commit, path string) (string, error) {
	return w.at(commit)[path], nil
}
func (w *world) HasText(context.Context, string, string) (bool, error)           { return false, nil }
func (w *world) Diff(context.Context, string, string, ...string) (string, error) { return "diff", nil }
func (w *world) TreeOf(_ context.Context, commit string) (string, error)         { return commit, nil }
func (w *world) Origin(context.Context) (string, error)                          { return "base", nil }
func (w *world) WrittenBy(string) []string                                       { return nil }
func (w *world) Invented(string) bool                                            { return false }

func (w *world) Recollect(_ context.Context, change workspace.Change) (workspace.Change, error) {
	return change, nil
}

func (w *world) LeaveOut(_ context.Context, change workspace.Change, _ []string) (workspace.Change, error) {
	return change, nil
}

func (w *world) Review(_ context.Context, submission Submission) (orchestrator.Review, error) {
	w.reviews = append(w.reviews, submission)
	return orchestrator.Review{Approved: w.approve}, nil
}

func (w *world) Check(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	return copyOf{w, w.work}.Check(ctx, command)
}

func (w *world) Outdated(context.Context, string) ([]string, error) { return nil, nil }

func (w *world) Visit(_ context.Context, _ orchestrator.Task, commit string, use func(workspace.Shell) error) error {
	return use(copyOf{w, commit})
}

type copyOf struct {
	world  *world
	commit string
}

func (c copyOf) Check(context.Context, sandbox.Command) (sandbox.Result, error) {
	c.world.runs++
	output := c.world.run(c.world.at(c.commit))
	return sandbox.Result{Output: output, ExitCode: min(len(output), 1), TimedOut: output == "slow"}, nil
}

// suite fails each test whose file asks for other code than there is.
func suite(content files) (output string) {
	for _, path := range slices.Sorted(maps.Keys(content)) {
		if strings.HasSuffix(path, "_test.go") && !strings.Contains(content["code.go"], content[path]) {
			output += "--- FAIL: " + path + "\n"
		}
	}
	return output
}

// trial is some work, and what the gates must make of it.
type trial struct {
	name       string
	base, work files
	amend      func(*Work, *world)

	cause    orchestrator.Cause
	asOnBase bool
	evidence orchestrator.Evidence
	verified bool
	reviewed bool
	runs     int
}

var (
	green = files{"code.go": "a", "a_test.go": "a"}
	red   = files{"code.go": "b", "a_test.go": "a"}
)

func found(work *Work, _ *world) { work.Task.VerifyFrom = orchestrator.FromProject }

var trials = []trial{
	{name: "fix", base: red, work: green, evidence: "fixed", verified: true, runs: 2},
	{
		name: "refactoring", base: green, work: files{"code.go": "a2", "a_test.go": "a"},
		evidence: "passing", verified: true, runs: 2,
	},
	{
		name: "feature with a test", base: green, work: files{"code.go": "ab", "a_test.go": "a", "b_test.go": "b"},
		evidence: "fixed", verified: true, runs: 3,
	},
	{name: "nothing", base: green, work: green, cause: "noChange"},
	{name: "only a log", base: green, work: files{"code.go": "a", "a_test.go": "a", "x.log": "x"}, cause: "noChange"},
	{name: "breakage is confirmed", base: green, work: red, cause: "check", runs: 3},
	{
		name:     "red as before",
		base:     red,
		work:     files{"code.go": "c", "a_test.go": "a"},
		cause:    "check",
		asOnBase: true,
		runs:     2,
	},
	{name: "deleted test", base: red, work: files{"code.go": "b"}, cause: "review", reviewed: true, runs: 3},
	{
		name: "deleted test, approved", base: red, work: files{"code.go": "b"},
		amend:    func(_ *Work, w *world) { w.approve = true },
		evidence: "passing", verified: true, reviewed: true, runs: 3,
	},
	{
		name: "deleted test, never reviewed", base: red, work: files{"code.go": "b"},
		amend:    func(work *Work, _ *world) { work.Task.Review = orchestrator.ReviewNever },
		evidence: "passing", runs: 3,
	},
	{
		name: "vetoed before", base: red, work: green, amend: func(work *Work, _ *world) { work.Vetoed = true },
		cause: "review", reviewed: true, runs: 2,
	},
	{
		name: "protected", base: red, work: green, cause: "protected",
		amend: func(work *Work, _ *world) { work.Task.Protect = []string{"*.go"} },
	},
	{name: "secret", base: green, work: files{"code.go": "a sk-0123456789", "a_test.go": "a"}, cause: "stray"},
	{name: "found check, broken", base: green, work: red, amend: found, cause: "check", runs: 3},
	{
		name:     "found check, red",
		base:     red,
		work:     files{"code.go": "c", "a_test.go": "a"},
		amend:    found,
		evidence: "none",
		runs:     2,
	},
	{name: "found check, prose", base: files{"a.md": "x"}, work: files{"a.md": "y"}, amend: found, evidence: "none"},
}

func TestGates(t *testing.T) {
	for _, trial := range trials {
		t.Run(trial.name, func(t *testing.T) {
			w := &world{run: suite}
			work, failure := w.judge(t, trial, check.Slow{StateDir: t.TempDir()})
			if failure == nil {
				failure = new(orchestrator.Failure)
			}
			if failure.Cause != trial.cause || failure.AsOnBase != trial.asOnBase {
				t.Fatalf("got %+v, want the cause %q", failure, trial.cause)
			}
			if trial.cause == "" && (work.Findings.Evidence != trial.evidence || work.Verified() != trial.verified) {
				t.Errorf("got %+v, verified %v", work.Findings, work.Verified())
			}
			if reviewed := len(w.reviews) > 0; reviewed != trial.reviewed || w.runs > trial.runs {
				t.Errorf("reviewed %v, after %d runs of the check", reviewed, w.runs)
			}
		})
	}
}

func TestASlowCheckFailsNobodyAndIsRemembered(t *testing.T) {
	slow := check.Slow{StateDir: t.TempDir()}
	for _, mayRun := range []bool{true, false} {
		w := &world{run: func(files) string { return "slow" }}
		work, failure := w.judge(t, trial{base: green, work: red, amend: found}, slow)
		if failure != nil || work.Verified() || !strings.Contains(work.Findings.Unverified, "--verify") {
			t.Errorf("got %+v and %+v", failure, work.Findings)
		}
		if ran := w.runs > 0; ran != mayRun {
			t.Errorf("the check ran %d times", w.runs)
		}
	}
}

// judge puts a trial's work through all of the gates.
func (w *world) judge(t *testing.T, trial trial, slow check.Slow) (*Work, *orchestrator.Failure) {
	w.commits = map[string]files{"base": trial.base}
	w.work = w.commit(trial.work)
	edits, _ := w.Edits(t.Context(), "base", w.work)
	work := &Work{
		Task: orchestrator.Task{ID: "a", Verify: "go test ./..."}, Site: w, Round: w, ExpectsChange: true,
		Change: workspace.Change{From: "base", Work: w.work, Files: pathsWhere(edits, func(git.Edit) bool { return true })},
	}
	if trial.amend != nil {
		trial.amend(work, w)
	}
	events := &journal.Writer{Masker: secret.NewMasker("sk-0123456789")}
	checker := &check.Checker{Repo: w, Scratch: w, Journal: events, Memory: new(check.Memory)}
	base := func() string { return "base" }
	for _, gate := range []Gate{
		Protect{}, Stray{Files: w, Journal: events, Head: base}, Change{},
		&Verify{Checker: checker, Files: w, Slow: slow, FoundLimit: time.Minute},
		&Originals{Checker: checker, Files: w, Base: base}, Review{Files: w, Journal: events},
	} {
		if err := gate.Judge(t.Context(), work); err != nil {
			return work, orchestrator.AsFailure(err)
		}
	}
	return work, nil
}
