package llm

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/testenv"
	"dsr/orchestrator"
	"dsr/tiers"
)

type recording struct {
	API, Text, Reasoning, Error string
	Calls                       []orchestrator.Call `json:"tool_calls"`
	Opaque                      []string            `json:"opaque_prefixes"`
	Usage                       *struct {
		Input, Cached, Output int
		Cost                  *float64
	}
}

// shredder returns a few bytes at a time.
type shredder struct {
	io.Reader
	rand *rand.Rand
	most int
}

func (s shredder) Read(p []byte) (int, error) {
	return s.Reader.Read(p[:min(len(p), 1+s.rand.IntN(s.most))])
}

func TestRecordings(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "streams"), "*.sse"))
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stream, _ := os.ReadFile(path)
			expected, _ := os.ReadFile(strings.TrimSuffix(path, "sse") + "json")
			var want recording
			if err := json.Unmarshal(expected, &want); err != nil {
				t.Fatal(err)
			}
			route := map[string]tiers.Route{"chat": local, "responses": openai, "messages": anthropic}[want.API]
			if strings.HasPrefix(filepath.Base(path), "openrouter") {
				route = router
			}
			for seed, most := range []int{1 << 20, 1, 7, 300} {
				body := stream
				if seed == 2 {
					body = bytes.ReplaceAll(stream, []byte("\n"), []byte("\r\n"))
				}
				c, sent := playing(func() io.Reader {
					return shredder{bytes.NewReader(body), rand.New(rand.NewPCG(uint64(seed), 0)),
						most}
				})
				want.check(t, newConversation(c, route), sent, stream)
			}
			if want.Error == "" {
				want.checkEveryCut(t, route, stream)
			}
		})
	}
}

func (want recording) check(t *testing.T, k *conversation, sent *[]byte, stream []byte) {
	var usage orchestrator.Usage
	if want.Error != "" {
		_ = k.fails(t, orchestrator.CauseRoute, want.Error)
		usage = k.wasted[0]
	} else {
		reply := k.next(t)
		if m := reply.Message; m.Text != want.Text || m.Reasoning != want.Reasoning || !slices.Equal(m.Calls, want.Calls) ||
			reply.Cut {
			t.Fatalf("got %+v\nwant %+v", reply, want)
		}
		usage = reply.Usage
		k.History.Append(user("go on"))
		k.reload(t)
		k.next(t)
		want.checkReplay(t, *sent, stream)
	}
	if u := want.Usage; u != nil &&
		(usage.InputTokens != u.Input || usage.CachedTokens != u.Cached || usage.OutputTokens != u.Output ||
			u.Cost != nil && math.Abs(usage.CostUSD-*u.Cost) > 1e-12) {
		t.Errorf("usage %+v; want %+v", usage, *u)
	}
}

func (want recording) checkReplay(t *testing.T, request, stream []byte) {
	var values []string
	for dec := json.NewDecoder(bytes.NewReader(request)); ; {
		token, err := dec.Token()
		if err != nil {
			break
		}
		if s, ok := token.(string); ok {
			values = append(values, s)
		}
	}
	if !json.Valid(request) || want.Reasoning != "" && !slices.Contains(values, want.Reasoning) {
		t.Errorf("the reasoning did not go back unchanged: %s", request)
	}
	for _, prefix := range want.Opaque {
		whole := func(s string) bool { return strings.HasPrefix(s, prefix) && bytes.Contains(stream, []byte(s+`"`)) }
		if !slices.ContainsFunc(values, whole) {
			t.Errorf("%s… did not go back whole: %s", prefix, request)
		}
	}
}

// checkEveryCut ends the stream early, and wants an error or the whole reply.
func (want recording) checkEveryCut(t *testing.T, route tiers.Route, stream []byte) {
	for end := 0; end < len(stream); end += 1 + len(stream)/40 {
		c, _ := playing(always(string(stream[:end])))
		if reply, err := newConversation(c, route).try(t.Context()); err == nil &&
			(reply.Message.Text != want.Text || !slices.Equal(reply.Message.Calls, want.Calls)) {
			t.Fatalf("the first %d bytes passed for a reply: %+v", end, reply.Message)
		}
	}
}

