package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"dsr/internal/check"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

// FoundLimit is how long a check that dsr found may take on the base.
const FoundLimit = 2 * time.Minute

// Verify refuses work that fails the task's check. It also runs the check without the change,
// to learn what was red already and what a pass shows.
type Verify struct {
	Checker *check.Checker
	Files   Files
	Slow    check.Slow
	// FoundLimit bounds a check that dsr found, on the base.
	FoundLimit time.Duration
	// Apart says that the base can be checked beside a task's own commands: they share no port or folder.
	Apart bool
	// SiteDiffers, if set, reports whether sites have files that a clean copy of a commit lacks.
	SiteDiffers func(context.Context) bool

	announced sync.Map // of each redCheck that the user has been told of
}

// redCheck is a command that fails on the base, whatever its item: a migration's check is red for every package.
type redCheck struct {
	command  string
	notFound bool
}

// Prepare implements [Preparer]. A check that dsr found waits, as it may turn out not to be needed.
func (v *Verify) Prepare(ctx context.Context, work Work) {
	if v.Apart && work.ExpectsChange && work.Task.Verify != "" && work.Task.VerifyFrom != orchestrator.FromProject {
		v.checkBase(ctx, &work)
	}
}

// Judge implements [Gate].
func (v *Verify) Judge(ctx context.Context, work *Work) error {
	work.Findings.Evidence, work.Findings.Outdated = orchestrator.EvidenceNone, len(work.Change.Outdated) > 0
	if why := v.whyNot(work); why != "" {
		work.Findings.Unverified = cmp.Or(work.Findings.Unverified, why)
		return nil
	}
	if len(work.Change.Files) == 0 && !work.outsideCommits() {
		return v.judgeUntouched(ctx, work)
	}
	own, base, err := v.checkBoth(ctx, work)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := v.recollect(ctx, work); err != nil {
		return err
	}
	work.baseFails = base.Failing
	switch {
	case work.Task.VerifyFrom == orchestrator.FromProject && (base.TimedOut || !own.Passed() && !base.green()):
		work.Findings.Unverified = v.giveUp(work.Task, base)
		return nil
	case !own.Passed():
		return blame(own, base)
	}
	if outdated := work.Change.Outdated; len(outdated) > 0 {
		work.Findings.Unverified = fmt.Sprintf("it changed %s, and the check ran on the packages from before; "+
			"name a command that installs them with --setup", text.List(outdated))
		v.Checker.Journal.Warn(work.Task.ID, "%s", work.Findings.Unverified)
		return nil
	}
	if work.Change.Work == "" && work.Change.Unseen {
		work.Findings.Unverified = "its check passed, but without a snapshot dsr can't see what its commands changed; " +
			"run it in a git repository"
	}
	work.output, work.flaked = own.Output, own.Flaked
	work.Findings.Evidence, err = v.evidence(ctx, work, base)
	if work.Change.Exact {
		v.Checker.NotePass(ctx, work.Task, work.Change.Work)
	}
	return err
}

// whyNot says why no check is run on some work, or returns "".
func (v *Verify) whyNot(work *Work) string {
	task := work.Task
	found := task.VerifyFrom == orchestrator.FromProject
	isCode := func(file string) bool { return !toolchain.IsProse(file) }
	switch {
	case work.Idle() && !work.ExpectsChange && (task.Verify == "" || task.VerifyFrom != orchestrator.FromTask):
		return "it is an answer, and changed no file"
	case task.Verify == "" && work.Change.Work == "" && work.Change.Unseen && len(work.Change.Files) == 0:
		return "without a snapshot dsr can't see whether its commands changed anything; run it in a git repository"
	case task.Verify == "":
		return "there is no check; name one with --verify"
	case found && work.Idle():
		return "it changed no file"
	case found && !work.outsideCommits() && !slices.ContainsFunc(work.files(), isCode):
		return "only prose changed, so the project's check was not run; --verify runs one regardless"
	case found && v.Slow.Has(task.Verify):
		return v.tooSlow(task)
	}
	return ""
}

// judgeUntouched runs the check on files that are the base's own.
func (v *Verify) judgeUntouched(ctx context.Context, work *Work) error {
	if !work.Change.Exact || !v.Checker.HasPassed(ctx, work.Task, work.Change.From) {
		result, err := v.Checker.Run(ctx, work.Task, work.Site, nil)
		if err != nil {
			return err
		}
		if !result.Passed() {
			result.Failure.AsOnBase = result.Red()
			return result.Failure
		}
		work.output = result.Output
	}
	work.Findings.Evidence = orchestrator.EvidencePassing
	return nil
}

// baseline is how a check ends without the task's change.
type baseline struct {
	check.Result
	// unknown says why it could not be run there.
	unknown error
}

func (b baseline) green() bool { return b.unknown == nil && b.Passed() }
func (b baseline) red() bool   { return b.unknown == nil && b.Red() }

var errSlow = errors.New("the check is too slow")

