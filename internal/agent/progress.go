package agent

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"regexp"
	"strings"
	"sync"

	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/tools/correct"
	"dsr/orchestrator"
)

// replyKind says what a model's reply amounts to.
type replyKind int

const (
	replyAnswer replyKind = iota
	replyCalls
	replyCut    // the output limit ended it
	replyEmpty  // it has neither text nor calls
	replyMarkup // it is a call that the server left as text
)

func kindOf(reply orchestrator.Message) replyKind {
	switch {
	case reply.Failed:
		return replyCut
	case len(reply.Calls) > 0:
		return replyCalls
	case strings.TrimSpace(reply.Text) == "":
		return replyEmpty
	case holdsCallMarkup(reply.Text):
		return replyMarkup
	}
	return replyAnswer
}

// progress is how far an agent has come in the round under way.
type progress struct {
	turns int
	// streak counts the replies in a row that were of the last one's kind.
	lastReply replyKind
	streak    int
	gaveUp    *orchestrator.Failure

	// seen counts how often each call has had each result, since a pair was last new.
	seen    map[uint64]int
	recent  []uint64
	repeats int
}

func (p *progress) replied(reply orchestrator.Message) {
	p.turns++
	if kind := kindOf(reply); kind != p.lastReply {
		p.lastReply, p.streak = kind, 0
	}
	p.streak++
	for _, call := range reply.Calls {
		if p.lastReply == replyCut || correct.Name(call.Name) != toolname.GiveUp {
			continue
		}
		p.gaveUp = orchestrator.Failf(orchestrator.CauseGaveUp, "the agent gave up: %s", reasonIn(call.Arguments))
	}
}

// reasonIn never fails: however badly it is put, giving up must not read as success.
func reasonIn(arguments string) string {
	toolbox := correct.Toolbox{Find: func(string) tools.Tool { return GiveUpTool() }}
	var in giveUpInput
	_ = json.Unmarshal([]byte(correct.Call(toolname.GiveUp, arguments, toolbox).Arguments), &in)
	return cmp.Or(in.Reason, "no reason given")
}

// inARow returns how many of the latest replies were of a kind.
func (p *progress) inARow(kind replyKind) int {
	if p.lastReply != kind {
		return 0
	}
	return p.streak
}

var seed = maphash.MakeSeed()

// answered counts repeats. Anything new clears them, so running the same test
// between different edits is not being stuck, but going round a loop is.
func (p *progress) answered(call orchestrator.Call, result string) {
	key := maphash.Comparable(seed, [...]string{call.Name, call.Arguments, result})
	if p.seen == nil {
		p.seen = map[uint64]int{}
	}
	if _, known := p.seen[key]; !known || waits(call) {
		for _, old := range p.recent {
			p.seen[old] = 0
		}
		p.recent = p.recent[:0]
	}
	p.seen[key]++
	p.recent, p.repeats = append(p.recent, key), p.seen[key]
}

var sleepCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\b|\\n)sleep[ (",]+[\d.$]`) })

// waits reports whether a call runs a command that sleeps. An agent that polls gets
// the same result until the job ends, so only its turns and its time bound it.
func waits(call orchestrator.Call) bool {
	return strings.Contains(call.Arguments, "sleep") && correct.Name(call.Name) == toolname.Bash &&
		sleepCommand().MatchString(call.Arguments)
}