func fragments(pieces ...string) string {
	var events []string
	for _, piece := range pieces {
		events = append(events, `{"choices":[{"delta":{"tool_calls":[`+piece+`]}}]}`)
	}
	return sse(append(events, `{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`)...)
}

func TestParallelCallsAreToldApart(t *testing.T) {
	const (
		first = `"function":{"name":"f","arguments":"{\"a\":1}"}}`
		again = `"function":{"name":"f","arguments":"{\"b\":2}"}}`
		headA = `"function":{"name":"f","arguments":"{\"a\""}}`
		headB = `"function":{"name":"f","arguments":"{\"b\""}}`
		tailA = `"function":{"arguments":":1}"}}`
		tailB = `"function":{"name":"","arguments":":2}"}}`
	)
	for name, pieces := range map[string][]string{
		"no index": {`{"id":"x",` + headA, `{` + tailA, `{"id":"y",` + headB, `{` + tailB},
		"all at index 0": {`{"index":0,"id":"x",` + headA, `{"index":0,` + tailA, `{"index":0,"id":"y",` + headB,
			`{"index":0,"id":"",` + tailB},
		"interleaved": {`{"index":1,"id":"x",` + headA, `{"index":2,"id":"y",` + headB, `{"index":1,` + tailA,
			`{"index":2,` + tailB},
		"interleaved by id": {`{"index":0,"id":"x",` + headA, `{"index":0,"id":"y",` + headB, `{"index":0,"id":"x",` + tailA,
			`{"id":"y",` + tailB},
		"no index and no id": {`{` + first + `,{` + again},
		"one id for both":    {`{"index":0,"id":"x",` + first, `{"index":1,"id":"x",` + again},
		"an id a fragment": {`{"index":0,"id":"x",` + headA, `{"index":0,"id":"z",` + tailA,
			`{"index":1,"id":"y",` + again},
		"name repeated": {`{"index":0,"id":"x",` + headA,
			`{"index":0,"id":"x","function":{"name":"f","arguments":":1}"}}`, `{"index":1,` + again},
		"object arguments": {`{"id":"x","function":{"name":"f","arguments":{"a":1}}}`, `{"id":7,` + again,
			`{"index":5,"function":{}}`},
	} {
		c, _ := playing(always(fragments(pieces...)))
		k := newConversation(c, local)
		ids := map[string]bool{"": true}
		for range 2 {
			calls := k.next(t).Message.Calls
			if len(calls) != 2 || calls[0].Name+calls[0].Arguments+calls[1].Name+calls[1].Arguments != `f{"a":1}f{"b":2}` {
				t.Fatalf("%s: got %+v", name, calls)
			}
			ids[calls[0].ID], ids[calls[1].ID] = true, true
		}
		if len(ids) != 5 {
			t.Errorf("%s: four calls have the ids %v", name, ids)
		}
	}
}

