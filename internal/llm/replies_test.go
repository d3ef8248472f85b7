package llm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dsr/internal/clock"
	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

func TestEffortsAreSpelledAsEachProviderTakesThem(t *testing.T) {
	const high, none, disabled = `"reasoning_effort":"high"`, `"reasoning_effort":"none"`, `"thinking":{"type":"disabled"}`
	for provider, want := range map[string][2]string{
		"deepseek":   {disabled, high + `,"thinking":{"type":"enabled"}`},
		"zai":        {disabled, high + `,"thinking":{"type":"enabled","clear_thinking":false}`},
		"kimi":       {disabled, high},
		"qwen":       {`"enable_thinking":false`, high + `,"enable_thinking":true`},
		"vllm":       {`"chat_template_kwargs":{"enable_thinking":false,"thinking":false}`, high},
		"ollama":     {none, high},
		"openrouter": {`"reasoning":{"effort":"none"}`, `"reasoning":{"effort":"high"}`},
		"openai":     {`"reasoning":{"effort":"none"}`, `"reasoning":{"effort":"high","summary":"auto"}`},
		"anthropic":  {disabled, `"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"high"}`},
	} {
		for i, effort := range []tiers.Effort{tiers.Off, tiers.High} {
			c, sent := playing(always(""))
			_, _ = newConversation(c, tiers.Route{Provider: provider, Model: "new", Effort: effort}).try(t.Context())
			got := gjson.GetBytes(*sent,
				"{reasoning_effort,reasoning,thinking,enable_thinking,chat_template_kwargs,output_config}")
			if got.Raw != "{"+want[i]+"}" {
				t.Errorf("%s, %s: sent %s; want %s", provider, effort, got.Raw, want[i])
			}
		}
	}
}

// thinker thinks for 15 minutes before it answers. Meanwhile it streams a summary
// if it was asked for one, and otherwise pings.
func thinker(route tiers.Route) http.Handler {
	opening, piece := `{"type":"response.created"}`, `{"type":"response.reasoning_summary_text.delta","delta":"hm"}`
	if route.Provider == "anthropic" {
		opening = `{"type":"content_block_start","index":9,"content_block":{"type":"thinking"}}`
		piece = `{"type":"content_block_delta","index":9,"delta":{"thinking":"hm"}}`
	}
	return handle(func(w http.ResponseWriter, r *http.Request, body string) {
		event := `{"type":"ping"}`
		if gjson.Get(body, "reasoning.summary").Exists() || gjson.Get(body, "thinking.display").Str == "summarized" {
			event = piece
		}
		fmt.Fprint(w, sse(opening))
		for range 30 {
			fmt.Fprint(w, sse(event))
			w.(http.Flusher).Flush()
			if clock.Sleep(r.Context(), 30*time.Second) != nil {
				return
			}
		}
		route.Effort = tiers.High
		fmt.Fprint(w, strings.Replace(cannedTurns[route], "message_start", "ping", 1))
	})
}

func TestLongThinkingIsNotCutOff(t *testing.T) {
	for _, route := range []tiers.Route{openai, anthropic} {
		for _, route.Effort = range []tiers.Effort{tiers.High, ""} {
			bubble(t, route.String(), func(t *testing.T) {
				k := newConversation(connect(t, thinker(route)), route)
				k.next(t)
				if len(k.quotes) != 1 {
					t.Errorf("%d requests", len(k.quotes))
				}
			})
		}
	}
}

func TestARefusedSummaryCostsNoEffort(t *testing.T) {
	for route, message := range map[tiers.Route]string{
		openai:    "Your organization must be verified to generate reasoning summaries.",
		anthropic: "thinking.adaptive.display: Extra inputs are not permitted",
	} {
		bubble(t, route.Provider, func(t *testing.T) {
			k := newConversation(connect(t, handle(func(w http.ResponseWriter, _ *http.Request, body string) {
				if strings.Contains(body, `"auto"`) || strings.Contains(body, `"display"`) {
					http.Error(w, coded("", message), http.StatusBadRequest)
					return
				}
				fmt.Fprint(w, cannedTurns[route])
			})), route)
			k.next(t)
			if got := k.next(t).Route; got != route || len(k.quotes) != 3 {
				t.Errorf("%v after %d requests; want one refusal, remembered", got, len(k.quotes))
			}
		})
	}
}

