package llm

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"dsr/internal/clock"
	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

var toolTurn = scripted.Turn{
	Reasoning: "Look <first>.", Text: "Reading.", Times: 100,
	Calls: []scripted.Call{{Name: "read", Arguments: `{"path":"a"}`}, {Name: "read", Arguments: `{"path":"b"}`}},
}

// thoughts counts the turns of a request that carry their reasoning.
func thoughts(r *scripted.Request) (n int) {
	for _, m := range r.Messages {
		if m.Reasoning != "" {
			n++
		}
	}
	return n
}

func TestEveryProviderAcceptsSeveralToolTurns(t *testing.T) {
	routes := slices.Clone(allRoutes)
	for _, name := range []string{"azure", "ollama", "llamacpp", "vllm"} {
		routes = append(routes, tiers.Route{Provider: name, Model: "toy"})
	}
	for _, route := range routes {
		for _, route.Effort = range []tiers.Effort{"", tiers.Off, tiers.Low, tiers.Max} {
			bubble(t, route.String(), func(t *testing.T) {
				silent := scripted.Turn{Calls: toolTurn.Calls[:1]}
				s := script(silent, scripted.Turn{Reasoning: "Hm.", Calls: toolTurn.Calls}, silent, scripted.Turn{Text: "Done."})
				s.Usage = &scripted.Usage{Input: 1000, Cached: 400, Output: 50}
				server := scripted.New(s)
				k := newConversation(connect(t, server), route)
				var reply Reply
				for range 4 {
					reply = k.next(t)
				}
				if u := reply.Usage; reply.Message.Text != "Done." || u.InputTokens != 1000 || u.CachedTokens != 400 ||
					u.OutputTokens != 50 {
					t.Errorf("got %+v", reply)
				}
				if sent := lastRequest(server).Effort; sent != orElse(string(reply.Route.Effort), "default") {
					t.Errorf("sent effort %s, reported %v", sent, reply.Route)
				}
				noRefusals(t, server)
			})
		}
	}
}

func TestBoundThinkingGoesBackOnlyAfterItsOwnPrefix(t *testing.T) {
	changes := map[string]func(*testing.T, *conversation){
		"resume":     func(t *testing.T, k *conversation) { k.reload(t) },
		"activation": func(_ *testing.T, k *conversation) { k.Tools = append(k.Tools, bashTool) },
		"no tools":   func(_ *testing.T, k *conversation) { k.Tools = nil },
		"mode":       func(_ *testing.T, k *conversation) { k.System = "Plan first." },
		"compaction": func(_ *testing.T, k *conversation) {
			tail := k.History.Messages()[4:]
			k.History = &History{}
			k.History.Append(user("fix <it>"), user("A summary."))
			k.History.Append(tail...)
		},
	}
	for _, route := range []tiers.Route{anthropic, openai} {
		for name, change := range changes {
			bubble(t, route.Provider+" "+name, func(t *testing.T) {
				server := scripted.New(script(toolTurn))
				k := newConversation(connect(t, server), route)
				k.next(t)
				k.next(t)
				change(t, k)
				k.next(t)
				k.reload(t)
				k.next(t)
				want := 1
				if name == "resume" {
					want = 3
				}
				if got := thoughts(lastRequest(server)); got != want {
					t.Errorf("%d turns kept their thinking; want %d", got, want)
				}
				noRefusals(t, server)
			})
		}
	}
}

func TestRefusedSignatureIsDropped(t *testing.T) {
	bubble(t, "anthropic", func(t *testing.T) {
		server := scripted.New(script(toolTurn))
		k := newConversation(connect(t, server), anthropic)
		k.next(t)
		reply := &k.History.Messages()[1]
		reply.Native = bytes.Replace(reply.Native, []byte("Look"), []byte("***"), 1)
		k.next(t)
		k.next(t)
		k.wantNotice(t, "refused its earlier reasoning")
		if n := len(server.Requests()); n != 4 || thoughts(lastRequest(server)) != 1 {
			t.Errorf("%d requests; want 4, the last with the newer thinking", n)
		}
	})
}

func TestFallbackBetweenEachPair(t *testing.T) {
	for _, from := range allRoutes {
		for _, to := range allRoutes {
			if from == to {
				continue
			}
			bubble(t, from.Provider+" to "+to.Provider, func(t *testing.T) {
				server, down := scripted.New(script(toolTurn)), false
				k := newConversation(connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if down && strings.HasPrefix(r.URL.Path, "/"+from.Provider) {
						_, _ = io.Copy(io.Discard, r.Body)
						w.WriteHeader(http.StatusServiceUnavailable)
						return
					}
					server.ServeHTTP(w, r)
				})), from, to)
				for i, want := range []tiers.Route{from, from, to, to, from} {
					down = want == to
					if i == 4 {
						_ = clock.Sleep(t.Context(), outageCooldown)
					}
					if got := k.next(t).Route; got != want {
						t.Fatalf("turn %d went to %v; want %v", i, got, want)
					}
					if i == 2 && bytes.Contains(lastRequest(server).Body, []byte("Look")) {
						t.Errorf("another model's reasoning was sent: %s", lastRequest(server).Body)
					}
				}
				k.wantNotice(t, "HTTP 503: Service Unavailable (3 tries); falling back to "+to.String())
				k.wantNotice(t, "going back to "+from.String())
				noRefusals(t, server)
			})
		}
	}
}

