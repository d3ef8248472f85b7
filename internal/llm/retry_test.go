package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

func afterFaults(faults ...scripted.Fault) *scripted.Server {
	return scripted.New(script(scripted.Turn{Faults: faults, Reasoning: "Think.", Text: "The whole answer."}))
}

func shortTimeouts(o *Options) { o.IdleTimeout, o.OutputTimeout = time.Second, 3*time.Second }

func TestBrokenStreamsAreRetriedAndCounted(t *testing.T) {
	for _, route := range formats {
		for broken, note := range map[scripted.Break]string{
			scripted.Cut: "ended before the reply did", scripted.Reset: "broke off",
			scripted.Stall: "no output came from the model for 3s", scripted.Mute: "nothing came from the server for 1s",
		} {
			bubble(t, route.Provider+" "+string(broken), func(t *testing.T) {
				k := newConversation(connect(t, afterFaults(scripted.Fault{Stream: broken}, scripted.Fault{Status: 500}),
					shortTimeouts), route)
				if m := k.next(t).Message; m.Text != "The whole answer." || m.Reasoning != "Think." {
					t.Errorf("got %+v", m)
				}
				k.wantNotice(t, note)
				if len(k.quotes) != 3 || len(k.wasted) != 2 || k.wasted[0].CostUSD == 0 || k.wasted[1] != (orchestrator.Usage{}) {
					t.Errorf("%d reservations, wasted %+v; want 3, an estimate and a zero", len(k.quotes), k.wasted)
				}
			})
		}
	}
}

func TestSlowOutputIsNoStall(t *testing.T) {
	bubble(t, "and an open connection after the finish is none", func(t *testing.T) {
		k := newConversation(connect(t, handle(func(w http.ResponseWriter, r *http.Request, _ string) {
			for range 20 {
				fmt.Fprint(w, sse(`{"choices":[{"delta":{"reasoning":"hm"}}]}`))
				w.(http.Flusher).Flush()
				time.Sleep(900 * time.Millisecond)
			}
			fmt.Fprint(w, sse(okChunk))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}), shortTimeouts), local)
		if k.next(t); len(k.notes) > 0 {
			t.Errorf("notes %q", k.notes)
		}
	})
}

func TestFourAtATime(t *testing.T) {
	bubble(t, "64 tasks at 32", func(t *testing.T) {
		s := script(scripted.Turn{Text: "ok", Delay: 100 * time.Millisecond})
		s.MaxConcurrent = 4
		server := scripted.New(s)
		c, start := connect(t, server), time.Now()
		inParallel(64, 32, func(int) {
			if _, err := newConversation(c, deepseek).try(t.Context()); err != nil {
				t.Error(err)
			}
		})
		n, took := len(server.Requests()), time.Since(start)
		t.Logf("%d requests in %v", n, took)
		if n >= 128 || took > 10*time.Second {
			t.Fail()
		}
	})
}

// gauge serves each request in a second, or refuses it while refusing is set.
type gauge struct {
	mu           sync.Mutex
	refusing     bool
	active, peak int
	arrivals     []time.Time
}

