package eval

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

const (
	// depth is how many commits are read for each task that is wanted, and leastDepth how many in any case.
	depth, leastDepth = 50, 1000
	// patience is how many commits may fail their own tests before one has passed.
	patience = 8
	// drought is how many in a row may do so later, before the history counts as too old to run here.
	drought = 25
)

// Miner finds the commits that make good tasks: those whose tests fail before
// them and pass after, reliably.
type Miner struct {
	Repo *git.Repo
	// Task has the project's setup and check.
	Task orchestrator.Task
	// Test sets a commit's files up and runs a task's check there. If that fails, it returns an [*orchestrator.Failure].
	Test func(ctx context.Context, task orchestrator.Task, commit string) error
	// CacheDir keeps what running the tests showed.
	CacheDir    string
	Concurrency int
	// Progress is told of each commit whose tests were needed, in order. Its reason is empty if it makes a task.
	Progress func(entry git.Entry, why Reason, found int)
}

// Benchmark is the tasks that a history gave.
type Benchmark struct {
	// Tasks has the newest first.
	Tasks []Task `json:"tasks"`
	// PassedOver counts the commits that made no task, by reason.
	PassedOver map[Reason]int `json:"passedOver"`
}

// Task is a commit as work to do.
type Task struct {
	ID     string `json:"id"`
	Commit string `json:"commit"`
	Parent string `json:"parent"`
	// Text is the commit's message.
	Text string `json:"text"`
	// Tests are the test files that the commit changed.
	Tests []string `json:"tests"`
	// Grader is the command that fails before the commit and passes after it.
	Grader string `json:"grader"`
}

// ShortID returns the id of the task that a commit makes.
func ShortID(commit string) string { return fmt.Sprintf("%.10s", commit) }

// Mine returns the newest tasks from HEAD back, as many as are wanted or as there are.
func (m *Miner) Mine(ctx context.Context, wanted int) (*Benchmark, error) {
	head, err := m.Repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	log, err := m.Repo.Recent(ctx, head, max(depth*wanted, leastDepth))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &survey{miner: m, wanted: wanted, Benchmark: Benchmark{Tasks: []Task{}, PassedOver: map[Reason]int{}}}
	err = s.walk(ctx, log)
	cancel()
	_ = s.trials.Wait() // They report through their channels.
	return &s.Benchmark, err
}

// survey is one walk back through a history.
type survey struct {
	Benchmark
	miner  *Miner
	wanted int
	trials errgroup.Group
	// queue holds the commits whose tests are running, newest first.
	queue []queued
	// works says that some commit's tests have passed, and so that this machine can run them.
	works bool
	// failing counts the latest commits that failed their own tests.
	failing int
	// unconfirmed holds the commits that failed their tests before that.
	unconfirmed []tried
}

type queued struct {
	commit
	result chan result
}

type result struct {
	finding
	err error
}

// walk tries several commits at once, but never more than could be wanted, and
// takes their results in order. So the tasks don't depend on which is quickest.
func (s *survey) walk(ctx context.Context, log []git.Entry) error {
	for len(s.Tasks) < s.wanted && len(log)+len(s.queue) > 0 && s.failing < drought {
		room := min(s.miner.Concurrency, s.wanted-len(s.Tasks))
		if !s.works {
			room = 1 // The first warms the build caches, which all the rest would otherwise fill at once.
		}
		if len(log) > 0 && len(s.queue) < room {
			s.start(ctx, readCommit(log[0], s.miner.Repo.Prefix))
			log = log[1:]
		} else if err := s.takeNext(); err != nil {
			return err
		}
	}
	if !s.works && len(s.unconfirmed) > 0 {
		return s.cannotRun()
	}
	return nil
}

func (s *survey) start(ctx context.Context, c commit) {
	if why := c.screen(); why != "" {
		s.PassedOver[why]++
		return
	}
	q := queued{c, make(chan result, 1)}
	s.queue = append(s.queue, q)
	s.trials.Go(func() error {
		f, err := s.miner.examine(ctx, c)
		q.result <- result{f, err}
		return nil
	})
}

func (s *survey) takeNext() error {
	q := s.queue[0]
	s.queue = s.queue[1:]
	r := <-q.result
	if r.err != nil {
		return r.err
	}
	if r.Reason == "" {
		s.Tasks = append(s.Tasks, Task{ShortID(q.Commit), q.Commit, q.Parent, q.prompt, q.tests, r.Grader})
	} else {
		s.PassedOver[r.Reason]++
	}
	s.miner.Progress(q.Entry, r.Reason, len(s.Tasks))
	s.keep(tried{q.commit, r.finding})
	if !s.works && len(s.unconfirmed) == patience {
		return s.cannotRun()
	}
	return nil
}