func TestAnyHistoryIsAccepted(t *testing.T) {
	texts := []string{"", " \n", "plain", "bad \xff byte"}
	arguments := []string{`{"a": 1}`, "", `{"cut`, "[1]", "null"}
	for _, route := range allRoutes {
		bubble(t, route.Provider, func(t *testing.T) {
			server := scripted.New(script(toolTurn))
			c := connect(t, server)
			for seed := range uint64(40) {
				r := rand.New(rand.NewPCG(seed, 0))
				k := newConversation(c, route)
				k.Tools = k.Tools[:r.IntN(2)]
				for i := range r.IntN(6) {
					m := orchestrator.Message{Role: orchestrator.Assistant, Text: texts[r.IntN(4)], Reasoning: "theirs",
						Origin: "other/model"}
					for j := range r.IntN(3) {
						id := "functions.read:" + strings.Repeat("x", 20*i+j)
						m.Calls = append(m.Calls,
							orchestrator.Call{ID: id, Name: []string{"read", "a.b", ""}[r.IntN(3)], Arguments: arguments[r.IntN(5)]})
					}
					k.History.Append(m)
					for _, call := range m.Calls[:r.IntN(len(m.Calls)+1)] {
						k.History.Append(orchestrator.Message{Role: orchestrator.Tool, CallID: call.ID, Text: texts[r.IntN(4)],
							Failed: r.IntN(2) == 0})
					}
					for range r.IntN(3) {
						k.History.Append(user(texts[r.IntN(4)]))
					}
				}
				k.History.Append(orchestrator.Message{Role: orchestrator.Tool, CallID: "orphan", Text: "late"})
				k.next(t)
				if sent := lastRequest(server).Body; len(k.Tools) == 0 && bytes.Contains(sent, []byte(`"tools"`)) {
					t.Errorf("no tools, but sent %s", sent)
				}
			}
			noRefusals(t, server)
		})
	}
}

func TestOutputLimitCutsAReply(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider, func(t *testing.T) {
			server := scripted.New(script(
				scripted.Turn{Reasoning: "Still thinking", Length: true},
				scripted.Turn{Reasoning: "Write it.", Calls: []scripted.Call{{Name: "read", Arguments: `{"pa`}}, Length: true},
				scripted.Turn{Text: "Done."},
			))
			k := newConversation(connect(t, server), route)
			for _, want := range []bool{true, true, false} {
				if got := k.next(t).Cut; got != want {
					t.Errorf("Cut is %v; want %v", got, want)
				}
				k.History.Append(user("go on"))
			}
			noRefusals(t, server)
		})
	}
}

var cannedTurns = map[tiers.Route]string{
	deepseek: sse(
		`{"choices":[{"delta":{"reasoning_content":"hm","tool_calls":[{"id":"c","function":{"name":"read",`+
			`"arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`,
		`{"usage":{"prompt_tokens":9,"completion_tokens":3}}`, "[DONE]"),
	openai: sse(`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"r",` +
		`"encrypted_content":"e"},` +
		`{"type":"function_call","call_id":"c","name":"read","arguments":"{}"}],"usage":{"input_tokens":9,` +
		`"output_tokens":3}}}`),
	anthropic: sse(
		`{"type":"message_start","message":{"usage":{"input_tokens":9}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm","signature":"s"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"read","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}`, `{"type":"message_stop"}`),
}

// BenchmarkTurn reports the client's own time for turns 2, 50 and 200 of a
// conversation that reaches 1 MB: encoding the request, reading the reply and
// appending it.
func BenchmarkTurn(b *testing.B) {
	result := strings.Repeat("a line of \"code\"\n", 310)
	for _, route := range formats {
		b.Run(route.Provider, func(b *testing.B) {
			c := stub(func(r *http.Request) (*http.Response, error) {
				_, err := io.Copy(io.Discard, r.Body)
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(cannedTurns[route]))}, err
			})
			var spent [201]float64
			for b.Loop() {
				k := newConversation(c, route)
				for turn := 1; turn <= 200; turn++ {
					start := b.Elapsed()
					k.next(b)
					k.History.Append(user(result))
					spent[turn] += float64(b.Elapsed() - start)
				}
			}
			for _, turn := range []int{2, 50, 200} {
				b.ReportMetric(spent[turn]/float64(b.N), fmt.Sprint("ns/turn", turn))
			}
		})
	}
}
