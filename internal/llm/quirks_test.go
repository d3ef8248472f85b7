package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

func saying(content, finish string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{"content":%q},"finish_reason":%q}]}`, content, finish)
}

func TestReasoningAloneIsNoAnswerAndIsPaidFor(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider, func(t *testing.T) {
			s := script(scripted.Turn{Reasoning: "I should edit the file."})
			s.Usage = &scripted.Usage{Input: 100, Output: 70}
			k := newConversation(connect(t, scripted.New(s)), route)
			_ = k.fails(t, orchestrator.CauseRoute, "empty but for its reasoning (7 tries)")
			if len(k.wasted) != 7 || k.wasted[0].OutputTokens != 70 || k.wasted[0].CostUSD == 0 {
				t.Errorf("wasted %+v", k.wasted)
			}
		})
	}
}

func TestALostToolCallIsAskedForAgain(t *testing.T) {
	for name, first := range map[string]string{
		"announced": saying("Let me look.", "tool_calls"),
		"malformed": saying("Let me look.", "function_call_filter: MALFORMED_FUNCTION_CALL"),
		"refused":   `{"error":{"message":"arguments do not fit","type":"invalid_request_error","code":"tool_use_failed"}}`,
		"unclosed":  saying("<think>Let me look.", "stop"),
	} {
		bubble(t, name, func(t *testing.T) {
			next := first
			k := newConversation(connect(t, handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
				fmt.Fprint(w, sse(next))
				next = okChunk
			})), local)
			if got := k.next(t).Message.Text; got != "ok" {
				t.Errorf("%q passed for the answer", got)
			}
		})
	}
}

func TestAClosingCountStandsForAFinishReason(t *testing.T) {
	const count = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":30}}`
	c, _ := playing(always(sse(saying("hi", ""), count, "[DONE]")))
	k := newConversation(c, local)
	if reply := k.next(t); reply.Message.Text != "hi" || reply.Cut {
		t.Errorf("got %+v", reply)
	}
	k.grant = 30
	if !k.next(t).Cut {
		t.Error("a reply that used all of its limit is not Cut")
	}
	for _, broken := range []string{sse(saying("hi", ""), count), sse(count, saying("hi", ""), "[DONE]")} {
		c, _ = playing(always(broken))
		_ = newConversation(c, local).fails(t, orchestrator.CauseRoute, "ended before")
	}
}

func TestTaggedReasoningIsNoPartOfTheAnswer(t *testing.T) {
	c, sent := playing(always(sse(saying("\n<thi", ""), saying("nk>\nHm.\n</think>\n\nUse <think>.", "stop"))))
	k := newConversation(c, local)
	if m := k.next(t).Message; m.Text != "Use <think>." || m.Reasoning != "\nHm.\n" {
		t.Errorf("got %+v", m)
	}
	k.reload(t)
	if k.next(t); !bytes.Contains(*sent, []byte(`"content":"\n<think>\nHm.\n</think>\n\nUse <think>."}`)) {
		t.Errorf("it did not go back as it came: %s", *sent)
	}
}

func TestABrokerNeverChargesMoreThanTheQuote(t *testing.T) {
	const input, output = 20.0, 100.0 // five times the table's
	bubble(t, "dear upstream", func(t *testing.T) {
		k := newConversation(connect(t, handle(func(w http.ResponseWriter, _ *http.Request, body string) {
			var req struct {
				Provider struct {
					Cap *struct{ Prompt, Completion float64 } `json:"max_price"`
				}
			}
			_ = json.Unmarshal([]byte(body), &req)
			if most := req.Provider.Cap; most != nil && (most.Prompt < input || most.Completion < output) {
				http.Error(w, `{"error":{"message":"No endpoints found that satisfy the max price for this request","code":404}}`,
					http.StatusNotFound)
				return
			}
			fmt.Fprint(w, sse(saying("ok", "stop"),
				fmt.Sprintf(`{"usage":{"prompt_tokens":50,"completion_tokens":1000,"cost":%g}}`, (50*input+1000*output)/1e6)))
		})), router)
		k.grant = 1000
		for range 2 {
			cost := k.next(t).Usage.CostUSD
			if q := k.quotes[len(k.quotes)-1]; cost > q.InputUSD+1000*q.OutputTokenUSD {
				t.Errorf("paid %g on the quote %+v", cost, q)
			}
		}
		if k.wantNotice(t, "no upstream within 4 times"); len(k.quotes) != 4 {
			t.Errorf("%d requests; want two refusals, remembered", len(k.quotes))
		}
	})
}

// ollama has a window of 4096 tokens, and answers whatever it is sent. Its count
// is that of the messages that it kept.
func ollama(bytesEach int, chats *int) http.Handler {
	return handle(func(w http.ResponseWriter, r *http.Request, body string) {
		if r.URL.Path == "/api/ps" {
			fmt.Fprint(w, `{"models":[{"name":"other:latest","context_length":9},{"name":"toy:latest","context_length":4096}]}`)
			return
		}
		*chats++
		counted := len(body) / bytesEach
		if counted > 4096 {
			counted = 300
		}
		fmt.Fprint(w, sse(saying("ok", "stop"),
			fmt.Sprintf(`{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d,"completion_tokens":1}}`, counted)))
	})
}

func TestSilentTruncationIsAnOverflow(t *testing.T) {
	for _, route := range []tiers.Route{local, {Provider: "ollama", Model: "toy"}} {
		ask := func(c *Client, size int) *conversation {
			k := newConversation(c, route)
			k.History.Append(user(strings.Repeat("x", size)))
			return k
		}
		bubble(t, route.Provider, func(t *testing.T) {
			var chats int
			c := connect(t, ollama(4, &chats))
			for range 2 {
				_ = ask(c, 20_000).fails(t, orchestrator.CauseContext, "4096 tokens")
			}
			if window := ask(c, 9000).next(t).Window; window != 4096 || chats != 2 {
				t.Errorf("window %d after %d requests; want 4096, and nothing sent that can't fit", window, chats)
			}
			_ = ask(connect(t, ollama(1, &chats)), 9000).fails(t, orchestrator.CauseContext, "4096 tokens")
		})
	}
}

func TestAStallIsAnnouncedAndNotSatThroughTwice(t *testing.T) {
	for stall, want := range map[scripted.Break]time.Duration{scripted.Mute: DefaultIdleTimeout,
		scripted.Stall: DefaultOutputTimeout} {
		bubble(t, string(stall), func(t *testing.T) {
			k := newConversation(connect(t, scripted.New(scripted.Script{Conversations: []scripted.Conversation{
				{Provider: "deepseek", Turns: []scripted.Turn{{Faults: []scripted.Fault{{Stream: stall, Times: -1}}}}},
				{Turns: []scripted.Turn{{Text: "Done."}}},
			}})), deepseek, local)
			start := time.Now()
			if reply := k.next(t); reply.Route != local || time.Since(start) != want {
				t.Errorf("%v answered after %v; want the fallback after %v", reply.Route, time.Since(start), want)
			}
			k.wantNotice(t, "no output for 1m0s; still waiting")
		})
	}
}