// tried is a commit whose tests were run.
type tried struct {
	commit  commit
	finding finding
}

// keep caches a finding, unless the machine may be to blame for it, as with a missing tool or no network.
func (s *survey) keep(t tried) {
	if t.finding.Reason == TooLarge {
		return
	}
	s.unconfirmed = append(s.unconfirmed, t)
	if t.finding.Reason == FailsAfter || t.finding.Reason == SetupFails {
		s.failing++
	} else {
		s.works, s.failing = true, 0
	}
	if !s.works {
		return
	}
	for _, t := range s.unconfirmed {
		if !t.finding.cached && t.finding.Reason != SetupFails {
			s.miner.remember(t.commit, t.finding)
		}
	}
	s.unconfirmed = nil
}

func (s *survey) cannotRun() error {
	first := s.unconfirmed[0]
	why := first.finding.Reason.String()
	if failure := first.finding.failure; failure != nil {
		why = strings.TrimSpace(failure.Message + "\n" + failure.Output)
	}
	at := ShortID(first.commit.Commit)
	return fault.Errorf("no commit that was tried passes its own tests here; at %s, %s", at, why).
		WithHint("name the commands that install and test the project with --setup and --verify")
}

// examine finds out whether a commit makes a task.
func (m *Miner) examine(ctx context.Context, c commit) (finding, error) {
	if f, ok := m.recall(c); ok {
		return f, nil
	}
	diff, err := m.Repo.Diff(ctx, c.Parent, c.Commit, c.source...)
	if err != nil || len(diff) > maxSourceDiff {
		return finding{Reason: TooLarge}, err
	}
	before, err := WithTests(ctx, m.Repo, m.Task, c.Parent, c.Commit)
	if err != nil {
		return finding{}, err
	}
	own, err := m.ownTests(ctx, c)
	if err != nil {
		return finding{}, err
	}
	// The commit's own test files are the quickest way to rule it out.
	read := func(file string) string {
		content, _ := m.Repo.ReadFile(ctx, c.Commit, path.Join(m.Repo.Prefix, file)) // Then it narrows less.
		return content
	}
	quick := cmp.Or(narrow(m.Task.Verify, own, read), m.Task.Verify)
	f, err := m.compare(ctx, quick, before, c.Commit)
	if err != nil || quick == m.Task.Verify || f.Reason != "" && f.Reason != FailsAfter {
		return f, err
	}
	if f.Reason == FailsAfter { // The narrowed command may be at fault.
		return m.compare(ctx, m.Task.Verify, before, c.Commit)
	}
	// Where the whole check passes too, it also catches work that breaks something else.
	failure, err := m.run(ctx, m.Task.Verify, c.Commit)
	if failure == nil {
		f.Grader = quick + "\n" + m.Task.Verify
	}
	return f, err
}

// ownTests returns the test files that a commit added or changed, from the working folder.
func (m *Miner) ownTests(ctx context.Context, c commit) ([]string, error) {
	files, err := m.Repo.Files(ctx, c.Commit)
	var own []string
	for _, file := range c.tests {
		if files[file] != "" {
			own = append(own, strings.TrimPrefix(file, m.Repo.Prefix+"/"))
		}
	}
	return own, err
}

// compare runs a command twice on each side of a commit.
func (m *Miner) compare(ctx context.Context, command, before, after string) (finding, error) {
	for _, run := range []struct {
		commit    string
		otherwise Reason
	}{{after, FailsAfter}, {before, PassesBefore}, {after, Flaky}, {before, Flaky}} {
		failure, err := m.run(ctx, command, run.commit)
		switch {
		case err != nil:
			return finding{}, err
		case failure != nil && failure.Cause == orchestrator.CauseSetup:
			return finding{Reason: SetupFails, failure: failure}, nil
		case (failure == nil) != (run.commit == after):
			return finding{Reason: run.otherwise, failure: failure}, nil
		}
	}
	return finding{Grader: command}, nil
}

// run returns how a command failed on a commit. Its error means that it could not be tried.
func (m *Miner) run(ctx context.Context, command, commit string) (*orchestrator.Failure, error) {
	task := m.Task
	task.Verify = command
	failure := orchestrator.FailureIn(ctx, m.Test(ctx, task, commit))
	if failure != nil && (ctx.Err() != nil || failure.Cause == orchestrator.CauseInternal) {
		return nil, cmp.Or(context.Cause(ctx), error(failure))
	}
	return failure, nil
}
