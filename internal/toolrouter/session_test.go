package toolrouter

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"dsr/internal/toolname"
)

func TestNothingIsOfferedWithNothingToFind(t *testing.T) {
	t.Parallel()
	server := newFakeServer(t, "get")
	newWorld(t, "").agent(SessionOptions{}).wantOffer("")
	for _, rules := range []string{`"mcp__s__*": {policy: disabled}`,
		`"*": {policy: always}, "mcp__s__*": {policy: disabled}`} {
		w := newWorld(t, server.settings(rules))
		w.agent(SessionOptions{}).wantOffer("")
		if w.router.Inventory(t.Context()).Servers[0].State != ServerDisabled || server.requests.Load() > 0 {
			t.Errorf("%s: a server with no enabled tool was started", rules)
		}
	}
	newWorld(t, server.settings(`"mcp__s__*": {policy: always}`)).agent(SessionOptions{}).wantOffer("get")
	newWorld(t, server.settings(`"*": {policy: disabled}, "tool:mcp__s__get": `+
		`{policy: always}`)).agent(SessionOptions{}).wantOffer("get")
}

func TestDiscoverActivateCall(t *testing.T) {
	t.Parallel()
	server := newFakeServer(t, "get_widget", "polish")
	w := newWorld(t, server.settings(`mcp__s__polish: {category: workshop, aliases: [make shiny]}, `+
		`"mcp__other__*": {policy: always}`))
	a, other := w.agent(SessionOptions{}), w.agent(SessionOptions{})
	if err := w.router.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	a.wantOffer("discover activate")
	a.call("mcp__s__polish", "", true, "not active", toolname.Discover)
	if server.requests.Load() > 0 {
		t.Fatal("the server was called before anything needed it")
	}

	a.call(toolname.Discover, "xylophone", false, "Nothing matches", "s, workshop")
	a.call(toolname.Discover, "tool router discover", false, "Nothing matches")
	a.wantOffer("discover activate")
	a.call(toolname.Discover, "make shiny", false, "tool:mcp__s__polish [workshop] Works on a widget", toolname.Activate)
	a.wantOffer("discover activate")
	a.call("mcp__s__polish", "", true, `with the id "tool:mcp__s__polish"`)
	a.call(toolname.Activate, "tool:mcp__s__polsh", true, `did you mean "mcp__s__polish"?`)
	a.call(toolname.Activate, "tool:bash", true, "is built in")
	a.call(toolname.Activate, "tool:mcp__s__polish", false)
	a.call(toolname.Activate, "mcp__s__get_widget", false)
	a.call(toolname.Activate, "tool:mcp__s__polish", false)
	a.wantOffer("discover activate polish get_widget")
	a.call("mcp__s__polish", "", false, "ran polish")
	a.call(toolname.Discover, "polish", false, "already in your list")
	a.call(toolname.Deactivate, "tool:mcp__s__polish", true, "only when --tools names it")

	other.wantOffer("discover activate")
	other.call("mcp__s__polish", "", true, "not active")
	if got := other.Refuse("bash") + other.Refuse("mcp__other__x"); got != "" || server.calls.Load() != 1 {
		t.Errorf("refused %q after %d calls", got, server.calls.Load())
	}
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	server := newFakeServer(t, "banned", "free", "hidden", "usual")
	a := newWorld(t, server.settings(`mcp__s__banned: {policy: disabled}, mcp__s__free: {policy: unmanaged}, `+
		`mcp__s__usual: {policy: always}`)).
		agent(SessionOptions{Named: []string{toolname.Deactivate}})
	a.wantOffer("free usual discover activate deactivate")
	a.call(toolname.Discover, "widget", false, "mcp__s__hidden", "!banned")
	a.call(toolname.Activate, "tool:mcp__s__banned", true, "disabled")
	a.Restore("tool:mcp__s__banned", Active)
	a.call("mcp__s__banned", "", true, "disabled")
	a.call(toolname.Deactivate, "tool:mcp__s__free", true, "unmanaged")
	a.call(toolname.Deactivate, toolname.Discover, true, "is built in")

	stale := a.Tools(t.Context())[1]
	a.call(toolname.Deactivate, "tool:mcp__s__usual", false)
	a.wantOffer("free discover activate deactivate")
	if result := stale.Run(t.Context(), nil); !result.Failed || result.Refusal == "" || server.calls.Load() > 0 {
		t.Errorf("a tool ran after it was deactivated: %+v", result)
	}
	a.call(toolname.Activate, "tool:mcp__s__usual", false)
	a.wantOffer("free discover activate deactivate usual")
}

