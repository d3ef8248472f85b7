package agent

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dsr/internal/catalog"
	"dsr/internal/llm"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

type files map[string]string

func (f files) WriteFile(path string, data []byte) error {
	f[path] = string(data)
	return nil
}

var scratchPath = regexp.MustCompile(`\$TMPDIR/\S+\.txt`)

func TestCutOutputIsKeptInAFile(t *testing.T) {
	r, scratch := newRig(t, calls("bash {}"), says("Done.")), files{}
	r.Scratch = scratch
	r.add("bash", tools.Result{Text: "the head", Whole: "the head and the rest"})
	r.answers("Done.")
	named := scratchPath.FindString(r.requests[1].History.Messages()[2].Text)
	equal(t, []string{scratch[named]}, "the head and the rest")
}

// longTask returns an agent that loads a skill, asks a child, and then runs 60 commands. Each result has 9 KB.
func longTask(t *testing.T, answer llm.Reply) (*rig, files) {
	r, scratch := newRig(t), files{}
	r.Scratch = scratch
	opening := []string{"tool_router_activate {}", "subagent {}", `read {"path":"a/SKILL.md"}`}
	for _, name := range []string{"tool_router_activate", "subagent", "read", "bash"} {
		r.add(name, tools.Result{Text: strings.Repeat(name[:4]+" text ", 900)})
	}
	r.script = func(n int, _ llm.Request) (llm.Reply, error) {
		reply := answer
		switch {
		case n == 0:
			reply.Message.Calls = calls(opening...).Message.Calls
		case n <= 60:
			reply.Message.Calls = calls(fmt.Sprintf(`bash {"command":"%d"}`, n)).Message.Calls
		}
		return reply, nil
	}
	r.answers(answer.Message.Text)
	return r, scratch
}

// inputCost returns what the requests cost, in bytes at the full price, if each reuses what it shares with the last.
func (r *rig) inputCost(cachedShare float64) (cost float64) {
	var before []orchestrator.Message
	for _, request := range r.requests {
		messages, shared := request.History.Messages(), 0
		for shared < len(before) && before[shared].Text == messages[shared].Text {
			shared++
		}
		cost += cachedShare*float64(size(messages[:shared])) + float64(size(messages[shared:]))
		before = messages
	}
	return cost
}

func TestOldResultsBecomeStubsWhenThatPays(t *testing.T) {
	signed := says("Done.")
	signed.Message.Native = []byte(`{"v":1,"seal":"x","items":[{"kind":"thought","raw":{}}]}`)
	whole, scratch := longTask(t, signed)
	if len(scratch) > 0 {
		t.Error("signed reasoning was voided")
	}
	for share, most := range map[float64]float64{0: 1, 0.02: 1, 0.1: 0.8, 1: 0.5} {
		priced := says("Done.")
		priced.Price = &catalog.Price{Input: 1, Cached: share}
		r, _ := longTask(t, priced)
		ratio := r.inputCost(share) / whole.inputCost(share)
		t.Logf("cached input at %v of the price: %.0f%% of the cost without stubs", share, 100*ratio)
		if ratio > most {
			t.Error("that is too much")
		}
	}
}

func TestStubsSpareWhatCannotBeHadAgainAndNameTheirFiles(t *testing.T) {
	r, scratch := longTask(t, says("Done."))
	var results []string
	for _, m := range r.requests[len(r.requests)-1].History.Messages() {
		if m.Role == orchestrator.Tool {
			results = append(results, m.Text)
		}
	}
	for _, kept := range slices.Concat(results[:3], results[len(results)-recentTurns:]) {
		equal(t, []int{len(kept)}, 9000)
	}
	equal(t, []string{scratch[scratchPath.FindString(results[3])]}, results[len(results)-1])

	before, again := r.Conversation.history.Size(), files{}
	r.resume()
	r.Scratch = again
	r.answers("Done.")
	if r.Conversation.history.Size() != before || !maps.Equal(again, scratch) {
		t.Error("a resumed agent has another history, or lacks the files")
	}
}

// compacted returns an agent that has filled its window, and the message that its notes ended up in.
func compacted(t *testing.T, notes ...llm.Reply) (r *rig, message string) {
	r = newRig(t)
	r.add("write", tools.Result{Text: "written"})
	r.add("bash", tools.Result{Text: strings.Repeat("output ", 2000), Failed: true})
	r.Changed = func(context.Context) []string { return []string{"generated.go"} }
	script := slices.Concat([]llm.Reply{calls(`Write {"path":"a.go"}`), calls(`bash {"command":"make"}`)}, notes)
	script[1].Window = 4000
	r.script = func(n int, _ llm.Request) (llm.Reply, error) { return append(script, says("Done."))[n], nil }
	r.answers("Done.")
	return r, r.requests[len(r.requests)-1].History.Messages()[0].Text
}

func TestCompactionReusesTheCachedPrefix(t *testing.T) {
	notes := strings.Repeat("Notes. ", 20)
	r, message := compacted(t, says(notes))
	before, request := r.requests[1], r.requests[2]
	if request.System != before.System || len(request.Tools) != len(before.Tools) || request.CacheKey != before.CacheKey {
		t.Errorf("got %+v", request)
	}
	equal(t, []int{len(request.History.Messages())}, 6)
	for _, want := range []string{"the task", notes[:50], "so far: a.go, generated.go", "failed: make"} {
		if !strings.Contains(message, want) {
			t.Errorf("%q is not in %q", want, message)
		}
	}
}

func TestWhatIsNoNotesIsAskedForAgain(t *testing.T) {
	for _, first := range []llm.Reply{says("Let me continue"), says(""), calls("bash {}")} {
		_, message := compacted(t, first, says("Real notes."))
		if !strings.Contains(message, "Real notes.") || strings.Contains(message, "Let me") {
			t.Errorf("got %q", message)
		}
		if _, message = compacted(t, first, first); !strings.Contains(message, "a.go") {
			t.Errorf("the changed files are lost: %q", message)
		}
	}
}