// checkBoth runs the check with and without the change: at once if they can't disturb each other.
func (v *Verify) checkBoth(ctx context.Context, work *Work) (own check.Result, _ baseline, err error) {
	found := work.Task.VerifyFrom == orchestrator.FromProject
	ownCtx, stopOwn := context.WithCancelCause(ctx)
	defer stopOwn(nil)
	base := sync.OnceValue(func() baseline {
		base := v.checkBase(ctx, work)
		if found && base.TimedOut {
			stopOwn(errSlow)
		}
		return base
	})
	switch {
	case v.Apart:
		go base()
	case found:
		base() // first, since it may show that the check is too slow
	}
	expected := func(own check.Result) bool {
		return base().red() && own.FailsLike(base().Result) || found && !base().green()
	}
	own, err = v.Checker.Run(ownCtx, work.Task, work.Site, expected)
	result := base()
	if _, failed := errors.AsType[*orchestrator.Failure](err); found && (result.TimedOut || failed && !result.green()) {
		own.Failure, err = orchestrator.AsFailure(err), nil
	}
	return own, result, err
}

// checkBase runs the check without the change, and tells the user at once if it is red.
func (v *Verify) checkBase(ctx context.Context, work *Work) (base baseline) {
	task := work.Task
	if task.VerifyFrom == orchestrator.FromProject {
		task.VerifyTimeout = cmp.Or(task.VerifyTimeout, v.FoundLimit)
	}
	origin, err := work.Site.Origin(ctx)
	if err != nil {
		return baseline{unknown: err}
	}
	base.Result, base.unknown = v.Checker.Probe(ctx, task, origin, "without the change")
	if !base.red() {
		return base
	}
	if _, repeated := v.announced.LoadOrStore(redCheck{task.Verify, base.NotFound}, true); repeated {
		return base
	}
	// For the task that is there to fix it, a red check is news and no fault.
	tell := v.Checker.Journal.Notify
	if base.NotFound {
		tell = v.Checker.Journal.Warn
	}
	tell(task.ID, "its check already fails before any change%s: %s", describe(base.Result), text.Script(task.Verify, 200))
	return base
}

// describe says in brackets what went wrong in a check.
func describe(result check.Result) string {
	output := strings.TrimSpace(result.Output)
	saysItAll := output != "" && len(result.Failing) == 0 && !strings.Contains(output, "\n")
	if result.NotFound || saysItAll {
		return " (" + text.Line(output, 120) + ")"
	}
	return check.InBrackets(result.Failing)
}

// recollect makes what the check wrote to the task's own files part of the work, so that what lands is what passed.
func (v *Verify) recollect(ctx context.Context, work *Work) error {
	before := work.Change.Work
	change, err := work.Site.Recollect(ctx, work.Change)
	if err != nil {
		return err
	}
	work.Change = change
	if change.Work == before {
		return nil
	}
	work.Change.Exact = false
	return Change{}.Judge(ctx, work) // the check may have undone it all
}

// giveUp says why a check that dsr found can't judge the task.
func (v *Verify) giveUp(task orchestrator.Task, base baseline) string {
	const next = "; fix that, or name one that can pass with --verify"
	command := text.Script(task.Verify, 200)
	switch {
	case base.unknown != nil:
		return fmt.Sprintf("the project's check (%s) can't run without the change: %s%s",
			command, text.Line(base.unknown.Error(), 200), next)
	case base.TimedOut && task.VerifyTimeout == 0:
		v.Slow.Add(task.Verify)
		return v.tooSlow(task)
	case !base.Red():
		return fmt.Sprintf("the project's check can't pass without the change either: %s%s", base.Failure.Message, next)
	}
	return fmt.Sprintf("the project's check (%s) fails without the change too%s%s", command, describe(base.Result), next)
}

func (v *Verify) tooSlow(task orchestrator.Task) string {
	return fmt.Sprintf("the project's check (%s) takes over %v; to run it or a quicker one, name it with --verify",
		text.Script(task.Verify, 200), v.FoundLimit)
}

// blame returns the failure of a check, and says which part of it is not the task's own.
func blame(own check.Result, base baseline) error {
	failure := own.Failure
	if !base.red() || !own.Red() {
		return failure
	}
	old := slices.DeleteFunc(slices.Clone(own.Failing), func(test string) bool {
		return !slices.Contains(base.Failing, test)
	})
	switch {
	case own.FailsLike(base.Result):
		failure.AsOnBase = true
		failure.Message += "\nit failed in the same way before the change" + check.InBrackets(old)
	case len(old) > 0:
		failure.Message += "\nthese failed before the change too: " + text.List(old)
	case len(own.Failing) == 0:
		failure.Message += "\nit failed before the change too, with other output"
	}
	return failure
}

// evidence says what a pass shows. It is a fix if the check fails on the base with the task's tests added.
func (v *Verify) evidence(ctx context.Context, work *Work, control baseline) (orchestrator.Evidence, error) {
	change, files := work.Change, work.files()
	tests := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !toolchain.IsTest(file) })
	if len(tests) == len(files) || change.Work == "" {
		return orchestrator.EvidencePassing, nil
	}
	if len(tests) > 0 {
		withTests, err := v.Files.Overlay(ctx, change.From, change.From, change.Work, tests...)
		if err != nil {
			return orchestrator.EvidenceNone, err
		}
		control.Result, control.unknown = v.Checker.Probe(ctx, work.Task, withTests, "with only the task's tests")
	}
	if !control.red() {
		return orchestrator.EvidencePassing, ctx.Err()
	}
	// The control may have failed only for want of a file that git ignores. Then the change fails there too.
	if v.SiteDiffers != nil && v.SiteDiffers(ctx) {
		clean, err := v.Checker.Probe(ctx, work.Task, change.Work, "without ignored files")
		if err != nil || !clean.Passed() {
			return orchestrator.EvidencePassing, ctx.Err()
		}
	}
	return orchestrator.EvidenceFixed, nil
}
