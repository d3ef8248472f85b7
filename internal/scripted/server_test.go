package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

const twoTurns = `
window: 1000
usage: {input: 100, cached: 40, output: 7}
conversations:
  - match: hello
    turns:
      - reasoning: hm
        calls: [{read: {path: a}}]
      - {expect: contents, text: done}
`

func start(t *testing.T, yaml string) *Server {
	t.Helper()
	script, err := Parse([]byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	s := Start(script)
	t.Cleanup(s.Close)
	return s
}

// post returns the status, Retry-After and body of the reply, and how reading it ended.
func post(t *testing.T, s *Server, provider, path, body string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL(provider)+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + Key(provider)}, "X-Api-Key": {Key(provider)},
		"Anthropic-Version": {"2023-06-01"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	for line := range strings.Lines(string(reply)) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !json.Valid([]byte(data)) {
			t.Errorf("not JSON: %s", data)
		}
	}
	return fmt.Sprintf("%d [%s] %s%v", response.StatusCode, response.Header.Get("Retry-After"), reply, err)
}

const (
	chatOpening = `{"model":"deepseek-flash","stream":true,"reasoning_effort":"high",` +
		`"tools":[{"type":"function","function":{"name":"read","parameters":{"type":"object"}}}],` +
		`"messages":[{"role":"system","content":"rules"},{"role":"user","content":"hello"}`
	chatCall   = `"tool_calls":[{"id":"c1","type":"function","function":{"name":"read","arguments":"{}"}`
	chatResult = `,{"role":"tool","tool_call_id":"c1","content":"contents"}`
)

