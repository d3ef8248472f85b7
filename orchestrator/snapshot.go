package orchestrator

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// snapshotVersion is the version of the format of [State.MarshalBinary].
const snapshotVersion = 1

// snapshot is a [State] less what can be worked out from the rest.
type snapshot struct {
	Version          int
	Tasks            []taskSnapshot
	Merges, FailFast bool
	Evaluates        bool
	Ready            [][2]int // task and round, in the heap's order
	Ending           []int
	Working          int
	Stop             *Failure
	Finished         bool
	ExitCode         int
	Climbs           map[string]*climb

	mergeLine
}

type taskSnapshot struct {
	ID                                string
	Needs                             []int    `json:",omitzero"`
	Check, MaxRepairs, Repairs, Unmet int      `json:",omitzero"`
	Escalate, ReadOnly                bool     `json:",omitzero"`
	Begun, Released, Announced        bool     `json:",omitzero"`
	Phase                             phase    `json:",omitzero"`
	Step                              Step     `json:",omitzero"`
	Strength                          int      `json:",omitzero"`
	Work                              string   `json:",omitzero"`
	Unchecked, Early, Late            bool     `json:",omitzero"`
	Doubt                             *Failure `json:",omitzero"`
	Mends                             int      `json:",omitzero"`
	Broke, Climbing                   string   `json:",omitzero"`
	Claims                            []string `json:",omitzero"`
	Status                            Status   `json:",omitzero"`
	Failure                           *Failure `json:",omitzero"`
}

// MarshalBinary returns the state as compact bytes, so that a driver can go on
// from it without the plan or the events that led to it.
func (s *State) MarshalBinary() ([]byte, error) {
	out := snapshot{
		Version: snapshotVersion, Merges: s.merges, FailFast: s.failFast, Ending: s.ending, Working: s.working,
		Evaluates: s.evaluates, Stop: s.stop, Finished: s.finished, ExitCode: s.exitCode,
		mergeLine: s.line, Climbs: s.climbs,
	}
	for _, t := range s.tasks {
		out.Tasks = append(out.Tasks, taskSnapshot{
			ID: t.id, Needs: t.needs, Check: t.check, MaxRepairs: t.maxRepairs, Repairs: t.repairs, Unmet: t.unmet,
			Escalate: t.escalate, ReadOnly: t.readOnly, Begun: t.begun, Released: t.released, Announced: t.announced,
			Phase: t.phase, Step: t.step, Work: t.work, Claims: t.claims, Status: t.status, Failure: t.failure,
			Strength: t.strength, Unchecked: t.unchecked, Early: t.early, Doubt: t.doubt, Mends: t.mends, Broke: t.broke,
			Climbing: t.climbing, Late: t.late,
		})
	}
	for _, ready := range s.ready {
		out.Ready = append(out.Ready, [2]int{ready.task, ready.round})
	}
	var data bytes.Buffer
	packer := gzip.NewWriter(&data)
	err := errors.Join(json.NewEncoder(packer).Encode(out), packer.Close())
	return data.Bytes(), err
}

// UnmarshalBinary makes s the state that [State.MarshalBinary] saved.
func (s *State) UnmarshalBinary(data []byte) error {
	in, err := readSnapshot(data)
	if err != nil {
		return fmt.Errorf("can't read a run's saved state: %w", err)
	}
	*s = State{
		tasks: make([]task, len(in.Tasks)), index: make(map[string]int, len(in.Tasks)),
		merges: in.Merges, failFast: in.FailFast, ending: in.Ending, working: in.Working,
		evaluates: in.Evaluates, stop: in.Stop, finished: in.Finished, exitCode: in.ExitCode,
		line: in.mergeLine, climbs: in.Climbs,
	}
	for i, t := range in.Tasks {
		s.index[t.ID] = i
		s.tasks[i] = task{
			id: t.ID, needs: t.Needs, check: t.Check, maxRepairs: t.MaxRepairs, repairs: t.Repairs, unmet: t.Unmet,
			escalate: t.Escalate, readOnly: t.ReadOnly, begun: t.Begun, released: t.Released, announced: t.Announced,
			phase: t.Phase, step: t.Step, work: t.Work, claims: t.Claims, status: t.Status, failure: t.Failure,
			strength: t.Strength, unchecked: t.Unchecked, early: t.Early, doubt: t.Doubt, mends: t.Mends, broke: t.Broke,
			climbing: t.Climbing, late: t.Late,
		}
	}
	for i, t := range in.Tasks {
		for _, j := range t.Needs {
			s.tasks[j].dependents = append(s.tasks[j].dependents, i)
		}
	}
	if s.hasCycle() {
		return errors.New("can't read a run's saved state: its tasks need each other")
	}
	for i := range s.tasks {
		s.measureChain(i)
	}
	for _, at := range in.Ready {
		s.ready = append(s.ready, place{at[0], at[1], s.tasks[at[0]].chain})
	}
	return nil
}

func readSnapshot(data []byte) (in snapshot, err error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return in, err
	}
	if err := json.NewDecoder(unpacker).Decode(&in); err != nil {
		return in, err
	}
	if in.Version != snapshotVersion {
		return in, fmt.Errorf("its format is %d, not %d", in.Version, snapshotVersion)
	}
	named := slices.Concat(in.Ending, in.Queue, in.Held, in.Deferred, in.Provisional, in.Doubtful, in.Displaced)
	for _, t := range in.Tasks {
		named = append(named, t.Needs...)
	}
	if in.Climbs == nil {
		in.Climbs = map[string]*climb{}
	}
	for _, c := range in.Climbs {
		if c == nil {
			return in, errors.New("it holds an empty climb")
		}
		named = append(named, max(c.Climber, 0))
		for _, w := range c.Waiting {
			named = append(named, w.Task)
		}
	}
	for _, at := range in.Ready {
		named = append(named, at[0])
	}
	if slices.ContainsFunc(named, func(i int) bool { return i < 0 || i >= len(in.Tasks) }) {
		return in, errors.New("it names a task that it lacks")
	}
	return in, nil
}

func (s *State) hasCycle() bool {
	plan := Plan{Tasks: make([]Task, len(s.tasks))}
	for i, t := range s.tasks {
		plan.Tasks[i] = Task{ID: t.id, Needs: s.Needs(t.id)}
	}
	return len(s.index) < len(s.tasks) || len(plan.cycles(s.index)) > 0
}

// Needs returns the ids of the tasks that a task needs.
func (s *State) Needs(id string) (needs []string) {
	for _, i := range s.tasks[s.index[id]].needs {
		needs = append(needs, s.tasks[i].id)
	}
	return needs
}

// DistinctChecks returns the first of the given tasks with each check.
func (s *State) DistinctChecks(ids []string) []string {
	seen := map[int]bool{}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) (repeated bool) {
		check := s.tasks[s.index[id]].check
		repeated, seen[check] = seen[check], true
		return repeated
	})
}