func TestOnlyBuiltInsThatAreNotCoreCanBeDisabled(t *testing.T) {
	t.Parallel()
	cfg := newWorld(t, `tools: {"*": {policy: disabled}, "router_*": {policy: on-demand}}`).router.opts.Config
	if got := fmt.Sprint(DisabledBuiltIns(cfg), PolicyOf(cfg, "bash"), " ",
		PolicyOf(cfg, "router_mode")); got != "[subagent]core always" {
		t.Errorf("got %s", got)
	}
}

func TestTheAgentsCeilingWins(t *testing.T) {
	t.Parallel()
	server := newFakeServer(t, "get", "get_more", "put", "put_more")
	w := newWorld(t, server.settings(""))
	w.agent(only("read")).wantOffer("")
	if server.requests.Load() > 0 {
		t.Error("a server started for an agent that may use none of its tools")
	}
	w.agent(only("mcp__s__put*")).wantOffer("put put_more")
	w.agent(SessionOptions{Named: []string{"mcp__s"}}).wantOffer("get get_more put put_more")

	w = newWorld(t, server.settings(`mcp__s__get: {policy: always}, mcp__s__put: {policy: unmanaged}`))
	none := w.agent(only())
	none.Restore("tool:mcp__s__get_more", Active)
	none.wantOffer("")
	none.call("mcp__s__put", "", true, "--tools")
	none.call(toolname.Discover, "widget", true, "--tools")

	reader := w.agent(SessionOptions{ReadOnly: true})
	reader.wantOffer("get discover activate")
	reader.call(toolname.Discover, "widget", false, "get_more", "!put")
	reader.call(toolname.Activate, "tool:mcp__s__put_more", true, "read-only")
	reader.call("mcp__s__put", "", true, "read-only")
	if server.calls.Load() > 0 {
		t.Error("a refused tool ran")
	}
}

func TestActivationOnlyAppendsAndAResumedAgentGetsTheSameBytes(t *testing.T) {
	t.Parallel()
	names := strings.Fields("a b c d e f")
	w := newWorld(t, newFakeServer(t, names...).settings(`mcp__s__c: {policy: always}, mcp__s__d: {policy: always}`))
	for seed := range uint64(20) {
		random, opts := rand.New(rand.NewPCG(seed, 0)), SessionOptions{Named: []string{toolname.Deactivate}}
		a := w.agent(opts)
		a.call(toolname.Discover, "widget", false)
		for range 12 {
			before, verb := definitions(a.Tools(t.Context())),
				[]string{toolname.Activate, toolname.Activate, toolname.Deactivate}[random.IntN(3)]
			a.call(verb, "tool:mcp__s__"+names[random.IntN(len(names))], false)
			after := definitions(a.Tools(t.Context()))
			if verb == toolname.Activate && !strings.HasPrefix(after, before) {
				t.Fatalf("seed %d: activation changed earlier bytes", seed)
			}
			resumed := w.agent(opts)
			for _, change := range a.changes {
				resumed.Restore(change[0], change[1])
			}
			if definitions(resumed.Tools(t.Context())) != after || len(resumed.changes) > 0 {
				t.Fatalf("seed %d: %q resumed as %q, and recorded %v", seed, a.offer(), resumed.offer(), resumed.changes)
			}
		}
	}
}

func manyNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("tool", i)
	}
	return names
}

func TestTheFirstOfferDoesNotGrowWithTheTools(t *testing.T) {
	t.Parallel()
	few := newWorld(t, newFakeServer(t, manyNames(37)...).settings("")).agent(SessionOptions{})
	many := newWorld(t, newFakeServer(t, manyNames(1000)...).settings("")).agent(SessionOptions{})
	if a, b := definitions(few.Tools(t.Context())), definitions(many.Tools(t.Context())); a != b || len(a) >= 650 {
		t.Errorf("%d bytes for 37 tools and %d for 1,000", len(a), len(b))
	}
	if found := many.call(toolname.Discover, "widget", false); strings.Count(found, "tool:") != MaxFound {
		t.Errorf("an unbounded result:\n%s", found)
	}
}

