package llm

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

// relayThrough has a program post a body with a stand-in key, and returns what the program was sent.
func relayThrough(t *testing.T, k *conversation, path, body string) (*httptest.ResponseRecorder, Reply, error) {
	in, w := httptest.NewRequest(http.MethodPost, path, nil), httptest.NewRecorder()
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"} {
		in.Header.Set(name, "stand-in")
	}
	in.Header.Set("X-Program", "its own")
	reply, err := k.client.NewRelay().Send(t.Context(), w, in, []byte(body), k.Request)
	return w, reply, err
}

func TestRelayMetersEachFormat(t *testing.T) {
	for _, c := range []struct {
		provider, model, path, body string
		wantURL, keyHeader, limited string
		stream                      string
	}{{
		"deepseek", "deepseek-flash", "/v1/chat/completions", `{"model":"deepseek-flash","max_tokens":9000}`,
		"/deepseek/chat/completions", "Authorization", `"max_tokens":500`,
		sse(`{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],` +
			`"usage":{"prompt_tokens":100,"completion_tokens":7}}`),
	}, {
		"openai", "gpt-6.2-sol", "/v1/responses", `{"model":"gpt-6.2-sol"}`,
		"/openai/responses", "Authorization", `"max_output_tokens":500`,
		sse(`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":7}}}`),
	}, {
		"anthropic", "claude-opus-5-6", "/v1/messages?beta=true", `{"model":"claude-opus-5-6","max_tokens":9000}`,
		"/anthropic/messages?beta=true", "X-Api-Key", `"max_tokens":500`,
		sse(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":100,"output_tokens":7}}`),
	}, {
		"gemini", "gemini-4-neon", "/v1beta/models/gemini-4-neon:streamGenerateContent?alt=sse",
		`{"generationConfig":{"topK":1}}`,
		"/gemini/v1beta/models/gemini-4-neon:streamGenerateContent?alt=sse", "X-Goog-Api-Key",
		`{"maxOutputTokens":500,"topK":1}`,
		sse(`{"candidates":[{"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":3,"thoughtsTokenCount":4}}`),
	}} {
		bubble(t, c.provider, func(t *testing.T) {
			client := connect(t, handle(func(w http.ResponseWriter, r *http.Request, body string) {
				headers := fmt.Sprint(r.Header)
				if r.URL.String() != c.wantURL || !strings.Contains(body, c.limited) || strings.Contains(headers, "stand-in") ||
					!strings.HasSuffix(r.Header.Get(c.keyHeader), scripted.Key(c.provider)) || r.Header.Get("X-Program") == "" {
					t.Errorf("the provider got %s %s %s", r.URL, headers, body)
				}
				fmt.Fprint(w, c.stream)
			}))
			k := newConversation(client, tiers.Route{Provider: c.provider, Model: "an alias"})
			k.grant = 500
			sent, reply, err := relayThrough(t, k, c.path, c.body)
			if err != nil || sent.Body.String() != c.stream {
				t.Fatalf("got %v, and the program %q", err, sent.Body)
			}
			price := client.options.Load().Models.Lookup(c.provider, c.provider, c.model).Price
			want := (100*price.Input + 7*price.Output) / 1e6
			if reply.Route.Model != c.model || math.Abs(reply.Usage.CostUSD-want) > 1e-12 {
				t.Errorf("got %+v, want $%v on %s", reply, want, c.model)
			}
		})
	}
}

func TestRelayFailures(t *testing.T) {
	const request = `{"model":"deepseek-flash"}`
	route := tiers.Route{Provider: "deepseek", Model: "deepseek-flash"}
	refuse := func(status int, body string) http.HandlerFunc {
		return handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}

	bubble(t, "a refusal that the program may mend reaches it, without the key", func(t *testing.T) {
		k := newConversation(connect(t, refuse(400, `{"error":"no beta for `+scripted.Key("deepseek")+`"}`)), route)
		sent, _, err := relayThrough(t, k, "/v1/chat/completions", request)
		passed, ok := errors.AsType[*PassedOnError](err)
		if !ok || !passed.Whole || sent.Code != 400 || sent.Body.String() != `{"error":"no beta for [masked]"}` {
			t.Errorf("got %v, and the program %d %s", err, sent.Code, sent.Body)
		}
	})
	bubble(t, "a reply that breaks off is paid for, and not sent again", func(t *testing.T) {
		half := sse(`{"choices":[{"delta":{"content":"half of a reply"}}]}`)
		k := newConversation(connect(t, refuse(200, half)), route)
		sent, _, err := relayThrough(t, k, "/v1/chat/completions", request)
		passed, ok := errors.AsType[*PassedOnError](err)
		if !ok || passed.Whole || sent.Body.String() != half || len(k.wasted) != 1 || k.wasted[0].CostUSD == 0 {
			t.Errorf("got %v, %q and the waste %v", err, sent.Body, k.wasted)
		}
	})
	bubble(t, "a safety stop ends the task", func(t *testing.T) {
		k := newConversation(connect(t, refuse(200, sse(`{"choices":[{"finish_reason":"content_filter"}]}`))), route)
		_, _, err := relayThrough(t, k, "/v1/chat/completions", request)
		if cause := orchestrator.AsFailure(err).Cause; cause != orchestrator.CauseFiltered {
			t.Errorf("got %s: %v", cause, err)
		}
	})
	bubble(t, "with a fallback, an outage is not waited out", func(t *testing.T) {
		k := newConversation(connect(t, refuse(503, "down")), route)
		k.HasFallback = true
		sent, _, err := relayThrough(t, k, "/v1/chat/completions", request)
		cause := orchestrator.AsFailure(err).Cause
		if cause != orchestrator.CauseRoute || len(k.quotes) != quickRetries+1 || sent.Body.Len() > 0 {
			t.Errorf("got %v after %d requests, and the program %q", err, len(k.quotes), sent.Body)
		}
	})
}

func TestALoweredLimitStaysAboveTheBudgetForThinking(t *testing.T) {
	const body = `{"max_tokens":32000,"thinking":{"budget_tokens":8000,"type":"enabled"}}`
	for limit, want := range map[int]string{
		9000: `{"max_tokens":9000,"thinking":{"budget_tokens":8000,"type":"enabled"}}`,
		8000: `{"max_tokens":8000,"thinking":{"budget_tokens":7999,"type":"enabled"}}`,
		1024: `{"max_tokens":1024}`,
	} {
		request := readRelayed("/v1/messages", []byte(body))
		request.setLimit(limit)
		if got := string(bytes.Join(request.request(nil), nil)); got != want {
			t.Errorf("at %d, got %s", limit, got)
		}
	}
}

func TestAProvidersOwnToolsAreNotRelayed(t *testing.T) {
	for member, hosted := range map[string]bool{
		`"tools":[{"type":"web_search_20250305","name":"web_search"}]`:   true,
		`"tools":[{"functionDeclarations":[]},{"googleSearch":{}}]`:      true,
		`"web_search_options":{}`:                                        true,
		`"enable_search":false`:                                          false,
		`"tools":[{"name":"web_search","input_schema":{}}]`:              false,
		`"tools":[{"type":"function","function":{"name":"web_search"}}]`: false,
	} {
		bubble(t, member, func(t *testing.T) {
			client := connect(t, handle(func(w http.ResponseWriter, _ *http.Request, _ string) {
				fmt.Fprint(w, sse(`{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`))
			}))
			k := newConversation(client, tiers.Route{Provider: "deepseek", Model: "deepseek-flash"})
			sent, _, err := relayThrough(t, k, "/v1/chat/completions", `{"model":"deepseek-flash",`+member+`}`)
			_, refused := errors.AsType[*PassedOnError](err)
			if refused != hosted || (sent.Code == http.StatusBadRequest) != hosted || (len(k.quotes) == 0) != hosted {
				t.Errorf("got %v after %d requests, and the program %d", err, len(k.quotes), sent.Code)
			}
		})
	}
}

func TestOnlyMeteredPathsAreRelayed(t *testing.T) {
	for _, path := range []string{
		"/v1/files", "/v1/messages/batches", "/v1/organizations/api_keys/responses",
		"/v1beta/models/a:batchGenerateContent", "/v1beta/models/../files/a:generateContent",
	} {
		if CanRelay(path) {
			t.Errorf("%s is relayed", path)
		}
	}
}

func FuzzRelayedRequest(f *testing.F) {
	f.Add(`{"model":"m","max_completion_tokens":5}`, uint8(0))
	f.Add(`{"generationConfig":[1]}`, uint8(2))
	f.Add(`null`, uint8(2))
	f.Fuzz(func(t *testing.T, body string, choice uint8) {
		paths := []string{"/v1/chat/completions", "/v1/responses", "/v1beta/models/m:generateContent"}
		path := paths[int(choice)%len(paths)]
		request := readRelayed(path, []byte(body))
		if request.model() == "" {
			return
		}
		request.setLimit(77)
		if got := readRelayed(path, request.request(nil)[0]).limit(); got != 77 {
			t.Errorf("the limit is %d", got)
		}
		_ = request.reader(&accumulator{}).event("", []byte(body))
	})
}