func (g *gauge) serve(w http.ResponseWriter, _ *http.Request, _ string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.arrivals = append(g.arrivals, time.Now())
	if g.refusing && time.Since(g.arrivals[0]) < 20*time.Second {
		w.Header().Set("Retry-After", time.Now().Add(20*time.Second).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	g.active++
	g.peak = max(g.peak, g.active)
	g.mu.Unlock()
	time.Sleep(time.Second)
	g.mu.Lock()
	g.active--
	answer(w)
}

func TestOneCooldownForAllThenConcurrencyReturns(t *testing.T) {
	bubble(t, "eight tasks", func(t *testing.T) {
		g := &gauge{refusing: true}
		c, start := connect(t, handle(g.serve)), time.Now()
		inParallel(8, 8, func(int) {
			k := newConversation(c, deepseek)
			for range 10 {
				if _, err := k.try(t.Context()); err != nil {
					t.Error(err)
				}
			}
			k.wantNotice(t, "waiting 2")
		})
		for _, at := range g.arrivals {
			if after := at.Sub(start); after > 0 && after < 20*time.Second {
				t.Errorf("a request came %v into the pause", after)
			}
		}
		if len(g.arrivals) > 88 || g.peak != 8 {
			t.Errorf("%d requests, %d at once; want at most 88, and 8 at once again", len(g.arrivals), g.peak)
		}
	})
}

func TestMaxConcurrentSpansAProvidersModels(t *testing.T) {
	bubble(t, "two", func(t *testing.T) {
		g := &gauge{}
		c := connect(t, handle(g.serve), func(o *Options) {
			p := o.Providers[local.Provider]
			p.MaxConcurrent = 2
			o.Providers[local.Provider] = p
		})
		start := time.Now()
		inParallel(10, 10, func(i int) {
			if _, err := newConversation(c,
				tiers.Route{Provider: local.Provider, Model: fmt.Sprint(i % 3)}).try(t.Context()); err != nil {
				t.Error(err)
			}
		})
		if took := time.Since(start); g.peak != 2 || took != 5*time.Second {
			t.Errorf("%d at once for %v; want 2 for 5s", g.peak, took)
		}
	})
}

func TestRandomFailuresLoseNoTask(t *testing.T) {
	for _, jobs := range []int{1, 32} {
		bubble(t, fmt.Sprint(jobs, " at a time"), func(t *testing.T) {
			var n atomic.Uint64
			c := connect(t, handle(func(w http.ResponseWriter, r *http.Request, _ string) {
				time.Sleep(50 * time.Millisecond)
				switch rand.New(rand.NewPCG(n.Add(1), 7)).IntN(12) {
				case 0:
					w.WriteHeader(http.StatusBadGateway)
				case 1:
					panic(http.ErrAbortHandler)
				case 2:
					<-r.Context().Done()
				case 3:
					fmt.Fprint(w, sse(`{"choices":[{"delta":{"content":"o"}}]}`))
				default:
					answer(w)
				}
			}))
			inParallel(200, jobs, func(int) {
				k := newConversation(c, deepseek)
				for range 3 {
					if reply, err := k.try(t.Context()); err != nil || reply.Message.Text != "ok" {
						t.Errorf("got %q, %v", reply.Message.Text, err)
					}
				}
			})
		})
	}
}

func TestAServerThatIsDownFailsWithinAMinute(t *testing.T) {
	for name, c := range map[string]struct {
		dialTime time.Duration
		tasks    int
	}{"refused": {0, 200}, "timed out": {10 * time.Second, 1}} {
		bubble(t, name, func(t *testing.T) {
			client, _ := playing(always(sse(okChunk)))
			client.Update(optionsAt("http://127.0.0.1"))
			client.http.Transport = transportFunc(func(*http.Request) (*http.Response, error) {
				time.Sleep(c.dialTime)
				return nil, &net.OpError{Op: "dial", Err: errors.New(name)}
			})
			start := time.Now()
			inParallel(c.tasks, 8, func(int) {
				k := newConversation(client, deepseek)
				if _, err := k.try(t.Context()); err == nil || len(k.wasted) < 2 || k.wasted[0].InputTokens > 0 {
					t.Errorf("error %v, wasted %+v; want a failure after free retries", err, k.wasted)
				}
			})
			if took := time.Since(start); took > 50*time.Second {
				t.Errorf("took %v", took)
			}
		})
	}
}

func TestEndless429IsGivenUp(t *testing.T) {
	bubble(t, "alone", func(t *testing.T) {
		k, start := newConversation(connect(t, afterFaults(scripted.Fault{Status: 429, RetryAfter: "1", Times: -1})),
			deepseek), time.Now()
		_ = k.fails(t, orchestrator.CauseRoute, "429")
		if time.Since(start) > 40*time.Second {
			t.Errorf("took %v", time.Since(start))
		}
	})
	bubble(t, "with a fallback", func(t *testing.T) {
		c := connect(t, firstFails(scripted.Fault{Status: 429, RetryAfter: "1", Times: -1}))
		start := time.Now()
		inParallel(32, 32, func(int) {
			if _, err := newConversation(c, deepseek, anthropic).try(t.Context()); err != nil {
				t.Error(err)
			}
		})
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

// firstFails gives DeepSeek a fault, and serves every other provider.
func firstFails(f scripted.Fault) *scripted.Server {
	return scripted.New(scripted.Script{Conversations: []scripted.Conversation{
		{Provider: "deepseek", Turns: []scripted.Turn{{Text: "ok", Faults: []scripted.Fault{f}}}},
		{Turns: []scripted.Turn{{Text: "ok"}}},
	}})
}

func TestDeadRouteIsLeftAtOnceRememberedAndTriedLater(t *testing.T) {
	for words, f := range map[string]scripted.Fault{
		"check the key in DEEPSEEK_API_KEY": {Status: 401},
		"top up":                            {Status: 402, Body: `{"error":{"message":"Insufficient Balance"}}`},
		"out of quota": {Status: 429,
			Body: `{"error":{"message":"out of quota","code":"insufficient_quota"}}`},
		"check the model's name":    {Status: 400, Body: `{"error":{"message":"Model Not Exist"}}`},
		"is past the limit of 5m0s": {Status: 429, RetryAfter: "259200"},
	} {
		bubble(t, words, func(t *testing.T) {
			start := time.Now()
			_ = newConversation(connect(t, firstFails(f)), deepseek).fails(t, orchestrator.CauseRoute, words)
			server := firstFails(f)
			c := connect(t, server)
			for range 5 {
				k := newConversation(c, deepseek, anthropic)
				k.next(t)
				k.wantNotice(t, "falling back")
				c.Update(optionsAt("http://127.0.0.1"))
			}
			if n, took := len(server.Requests()), time.Since(start); n != 6 || took > 0 {
				t.Errorf("%d requests in %v; want 6 at once", n, took)
			}
			time.Sleep(73 * time.Hour)
			if got := newConversation(c, deepseek, anthropic).next(t).Route; got != deepseek {
				t.Errorf("later requests go to %v", got)
			}
		})
	}
}

func TestBrokenFallbackDoesNotCostTheRetries(t *testing.T) {
	bubble(t, "no key", func(t *testing.T) {
		k := newConversation(connect(t, firstFails(scripted.Fault{Status: 503, Times: 5})), deepseek,
			tiers.Route{Provider: "kimi", Model: "k"}, tiers.Route{Provider: "nobody"})
		if got := k.next(t).Route; got != deepseek {
			t.Errorf("went to %v", got)
		}
	})
}

func TestCancellationEndsEveryWait(t *testing.T) {
	for name, f := range map[string]scripted.Fault{"stream": {Stream: scripted.Mute}, "backoff": {Status: 500, Times: -1},
		"cooldown": {Status: 429, RetryAfter: "60"}} {
		bubble(t, name, func(t *testing.T) {
			stop, start := errors.New("stop"), time.Now()
			ctx, cancel := context.WithTimeoutCause(t.Context(), 2*time.Second, stop)
			defer cancel()
			k := newConversation(connect(t, afterFaults(f)), deepseek)
			if _, err := k.try(ctx); !errors.Is(err, stop) || time.Since(start) != 2*time.Second ||
				len(k.quotes) != len(k.wasted) {
				t.Errorf("%v after %v, %d reserved, %d settled", err, time.Since(start), len(k.quotes), len(k.wasted))
			}
		})
	}
}

func TestRefusedEffortBecomesTheNearestForTheRun(t *testing.T) {
	for _, c := range []struct {
		provider    string
		accepts     []string
		asked, want tiers.Effort
	}{
		{"deepseek", []string{"off", "high"}, tiers.Max, tiers.High},
		{"openai", []string{"low", "medium"}, tiers.Max, tiers.Mid},
		{"anthropic", []string{"low", "high"}, tiers.Off, tiers.Low},
		{"anthropic", []string{"low", "high"}, tiers.Max, tiers.High},
		{"openrouter", []string{"minimal"}, tiers.Off, tiers.Minimal},
		{"ollama", []string{}, tiers.High, ""},
	} {
		bubble(t, c.provider, func(t *testing.T) {
			s := script(scripted.Turn{Text: "ok"})
			s.Models = map[string][]string{"new": c.accepts}
			server := scripted.New(s)
			client := connect(t, server)
			for range 3 {
				k := newConversation(client, tiers.Route{Provider: c.provider, Model: "new", Effort: c.asked})
				if got := k.next(t).Route.Effort; got != c.want {
					t.Errorf("used %q; want %q", got, c.want)
				}
				k.wantNotice(t, "does not take effort "+string(c.asked))
			}
			if n := len(server.Requests()); n != 4 {
				t.Errorf("%d requests; want one refusal", n)
			}
		})
	}
}

func TestRefusalsAdjustLaterRequests(t *testing.T) {
	for message, c := range map[string]struct{ refuse, want string }{
		"Unrecognized request argument supplied: reasoning_effort":                                {`"reasoning_effort"`, ""},
		"Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.": {`"high"`, `"xhigh"`},
		"Function tools with reasoning_effort are not supported for M in /v1/chat/completions":    {`"high"`, `"none"`},
		"body.stream_options: Extra inputs are not permitted":                                     {"stream_options", ""},
		"'messages.2': property 'reasoning_content' is unsupported": {"reasoning_content",
			`"high"`},
		"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": {`"max_tokens"`,
			`"max_completion_tokens":9000`},
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": {"9000", "8192"},
	} {
		bubble(t, message, func(t *testing.T) {
			var refusals int
			var last string
			k := newConversation(connect(t, handle(func(w http.ResponseWriter, _ *http.Request, body string) {
				last = body
				if strings.Contains(body, c.refuse) {
					refusals++
					http.Error(w, `{"message":`+string(marshal(message))+`}`, http.StatusBadRequest)
					return
				}
				fmt.Fprint(w, cannedTurns[deepseek])
			})), local)
			k.grant = 9000
			for range 3 {
				k.next(t)
			}
			if refusals != 1 || !strings.Contains(last, c.want) {
				t.Errorf("%d refusals, then %s", refusals, last)
			}
		})
	}
	bubble(t, "an unknown refusal is final", func(t *testing.T) {
		server := afterFaults(scripted.Fault{Status: 400, Body: `{"error":"toy-thinking dislikes this"}`, Times: -1})
		k := newConversation(connect(t, server), tiers.Route{Provider: "vllm", Model: "toy-thinking", Effort: tiers.High})
		_ = k.fails(t, orchestrator.CauseRoute, "HTTP 400: toy-thinking dislikes this")
		if len(server.Requests()) != 1 {
			t.Errorf("%d requests", len(server.Requests()))
		}
	})
}

func TestOverflow(t *testing.T) {
	for _, route := range append([]tiers.Route{{Provider: "llamacpp", Model: "toy"}}, allRoutes...) {
		bubble(t, route.Provider, func(t *testing.T) {
			s := script(toolTurn)
			s.Window = 5000
			c := connect(t, scripted.New(s))
			k := newConversation(c, route, local)
			k.next(t) // DeepSeek counts the output limit too, so that must fall first.
			k.History.Append(user(strings.Repeat("word ", 5000)))
			_ = k.fails(t, orchestrator.CauseContext, "")
			if got := newConversation(c, route).next(t).Window; got != 5000 && route != openai {
				t.Errorf("window %d; want the one that the refusal named", got)
			}
		})
	}
}
