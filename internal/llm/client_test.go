package llm

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

func TestCheck(t *testing.T) {
	c := New(Options{
		Providers: map[string]catalog.Provider{"lab": {BaseURL: "127.0.0.1:8080"}},
		Getenv:    func(name string) string { return map[string]string{"OPENAI_API_KEY": "one\ntwo"}[name] },
	})
	for route, want := range map[tiers.Route]string{
		deepseek:                         "hint: export DEEPSEEK_API_KEY=",
		openai:                           "OPENAI_API_KEY holds a line break",
		{Provider: "nobody", Model: "m"}: `unknown provider "nobody"`,
		{Provider: "lab", Model: "m"}:    "providers.lab.baseURL",
		{Provider: "ollama"}:             "no model",
		{Provider: "ollama", Model: "m"}: "<nil>",
	} {
		if got := cmp.Or(fault.Text(c.Check(route)), "<nil>"); !strings.Contains(got, want) {
			t.Errorf("%v: got %q; want %q", route, got, want)
		}
	}
	if !c.Priced(deepseek) || c.Priced(local) {
		t.Error("Priced must follow the table, with or without a key")
	}
}

func TestProbe(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider, func(t *testing.T) {
			server := scripted.New(script(scripted.Turn{Faults: []scripted.Fault{{Status: 503}}, Reasoning: "Hm", Length: true}))
			c := connect(t, server)
			if first, second := c.Probe(t.Context(), route), c.Probe(t.Context(), route); first == nil || second != nil ||
				lastRequest(server).MaxTokens != minOutput {
				t.Errorf("got %v, then %v for %s", first, second, lastRequest(server).Body)
			}
		})
	}
}

func TestQuoteBoundsTheCostTightly(t *testing.T) {
	for _, route := range formats {
		bubble(t, route.Provider, func(t *testing.T) {
			server := scripted.New(script(toolTurn))
			k := newConversation(connect(t, server), route)
			k.grant = 500
			for i := range 20 {
				k.History.Append(user(strings.Repeat("word ", 1000)))
				reply := k.next(t)
				q := k.quotes[i]
				most := q.InputUSD + float64(reply.Usage.OutputTokens)*q.OutputTokenUSD
				if cost := reply.Usage.CostUSD; !q.Priced || cost > most || i == 19 && most > 1.6*cost {
					t.Fatalf("turn %d cost %g, quoted %g", i, cost, most)
				}
			}
			if got := lastRequest(server).MaxTokens; got != 500 {
				t.Errorf("asked for %d tokens; want the 500 granted", got)
			}
		})
	}
}

func TestUnknownModelGetsNoLimitUnlessItMust(t *testing.T) {
	c, sent := playing(always(sse(okChunk)))
	k := newConversation(c, local)
	if reply := k.next(t); bytes.Contains(*sent, []byte("max_tokens")) || !reply.Usage.Unpriced {
		t.Errorf("sent %s, usage %+v", *sent, reply.Usage)
	}
	k.grant = 99
	if k.next(t); !bytes.Contains(*sent, []byte(`"max_tokens":99,`)) {
		t.Errorf("sent %s", *sent)
	}
}

func TestCost(t *testing.T) {
	c, _ := playing(always(sse(`{"type":"message","content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn",` +
		`"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"cache_creation_input_tokens":200,"output_tokens":10}}`)))
	if u := newConversation(c, anthropic).next(t).Usage; u.InputTokens != 1300 ||
		math.Abs(u.CostUSD*1e6-(400+200+1000+200)) > 1e-6 {
		t.Errorf("with cache reads and writes: %+v", u)
	}
	c, _ = playing(always(sse(`{"choices":[{"delta":{"content":"12345678"},"finish_reason":"stop"}]}`)))
	if u := newConversation(c, deepseek).next(t).Usage; u.InputTokens == 0 || u.OutputTokens != 2 || u.CostUSD == 0 {
		t.Errorf("without a count: %+v", u)
	}
}

func TestKeyStaysWithItsProvider(t *testing.T) {
	key := scripted.Key("anthropic")
	bubble(t, "echo", func(t *testing.T) {
		k := newConversation(connect(t, handle(func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Error(w, "\x1b[2Jbad key "+r.Header.Get("X-Api-Key"), http.StatusInternalServerError)
		})), anthropic)
		if all := k.fails(t, orchestrator.CauseRoute, "bad key [masked]").Error() +
			strings.Join(k.notes, ""); strings.Contains(all, key) || strings.Contains(all, "\x1b") {
			t.Errorf("told %q", all)
		}
	})
	bubble(t, "redirect", func(t *testing.T) {
		k := newConversation(connect(t, handle(func(w http.ResponseWriter, r *http.Request, body string) {
			switch {
			case r.Host != "127.0.0.1":
				t.Errorf("a request reached %s", r.Host)
			case r.URL.Path == "/moved" && strings.Contains(body, "fix"):
				http.Redirect(w, r, "http://127.0.0.1:81/messages", http.StatusTemporaryRedirect)
			default:
				http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
			}
		})), anthropic)
		_ = k.fails(t, orchestrator.CauseRoute, "redirected to http://127.0.0.1:81/messages")
	})
}