func TestARequestWithNoFinalCountCostsWhatItMayHave(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider+", cut off by dsr", func(t *testing.T) {
			k := newConversation(connect(t, afterFaults(scripted.Fault{Stream: scripted.Stall}), shortTimeouts), route)
			k.next(t)
			q, wasted := k.quotes[0], k.wasted[0]
			most := q.InputUSD + float64(q.MaxOutput)*q.OutputTokenUSD
			if wasted.OutputTokens != q.MaxOutput || wasted.CostUSD > most || !wasted.Estimated {
				t.Errorf("booked %+v on the quote %+v", wasted, q)
			}
		})
	}
	bubble(t, "broken after a minute of hidden reasoning", func(t *testing.T) {
		k := newConversation(connect(t, handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
			w.(http.Flusher).Flush()
			time.Sleep(time.Minute)
		}), func(o *Options) { o.Retries = -1 }), openai)
		_ = k.fails(t, orchestrator.CauseRoute, "broke off")
		if got := k.wasted[0].OutputTokens; got != 12_000 {
			t.Errorf("booked %d tokens of output", got)
		}
	})
}

func TestASafetyStopIsNeitherRetriedNorSentElsewhere(t *testing.T) {
	const stop = `{"code":"misalignment_policy_violation","message":"Stopped."}`
	for name, c := range map[string]struct {
		status int
		body   string
	}{
		"403":             {403, `{"error":` + stop + `}`},
		"error event":     {200, sse(`{"type":"error","error":` + stop + `}`)},
		"failed response": {200, sse(`{"type":"response.failed","response":{"error":` + stop + `}}`)},
	} {
		bubble(t, name, func(t *testing.T) {
			client := connect(t, handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}))
			// The second conversation shows that the route is not held to be down.
			for range 2 {
				k := newConversation(client, openai, anthropic)
				_ = k.fails(t, orchestrator.CauseFiltered, "Stopped.")
				if len(k.quotes) != 1 {
					t.Errorf("%d requests", len(k.quotes))
				}
			}
		})
	}
}

func TestAnUnknownEndingIsNoAnswer(t *testing.T) {
	responding := func(event, members string) string {
		const output = `"output":[{"type":"message","content":[{"text":"half"}]}]`
		return sse(fmt.Sprintf(`{"type":"response.%s","response":{%s,%s}}`, event, members, output))
	}
	const halfWithCall = `{"type":"message","stop_reason":"novel","content":[{"type":"tool_use","name":"read",` +
		`"input":{}}]}`
	for _, c := range []struct {
		route       tiers.Route
		body, words string
	}{
		{openai, responding("incomplete", `"incomplete_details":{"reason":"max_messages"}`), "max_messages"},
		{openai, responding("incomplete", `"incomplete_details":{"reason":"stop"}`), "incomplete"},
		{openai, responding("incomplete", `"incomplete_details":null`), "incomplete"},
		{openai, responding("completed", `"status":"incomplete"`), "incomplete"},
		{openai, responding("cancelled", `"status":"cancelled"`), "cancelled"},
		{anthropic, sse(halfWithCall), "novel"},
		{local, sse(saying("half", "novel")), "novel"},
		{local, sse(saying("half", "novel"), saying("", "stop")), "novel"},
		{router, sse(`{"choices":[{"delta":{"content":"half"},"finish_reason":"stop",` +
			`"native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`), "MALFORMED"},
	} {
		client, _ := playing(always(c.body))
		_ = newConversation(client, c.route).fails(t, orchestrator.CauseRoute, c.words)
	}
}

