package agent

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"

	"dsr/internal/catalog"
	"dsr/internal/toolname"
	"dsr/orchestrator"
)

const (
	// recentTurns is how many of the latest turns always keep their results.
	recentTurns = 8
	// A result below leastStubbed bytes stays, and a batch frees at least leastFreed.
	leastStubbed, leastFreed = 1 << 10, 32 << 10
	// usualCacheShare is what cached input mostly costs, as a share of the input price.
	usualCacheShare = 0.1
)

// Scratch is where an agent keeps text for its model to read. A path may start with $TMPDIR.
type Scratch interface {
	WriteFile(path string, data []byte) error
}

// save keeps a text in a file that is named by its content, so that a later round
// can put it back under the same name.
func (a *Agent) save(text string) (path string, ok bool) {
	if a.Scratch == nil {
		return "", false
	}
	sum := sha256.Sum256([]byte(text))
	path = fmt.Sprintf("$TMPDIR/output-%x.txt", sum[:6])
	return path, a.Scratch.WriteFile(path, []byte(text)) == nil
}

// restoreStubbed writes the files that stubs name, since $TMPDIR lasts for one round.
func (a *Agent) restoreStubbed() {
	for _, text := range a.Conversation.stubbed {
		a.save(text)
	}
}

// longResult is a tool's result that a stub may replace.
type longResult struct {
	index int // in the history
	turn  int
	// offset is the size of the history before it.
	offset int
}

// mayStub reports whether a result is one that the model can do without. What a skill
// or a child said can't be had again by running something.
func (c callRecord) mayStub() bool {
	return c.tool != toolname.Subagent && c.tool != toolname.Activate && path.Base(c.summary) != "SKILL.md"
}

// stubOldResults replaces old results by stubs, once carrying them has cost as much as
// that will. It voids the cache from the first of them on, and so is done in batches.
func (a *Agent) stubOldResults() {
	c := a.Conversation
	messages := c.history.Messages()
	var old []longResult
	freed, carried := 0, 0
	for _, result := range c.long {
		age := c.replies - result.turn - recentTurns
		if age < 0 {
			break
		}
		size := len(messages[result.index].Text)
		old, freed, carried = append(old, result), freed+size, carried+size*(age+1)
	}
	if freed < leastFreed || a.Scratch == nil || a.bound {
		return
	}
	cached, uncached := cachePrices(a.price)
	resent := c.history.Size() - old[0].offset - freed
	if float64(carried)*cached < float64(resent)*(uncached-cached) {
		return
	}
	a.bound = c.history.Bound()
	if a.bound {
		return
	}
	stubs := map[string]string{}
	for _, result := range old {
		m := messages[result.index]
		if path, ok := a.save(m.Text); ok {
			stubs[m.CallID] = a.Prompts.Text("stub", "size", strconv.Itoa(len(m.Text)), "file", path)
		}
	}
	if len(stubs) > 0 {
		a.Emit(orchestrator.Event{Kind: orchestrator.KindStubbed, Stubs: stubs})
	}
}

// cachePrices returns what input costs when the provider has it cached, and when not.
func cachePrices(price *catalog.Price) (cached, uncached float64) {
	if price == nil || price.Input == 0 {
		return usualCacheShare, 1
	}
	return price.Cached, max(price.Input, price.CacheWrite)
}

// applyStubs puts stubs, by call id, in place of results.
func (c *Conversation) applyStubs(stubs map[string]string) {
	messages := slices.Clone(c.history.Messages())
	for i, m := range messages {
		if stub, ok := stubs[m.CallID]; ok {
			c.stubbed = append(c.stubbed, m.Text)
			messages[i].Text = stub
		}
	}
	c.rewrite(messages)
}
