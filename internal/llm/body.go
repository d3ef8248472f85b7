package llm

import (
	"bytes"
	"fmt"

	"dsr/orchestrator"
)

// A body is the JSON of a request, in pieces that nothing changes afterwards.
type body [][]byte

// A lister is a format whose requests hold the conversation as one list.
type lister interface {
	// list returns the items for the entries from start up to end. Those from 0 include what precedes them.
	list(a *attempt, start, end int) []any
}

// encodedList is the JSON of a transcript's first entries, each item with a comma after it. Encoding
// them again on every turn takes 1.5 ms once a conversation holds 1 MB (BenchmarkTurn).
type encodedList struct {
	json    []byte
	entries int
	replay  replay
}

// withList returns the body that holds some options, and the conversation as the member of this name.
func withList(a *attempt, options any, name string, f lister) body {
	t, kept := a.transcript, &a.transcript.encoded
	if kept.replay != a.replay() {
		*kept = encodedList{replay: a.replay()}
	}
	if settled := t.settled(); settled > kept.entries {
		kept.json = append(kept.json, unwrapped(f.list(a, kept.entries, settled))...)
		kept.json, kept.entries = append(kept.json, ','), settled
	}
	head := fmt.Appendf(bytes.TrimSuffix(marshal(options), []byte("}")), ",%q:[", name)
	return body{head, kept.json, unwrapped(f.list(a, kept.entries, len(t.entries))), []byte("]}")}
}

// unwrapped encodes items without the brackets of their list.
func unwrapped(items []any) []byte {
	if len(items) == 0 {
		return nil
	}
	list := marshal(items)
	return list[1 : len(list)-1]
}

// settled counts the entries before the last reply that has an answer. No later entry changes how those are sent.
func (t *transcript) settled() int {
	answered := false
	for i := len(t.entries) - 1; i > 0; i-- {
		if t.entries[i].Role != orchestrator.Assistant {
			answered = true
		} else if answered && t.entries[i-1].Role != orchestrator.Assistant {
			return i
		}
	}
	return 0
}