func TestALaterReplyMayBeEmpty(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider, func(t *testing.T) {
			server := scripted.New(script(
				scripted.Turn{Calls: toolTurn.Calls}, scripted.Turn{Reasoning: "Nothing is left."}, scripted.Turn{Text: "Done."}))
			k := newConversation(connect(t, server), route)
			k.next(t)
			empty := k.next(t)
			k.History.Append(user("go on"))
			if last := k.next(t); empty.Message.Text != "" || last.Message.Text != "Done." || len(k.quotes) != 3 {
				t.Errorf("%+v, then %+v, in %d requests", empty.Message, last.Message, len(k.quotes))
			}
			noRefusals(t, server)
		})
	}
}

func TestARepeatedCallIsKeptOnce(t *testing.T) {
	const (
		chat      = `{"id":"x","function":{"name":"read","arguments":"{\"a\":1}"}}`
		responses = `{"type":"function_call","call_id":"x","name":"read","arguments":"{}"}`
		messages  = `{"type":"tool_use","id":"x","name":"read","input":{}}`
	)
	// Another id makes it another call.
	thrice := func(call string) string { return call + "," + call + "," + strings.Replace(call, `"x"`, `"y"`, 1) }
	for route, body := range map[tiers.Route]string{
		deepseek: fragments(thrice(chat)),
		openai: sse(`{"type":"response.completed","response":{"output":[{"type":"reasoning","encrypted_content":"SIGNED"},` +
			thrice(responses) + `]}}`),
		anthropic: sse(`{"type":"message","stop_reason":"tool_use","content":[{"type":"thinking","signature":"SIGNED"},` +
			thrice(messages) + `]}`),
	} {
		c, sent := playing(always(body))
		k := newConversation(c, route)
		calls := k.next(t).Message.Calls
		if len(calls) != 2 || calls[0].ID != "x" || calls[1].ID != "y" {
			t.Errorf("%v: got %+v", route, calls)
		}
		k.next(t)
		signs := route != deepseek
		if strings.Contains(string(*sent), "SIGNED") != signs || k.History.Bound() != signs {
			t.Errorf("%v: bound is %v, and it sent %s", route, k.History.Bound(), *sent)
		}
	}
}

func TestAFullInFlightBudgetIsWaitedOut(t *testing.T) {
	bubble(t, "eight tasks, with credit for two", func(t *testing.T) {
		var active atomic.Int32
		c := connect(t, handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
			defer active.Add(-1)
			if active.Add(1) > 2 {
				w.Header().Set("Retry-After", "20")
				http.Error(w, brokered(402, `{"reason":"in_flight_budget_exhausted"}`), http.StatusPaymentRequired)
				return
			}
			time.Sleep(time.Second)
			answer(w)
		}))
		inParallel(8, 8, func(int) {
			if _, err := newConversation(c, router).try(t.Context()); err != nil {
				t.Error(err)
			}
		})
	})
}

// limited refuses a request whose input, at three bytes a token, and output pass 20,000 tokens.
func limited(refuse func(input, output int) (int, string)) http.Handler {
	return handle(func(w http.ResponseWriter, r *http.Request, body string) {
		input, output := len(body)/3, int(gjson.Get(body, "max_tokens").Int())
		if input+output <= 20_000 || strings.HasPrefix(r.URL.Path, "/compatible") {
			answer(w)
			return
		}
		status, message := refuse(input, output)
		http.Error(w, message, status)
	})
}