func TestAChangingListIsFollowed(t *testing.T) {
	t.Parallel()
	server := newFakeServer(t, "middle", "old")
	a := newWorld(t, server.settings(`"mcp__s__*": {policy: always}`)).agent(SessionOptions{})
	a.wantOffer("middle old")
	server.RemoveTools("old")
	server.add("added")
	for deadline := time.Now().Add(30 * time.Second); a.offer() != "middle added"; {
		if a.call("mcp__s__middle", "", false); time.Now().After(deadline) {
			t.Fatalf("offered %q", a.offer())
		}
	}
	a.call("mcp__s__old", "", true, "has no tool")
}

func TestAServerThatFailsStopsTheRunOnlyIfRequired(t *testing.T) {
	t.Parallel()
	const settings = "mcpServers: {s: {url: %q}, bad: {command: 'false', required: %v}, slow: {command: sleep, " +
		"args: ['600'], required: %[2]v, startTimeout: %s}}"
	server := newFakeServer(t, "get")
	w := newWorld(t, fmt.Sprintf(settings, server.url, true, "10m"))
	wantText(t, fmt.Sprint(w.router.Start(t.Context())), `required MCP server "bad": stopped (exit status 1)`)

	w = newWorld(t, fmt.Sprintf(settings, server.url, false, "50ms"))
	if err := w.router.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		a := w.agent(SessionOptions{})
		a.call(toolname.Discover, "widget", false, "tool:mcp__s__get", `Unavailable: MCP server "bad"`,
			`"slow": no answer in 50ms`, "!hint")
		a.call(toolname.Activate, "tool:mcp__bad__x", true, "exit status 1")
		wantText(t, a.statesOf("server:bad")+" "+a.statesOf("server:s"), "failed ready")
	}
	if len(w.warnings) != 2 {
		t.Errorf("warnings = %q", w.warnings)
	}
}

func TestOddNamesBecomeLegalAndStillWork(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long_", 20)
	odd := []string{"files.read", "files_read", "files.erase", long + "a", long + "b"}
	a := newWorld(t, newFakeServer(t,
		odd...).settings(`"mcp__s__*": {policy: always}, mcp__s__files.erase: {policy: disabled}`)).agent(SessionOptions{})
	for _, name := range odd {
		a.call(toolName("s", name), "", name == "files.erase",
			map[bool]string{false: "ran " + name, true: "disabled"}[name == "files.erase"])
	}
	// Settings and journals hold these names, so they must never change.
	if got := toolName("s", "files.read") + " " +
		toolName("s", "files_read"); got != "mcp__s__files_read_eadf6d7c mcp__s__files_read" {
		t.Errorf("names = %s", got)
	}
	a = newWorld(t, newFakeServer(t,
		odd...).settings(`"mcp__s__*": {policy: disabled}, mcp__s__files.read: {policy: always}`)).agent(SessionOptions{})
	a.call(toolName("s", "files.read"), "", false, "ran files.read")
}

func FuzzToolName(f *testing.F) {
	f.Add("a__b", "c", "a", "b__c")
	f.Add("a_", "b", "a", "_b")
	f.Add("a.b", "读", "a_b", "写")
	f.Add(strings.Repeat("s", 70), "x", strings.Repeat("s", 71), "x")
	legal := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	f.Fuzz(func(t *testing.T, server, tool, server2, tool2 string) {
		name := toolName(server, tool)
		if !legal.MatchString(name) || !strings.HasPrefix(name, namePrefix(server)) {
			t.Errorf("illegal name %q", name)
		}
		if name == toolName(server2, tool2) && (server != server2 || tool != tool2) {
			t.Errorf("two tools are named %q", name)
		}
	})
}

func BenchmarkDiscover1000(b *testing.B) {
	a := newWorld(b, newFakeServer(b, manyNames(1000)...).settings("")).agent(SessionOptions{})
	a.call(toolname.Discover, "widget", false)
	for b.Loop() {
		a.discover(b.Context(), queryInput{"work on the widgets"})
	}
}