func TestBaseURLAndHeaders(t *testing.T) {
	bubble(t, "custom name", func(t *testing.T) {
		newConversation(connect(t, handle(func(w http.ResponseWriter, r *http.Request, _ string) {
			if r.URL.String() != "/v1/chat/completions?v=1" || r.Header.Get("X-Team") != "a" ||
				r.Header.Get("Authorization") != "" {
				t.Errorf("got %v with %v", r.URL, r.Header)
			}
			answer(w)
		}), func(o *Options) {
			o.Providers["lab"] = catalog.Provider{Type: "deepseek", BaseURL: "http://127.0.0.1/v1/chat/completions/?v=1",
				Headers: map[string]string{"x-team": "a"}}
		}), tiers.Route{Provider: "lab", Model: "m"}).next(t)
	})
}

func TestHeadersTakeVariables(t *testing.T) {
	bubble(t, "gateway", func(t *testing.T) {
		c := connect(t, handle(func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Error(w, fmt.Sprint(len(r.Header.Get("X-Token")), " bytes: ", r.Header.Get("X-Token")), http.StatusForbidden)
		}), func(o *Options) {
			o.Getenv = func(name string) string { return map[string]string{"TOKEN": "0123456789\n"}[name] }
			o.Providers["lab"] = catalog.Provider{BaseURL: "http://127.0.0.1",
				Headers: map[string]string{"X-Token": "$a ${TOKEN}"}}
			o.Providers["bare"] = catalog.Provider{BaseURL: "http://127.0.0.1",
				Headers: map[string]string{"X-Token": "${OTHER}"}}
		})
		_ = newConversation(c, tiers.Route{Provider: "lab", Model: "m"}).fails(t, orchestrator.CauseRoute,
			"13 bytes: $a [masked]")
		_ = newConversation(c, tiers.Route{Provider: "bare", Model: "m"}).fails(t, orchestrator.CauseRoute,
			"${OTHER}, which is not set")
	})
}

func TestAProxyThatRefusesFailsAtOnceAndCostsNothing(t *testing.T) {
	bubble(t, "407", func(t *testing.T) {
		c := connect(t, http.HandlerFunc(func(w http.ResponseWriter,
			_ *http.Request) {
			w.WriteHeader(http.StatusProxyAuthRequired)
		}),
			func(o *Options) { o.Providers["deepseek"] = catalog.Provider{BaseURL: "https://127.0.0.1"} })
		c.http.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "127.0.0.1:1"})
		k := newConversation(c, deepseek)
		_ = k.fails(t, orchestrator.CauseRoute, "HTTPS_PROXY")
		if len(k.wasted) != 1 || k.wasted[0].CostUSD != 0 {
			t.Errorf("wasted %+v", k.wasted)
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	var opened atomic.Int32
	server := httptest.NewUnstartedServer(scripted.New(script(toolTurn)))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	k := newConversation(New(optionsAt(server.URL)), anthropic)
	for range 20 {
		k.next(t)
	}
	if n := opened.Load(); n > 10 {
		t.Errorf("20 turns opened %d connections", n)
	}
}

func TestUntrustedCertificateFailsAtOnce(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	k := newConversation(New(optionsAt(server.URL)), deepseek)
	_ = k.fails(t, orchestrator.CauseRoute, "SSL_CERT_FILE")
	if len(k.quotes) != 1 {
		t.Errorf("%d tries", len(k.quotes))
	}
}

func TestRetryAfter(t *testing.T) {
	for values, want := range map[[2]string]time.Duration{
		{"2", ""}: 2 * time.Second, {"0.5", ""}: time.Second / 2, {"9", "250"}: time.Second / 4,
		{"soon", ""}: 0, {"-1", ""}: 0, {"NaN", ""}: 0, {"1e30", ""}: 365 * 24 * time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {values[0]}, "Retry-After-Ms": {values[1]}}); got != want {
			t.Errorf("%q: got %v; want %v", values, got, want)
		}
	}
}

func TestMeasureOverflow(t *testing.T) {
	for _, c := range []struct {
		window, room int
		message      string
	}{
		{9000, 2000, "This model's maximum context length is 9000 tokens. However, you requested 11000 tokens " +
			"(7000 in the messages, 4000 in the completion)."},
		{9000, 3000, "This endpoint's maximum context length is 9000 tokens. However, you requested about 10000 tokens."},
		{200000, 2000, "input length and `max_tokens` exceed context limit: 198000 + 4000 > 200000"},
		{4096, 3096, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 1000 `inputs` tokens and 4000"},
		{1024, 0, "request (1500 tokens) exceeds the available context size (1024 tokens), try increasing it"},
		{262144, 0, "exceeds the maximum context length of 262,144 tokens"},
		{0, 0, "the context window is 512k"},
	} {
		window, room := measureOverflow(classify(400, nil, []byte(c.message)), 4000, 0)
		if window != c.window || room != c.room {
			t.Errorf("%s: got %d and %d; want %d and %d", c.message, window, room, c.window, c.room)
		}
	}
}