func TestRefusesWhatTheAPIRefuses(t *testing.T) {
	type mistake struct{ old, new, refusal string }
	for _, c := range []struct {
		provider, path string
		// The second request is the opening and the replay, in which $1 is what keep finds in the first reply.
		opening, keep, replay string
		mistakes              []mistake
	}{
		{
			"deepseek", "/chat/completions", chatOpening, `"prompt_cache_hit_tokens":(40)`,
			`,{"role":"assistant","content":"","reasoning_content":"",` + chatCall + `}]}` + chatResult,
			[]mistake{
				{`"reasoning_content":"",`, "", "must be passed back"},
				{`"content":"rules"`, `"content":null`, "content or tool_calls must be set"},
				{`"system"`, `"developer"`, "unknown variant `developer`"},
				{`"tool_call_id":"c1"`, `"tool_call_id":"c2"`, "must answer a preceding tool call"},
				{chatResult, `,{"role":"user","content":"well?"}`, "must be followed by its result"},
				{`"read","parameters"`, `"fs.read","parameters"`, "Invalid tool name"},
				{`"arguments":"{}"`, `"arguments":"{"`, "JSON arguments"},
				{`"high"`, `"off"`, "unknown variant `off`"},
				{`"high"`, `"extreme"`, "unknown variant `extreme`"},
				{"deepseek-flash", "deepseek-slow", "Model Not Exist"},
				{`"stream":true`, `"stream":true,"tool_choice":"required"`, "does not support this tool_choice"},
				{`"stream":true`, `"stream":true,"max_tokens":950`, "maximum context length is 1000"},
				{"contents", "nothing", "expects"},
				{"hello", "goodbye", "no conversation matches"},
			},
		},
		{
			"gemini", "/chat/completions", chatOpening, `"thought_signature":"(\w+)"`,
			`,{"role":"assistant",` + chatCall + `,"extra_content":{"google":{"thought_signature":"$1"}}}]}` + chatResult,
			[]mistake{
				{"extra_content", "extra", "missing a thought_signature"},
				{`signature":"`, `signature":"x`, "Corrupted"},
				{`"high"`, `"none"`, `[{"error":{"code":400`},
			},
		},
		{
			"openai", "/responses",
			`{"model":"m","stream":true,"store":false,"include":["reasoning.encrypted_content"],"instructions":"rules",` +
				`"tools":[{"type":"function","name":"read","parameters":{"type":"object"}}],"input":[{"role":"user",` +
				`"content":"hello"}`,
			`"output":\[(\{.*)"call_id":"\w+"`,
			`,$1"call_id":"c1","name":"read","arguments":"{}"},{"type":"function_call_output","call_id":"c1",` +
				`"output":"contents"}`,
			[]mistake{
				{`"store":false,`, "", "store must be false"},
				{`"encrypted_content":`, `"other":`, "not persisted"},
				{`"encrypted_content":"`, `"encrypted_content":"x`, "could not be verified"},
				{`"type":"reasoning"`, `"role":"assistant"`, "without its required 'reasoning' item"},
				{"rules", strings.Repeat("long", 1000), "context_length_exceeded"},
			},
		},
		{
			"anthropic", "/messages",
			`{"model":"m","stream":true,"max_tokens":9,"system":"rules","tools":[{"name":"read",` +
				`"input_schema":{"type":"object"}}],` +
				`"messages":[{"role":"user","content":"hello"}`,
			`"signature":"([\w.]+)"`,
			`,{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"$1"},{"type":"tool_use",` +
				`"id":"c1","name":"read","input":{}}]},` +
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"contents"}]}`,
			[]mistake{
				{`"hm"`, `"oh"`, "Invalid `signature`"},
				{"rules", "laws", "bound to a different conversation"},
				{`"name":"read","input_schema"`, `"name":"look","input_schema"`, "bound to a different conversation"},
				{"hello", "hello!", "bound to a different conversation"},
				{`"c1"`, `"functions.read:0"`, "should match pattern"},
				{`{"type":"thinking"`, `{"type":"text","text":"so"},{"type":"thinking"`, "first block must be"},
				{`{"type":"tool_result"`, `{"type":"text","text":"so"},{"type":"tool_result"`, "must be followed by its result"},
				{`"max_tokens":9,`, "", "max_tokens"},
			},
		},
	} {
		t.Run(c.provider, func(t *testing.T) {
			s := start(t, twoTurns)
			first := post(t, s, c.provider, c.path, c.opening+"]}")
			kept := regexp.MustCompile(c.keep).FindStringSubmatch(first)
			if kept == nil {
				t.Fatalf("no %s in %s", c.keep, first)
			}
			second := c.opening + strings.Replace(c.replay, "$1", kept[1], 1) + "]}"
			if got := post(t, s, c.provider, c.path, second); !strings.HasPrefix(got, "200") ||
				!strings.Contains(got, `"done"`) {
				t.Fatalf("a good request got %s", got)
			}
			if got := s.Requests()[1].Transcript(); !regexp.MustCompile(`(?s)turn=2.*system: rules\nuser: hello\n.*call: ` +
				`read {}\ntool: contents\n$`).MatchString(got) {
				t.Errorf("the transcript is %s", got)
			}
			for _, m := range c.mistakes {
				if got := post(t, s, c.provider, c.path, strings.ReplaceAll(second, m.old, m.new)); got[0] != '4' ||
					!strings.Contains(got, m.refusal) {
					t.Errorf("with %.50s for %s: got %.300s, want %q", m.new, m.old, got, m.refusal)
				}
			}
		})
	}
}

func TestRefusesAnotherKey(t *testing.T) {
	if got := post(t, start(t, twoTurns+"key: other"), "deepseek", "/chat/completions",
		chatOpening+"]}"); !strings.HasPrefix(got, "401") {
		t.Error(got)
	}
}

func TestFaultsComeInOrderBeforeTheTurn(t *testing.T) {
	s := start(t, `
conversations:
  - effort: low
    turns: [{text: wrong}]
  - turns:
      - faults: [{status: 429, retryAfter: "3", times: 2}, {status: 502, body: oops}, {stream: cut}, {stream: reset}]
        text: at last
        length: true
`)
	for _, want := range []string{
		`^429 \[3\]`, `^429 \[3\]`, `^502 \[\] oops`,
		`"finish_reason":null}\],"usage":null}\n\n<nil>$`, `unexpected EOF$`, `(?s)at last.*"length".*DONE`,
	} {
		if got := post(t, s, "deepseek", "/chat/completions", chatOpening+"]}"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAHeldTurnKeepsItsSlotUntilReleased(t *testing.T) {
	s := start(t, "maxConcurrent: 1\nconversations: [{turns: [{hold: gate, text: through}]}]")
	held, err := http.Post(s.URL("compatible")+"/chat/completions", "application/json",
		strings.NewReader(chatOpening+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Body.Close()
	if got := post(t, s, "compatible", "/chat/completions", chatOpening+"]}"); !strings.HasPrefix(got, "429 [1]") {
		t.Errorf("the second request got %s", got)
	}
	s.Release("gate")
	if reply, _ := io.ReadAll(held.Body); !strings.Contains(string(reply), "through") {
		t.Errorf("the first request got %s", reply)
	}
}
