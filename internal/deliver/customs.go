package deliver

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// An exported run is data from elsewhere. What follows keeps it from naming anything
// outside its own folder and refs, and from allowing what the user has not.

func (m manifest) check() error {
	switch {
	case m.Version > exportVersion:
		return fault.Errorf("a newer dsr exported this run (format %d)", m.Version).WithHint("upgrade dsr")
	case m.Version != exportVersion:
		return errors.New("it has no version")
	case !isRunID(m.Run):
		return fmt.Errorf("%.80q is not a run's id", m.Run)
	case m.Dir != "" && !filepath.IsLocal(m.Dir):
		return fmt.Errorf("the folder %.80q is outside the repository", m.Dir)
	}
	for name, commit := range m.Refs {
		if commit == "" || name == "" || strings.ContainsFunc(name, isNotInRef) {
			return fmt.Errorf("%.80q is not one of a run's refs", name)
		}
	}
	return git.CheckHashes(slices.Concat(m.Requires, slices.Collect(maps.Values(m.Refs)), []string{m.Branch})...)
}

const plainName = "0123456789abcdefghijklmnopqrstuvwxyz-"

func isRunID(id string) bool {
	return id != "" && len(id) <= 64 && id[0] != '-' && strings.Trim(id, plainName) == ""
}

// isNotInRef reports whether [git.Ref] never gives a character.
func isNotInRef(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_%/", r)
}

// harmlessFlags are those that a run keeps when it is imported. Each chooses among
// the user's own routes, or takes rights away.
const harmlessFlags = "--model --effort --tools --no-tools --read-only"

// customs lets in the events of an exported run, in order.
type customs struct {
	run         journal.Run
	dir, prefix string // where the run works here, and that within the repository
	past        *past
}

// admit refuses an event, or makes it true of this clone.
func (c *customs) admit(e *orchestrator.Event) error {
	first := c.past.state == nil
	if first != (e.Kind == orchestrator.KindStarted) || first != (e.Plan != nil) {
		return errors.New("a run starts once, with its first event")
	}
	if err := errors.Join(checkNames(e), checkAmounts(e)); err != nil {
		return err
	}
	if e.Plan != nil && isEvaluation(*e.Plan) {
		return errEvaluation
	}
	if e.Run != nil {
		e.Run = c.localInfo(*e.Run)
	}
	if e.Branch != "" {
		e.Branch = BranchOf(c.run.ID)
	}
	switch {
	case e.Kind == orchestrator.KindBase:
		e.Dir = c.prefix
	case e.Dir != "" && c.past.shared():
		e.Dir = c.dir
	case e.Dir != "":
		e.Dir = filepath.Join(c.run.TreesDir(), "elsewhere", "repo") // no tree is ever there
	}
	return c.fold(*e)
}

// The trials of an evaluation name commits of their own, which could be any in the clone.
var errEvaluation = errors.New("an evaluation does not travel; dsr eval -o FILE keeps its outcomes")

func isEvaluation(plan orchestrator.Plan) bool {
	return slices.ContainsFunc(plan.Tasks, func(task orchestrator.Task) bool { return task.Trial != nil })
}

func (c *customs) localInfo(info orchestrator.RunInfo) *orchestrator.RunInfo {
	info.ID, info.Dir, info.Imported = c.run.ID, c.dir, true
	info.Apply, info.ConfigDigest = false, ""
	info.Flags = slices.DeleteFunc(info.Flags, func(flag string) bool {
		name, _, hasValue := strings.Cut(flag, "=")
		return !hasValue || !slices.Contains(strings.Fields(harmlessFlags), name)
	})
	return &info
}

// fold takes in an event, unless the state can't follow it. The state trusts the
// order of its events, as it has made them itself, and panics on any other.
func (c *customs) fold(e orchestrator.Event) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it can't follow the events before it")
		}
	}()
	c.past.apply(e)
	return c.past.invalid
}

// checkNames fails unless an event's commits are hashes, and its files lie in the repository.
func checkNames(e *orchestrator.Event) error {
	hashes := append(slices.Collect(maps.Values(e.Commits)), e.Tree)
	for _, commit := range commitsIn(e) {
		hashes = append(hashes, *commit)
	}
	if e.Push != nil {
		hashes = append(hashes, e.Push.Head, e.Push.Onto, e.Push.Tree)
	}
	for _, feedback := range e.Feedback {
		if strings.Trim(feedback.ID+feedback.Thread, plainName) != "" {
			return fmt.Errorf("%.80q is not a comment's id", feedback.ID)
		}
	}
	files := slices.Concat(e.Files, slices.Collect(maps.Keys(e.Stamps)))
	if e.Outcome != nil {
		files = append(files, e.Outcome.Files...)
	}
	for _, file := range files {
		if !filepath.IsLocal(file) {
			return fmt.Errorf("the file %.80q is outside the repository", file)
		}
	}
	if e.Step != nil && e.Step.Task != e.Task {
		return errors.New("its step is another task's")
	}
	return git.CheckHashes(hashes...)
}

// checkAmounts fails for a negative number, with which a file could stretch a budget.
func checkAmounts(e *orchestrator.Event) error {
	negative := e.Reserved < 0 || e.Keep < 0 ||
		e.Usage != nil && e.Usage.CostUSD < 0 ||
		e.Run != nil && e.Run.Budget < 0 ||
		e.Step != nil && e.Step.Rung < 0
	if negative {
		return errors.New("it holds a negative amount")
	}
	return nil
}
