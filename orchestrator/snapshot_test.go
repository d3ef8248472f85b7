package orchestrator

import (
	"reflect"
	"testing"
)

func restored(t testing.TB, s *State) *State {
	t.Helper()
	data, err := s.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	var back State
	if err := back.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	if len(s.ready) == 0 {
		back.ready = s.ready // nil or not, it is empty
	}
	return &back
}

func TestASnapshotHoldsAllOfAState(t *testing.T) {
	for seed := range uint64(300) {
		w := newWorld(t, seed)
		limit := 1 + w.random.IntN(5)
		for over := false; !over; w.resume(limit) {
			over = w.session(limit, true)
			back := restored(t, w.state)
			if !reflect.DeepEqual(back, w.state) {
				t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, back, w.state)
			}
			w.state = back
		}
	}
}

func TestADamagedSnapshotIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*State){
		"unknown task": func(s *State) { s.tasks[0].needs = []int{2} },
		"cycle":        func(s *State) { s.tasks[0].needs = []int{1} },
		"repeated id":  func(s *State) { s.tasks[0].id = "b" },
	} {
		s := NewState(Plan{Tasks: []Task{{ID: "a"}, {ID: "b", Needs: []string{"a"}}}})
		damage(s)
		if data, _ := s.MarshalBinary(); new(State).UnmarshalBinary(data) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	data, _ := NewState(Plan{Tasks: []Task{{ID: "a"}, {ID: "b", Needs: []string{"a"}}}}).MarshalBinary()
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if s := new(State); s.UnmarshalBinary(data) == nil && !reflect.DeepEqual(restored(t, s).index, s.index) {
			t.Error("the tasks changed")
		}
	})
}