func TestChatVariants(t *testing.T) {
	const hi = `{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]`
	counted := orchestrator.Usage{InputTokens: 9, CachedTokens: 4, OutputTokens: 3, Unpriced: true}
	for name, body := range map[string]string{
		"no DONE, unterminated": "\ufeffdata:" + hi +
			`,"error":null,"usage":{"prompt_tokens":9,"completion_tokens":3,"prompt_cache_hit_tokens":4}}`,
		"usage in the choice": sse("", `{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop",`+
			`"usage":{"prompt_tokens":9,"completion_tokens":3,"cached_tokens":4}}]}`),
		"reasoning in total": sse(hi+`,"usage":{"prompt_tokens":9}}`,
			`{"usage":{"prompt_tokens":9,"completion_tokens":1,"total_tokens":12,"cached_tokens":4}}`, `{"cut`),
		"content in parts": sse(`{"choices":[{"delta":{"content":[{"thinking":[{"text":"hm"}]},{"text":"hi"}]},` +
			`"finish_reason":"stop"}],"x_groq":{"usage":{"prompt_tokens":9,"completion_tokens":3,"cached_tokens":4}}}`),
		"not streamed": "\n\n" + `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],` +
			`"usage":{"prompt_tokens":9,"completion_tokens":3.0,"prompt_tokens_details":{"cached_tokens":4},"cost":{}}}`,
	} {
		c, _ := playing(always(body))
		if reply, err := newConversation(c, local).try(t.Context()); err != nil || reply.Message.Text != "hi" ||
			reply.Usage != counted {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestFinishReasons(t *testing.T) {
	for finish, cause := range map[string]orchestrator.Cause{
		"content_filter": orchestrator.CauseFiltered, "sensitive": orchestrator.CauseFiltered,
		"content_filter: OTHER":         orchestrator.CauseFiltered,
		"model_context_window_exceeded": orchestrator.CauseContext,
		"insufficient_system_resource":  orchestrator.CauseRoute, "network_error": orchestrator.CauseRoute,
		"": orchestrator.CauseRoute,
	} {
		c, _ := playing(always(sse(`{"choices":[{"delta":{"content":"half"},"finish_reason":"`+finish+`"}]}`, "[DONE]")))
		_ = newConversation(c, local).fails(t, cause, "")
	}
	c, _ := playing(always(sse(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`)))
	_ = newConversation(c, local).fails(t, orchestrator.CauseRoute, "empty")
}

func TestCutArgumentsAreFlaggedAndNeverSentBack(t *testing.T) {
	c, sent := playing(always(fragments(`{"id":"x","function":{"name":"write","arguments":"{\"content\":\"half of"}}`)))
	k := newConversation(c, local)
	if !k.next(t).Cut {
		t.Error("arguments that end early under finish reason tool_calls are not Cut")
	}
	if k.next(t); bytes.Contains(*sent, []byte("half of")) {
		t.Errorf("broken JSON went back: %s", *sent)
	}
}

func TestEncryptedReasoningFromTheLastEvent(t *testing.T) {
	const message = `{"type":"message","id":"m","role":"assistant","phase":"final_answer",` +
		`"content":[{"type":"output_text","text":"hi"}]}`
	c, sent := playing(always(sse(
		`{"type":"response.output_item.done","item":{"type":"reasoning","id":"r","summary":[]}}`,
		`{"type":"response.output_item.done","item":`+message+`}`,
		`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"r","summary":[],`+
			`"encrypted_content":"LATE"},`+message+`]}}`,
	)))
	k := newConversation(c, openai)
	k.next(t)
	if k.next(t); !bytes.Contains(*sent, []byte(`"encrypted_content":"LATE"},`+message)) {
		t.Errorf("sent %s", *sent)
	}
}

// FuzzStream checks that whatever a server sends, in any format, is an error or
// a reply that can be sent on in every format.
func FuzzStream(f *testing.F) {
	f.Add(fragments(`{"id":"x","function":{"name":"f","arguments":"{}"},"extra_content":{"k":1}}`))
	f.Add(sse(`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"a","signature":"s"}]}}]}`,
		okChunk))
	f.Add(`[{"error":{"code":400,"message":"maximum context length is 9000 tokens (10 in the messages)"}}]`)
	for _, stream := range cannedTurns {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, from := range formats {
			c, sent := playing(always(body))
			k := newConversation(c, from)
			reply, err := k.try(t.Context())
			if err != nil {
				continue
			}
			if u := reply.Usage; u.CostUSD < 0 || u.CachedTokens > u.InputTokens {
				t.Fatalf("usage %+v", u)
			}
			for _, to := range formats {
				k.Routes[0] = to
				_, _ = c.Complete(t.Context(), k.Request)
				if !json.Valid(*sent) {
					t.Fatalf("from %v to %v: %s", from, to, *sent)
				}
			}
		}
	})
}