func TestARefusalThatASmallerRequestMendsGetsOne(t *testing.T) {
	perMinute := func(input, output int) (int, string) {
		return 429, coded("rate_limit_exceeded",
			fmt.Sprintf("Request too large on tokens per min (TPM): Limit 20000, Requested %d.", input+output))
	}
	for name, refuse := range map[string]func(input, output int) (int, string){
		"vLLM": func(_, output int) (int, string) {
			return 400, coded("", fmt.Sprintf("This model's maximum context length is 20000 tokens. However, you requested %d "+
				"output tokens and your prompt contains at least %d input tokens.", output, max(20_001-output, 1)))
		},
		"tokens a minute": perMinute,
		"in-flight budget": func(int, int) (int, string) {
			return 402, brokered(402, `{"reason":"weight_exceeds_budget"}`)
		},
	} {
		bubble(t, name, func(t *testing.T) {
			k, start := newConversation(connect(t, limited(refuse)), deepseek), time.Now()
			k.History.Append(user(strings.Repeat("x", 30_000)))
			k.next(t)
			if len(k.quotes) > 4 || time.Since(start) > 0 {
				t.Errorf("%d requests in %v", len(k.quotes), time.Since(start))
			}
			k.History.Append(user(strings.Repeat("x", 40_000)))
			_ = k.fails(t, orchestrator.CauseContext, "")
		})
	}
	bubble(t, "a fallback takes what no lower output limit mends", func(t *testing.T) {
		k := newConversation(connect(t, limited(perMinute)), deepseek, local)
		k.History.Append(user(strings.Repeat("x", 70_000)))
		if got := k.next(t).Route; got != local {
			t.Errorf("went to %v", got)
		}
	})
	bubble(t, "little credit", func(t *testing.T) {
		k := newConversation(connect(t, limited(func(int, int) (int, string) {
			return 402, coded("", "You requested up to 64000 tokens, but can only afford 9000.")
		})), router)
		k.next(t)
		k.wantNotice(t, "only 9000 output tokens")
	})
}

// outage serves one request, and then fails in the given way for so long.
func outage(lasts time.Duration, fail func(http.ResponseWriter)) http.Handler {
	var served atomic.Bool
	start := time.Now()
	return handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
		if served.Swap(true) && time.Since(start) < lasts {
			fail(w)
			return
		}
		answer(w)
	})
}

func TestARouteThatHasServedIsWaitedForUntilMaxWait(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"529": func(w http.ResponseWriter) { w.WriteHeader(529) },
		"429": func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"reset":         func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"in the stream": func(w http.ResponseWriter) { fmt.Fprint(w, sse(ofType("overloaded_error", "Overloaded"))) },
	} {
		for lasts, survives := range map[time.Duration]bool{DefaultMaxWait - 20*time.Second: true, time.Hour: false} {
			bubble(t, fmt.Sprint(name, " for ", lasts), func(t *testing.T) {
				c, start := connect(t, outage(lasts, fail)), time.Now()
				newConversation(c, deepseek).next(t)
				inParallel(8, 8, func(int) {
					if _, err := newConversation(c, deepseek).try(t.Context()); (err == nil) != survives {
						t.Errorf("got %v", err)
					}
				})
				if took := time.Since(start); took > DefaultMaxWait+time.Minute {
					t.Errorf("took %v", took)
				}
			})
		}
	}
	bubble(t, "but not for replies that cost money", func(t *testing.T) {
		k := newConversation(connect(t, outage(time.Hour, func(w http.ResponseWriter) {
			fmt.Fprint(w, sse(saying("half of an answer", "")))
		})), deepseek)
		k.next(t)
		_ = k.fails(t, orchestrator.CauseRoute, "(13 tries)")
	})
}

func TestZaiIsAskedToStreamToolCalls(t *testing.T) {
	for provider, want := range map[string]bool{"zai": true, "deepseek": false} {
		c, sent := playing(always(sse(okChunk)))
		newConversation(c, tiers.Route{Provider: provider, Model: "m"}).next(t)
		var req struct {
			ToolStream bool `json:"tool_stream"`
		}
		if err := json.Unmarshal(*sent, &req); err != nil || req.ToolStream != want {
			t.Errorf("%s was sent %s", provider, *sent)
		}
	}
}

func TestACallGoesBackWithMembersThatAreNotKnown(t *testing.T) {
	c, sent := playing(always(strings.Replace(cannedTurns[openai], `"call_id"`, `"novel":[1],"call_id"`, 1)))
	k := newConversation(c, openai)
	k.next(t)
	k.next(t)
	if got := gjson.GetBytes(*sent, `input.#(name=="read").novel`).Raw; got != "[1]" {
		t.Errorf("sent %s", *sent)
	}
}
