package trace

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

// sink is a collector that reads requests with the protocol's own types.
type sink struct {
	collector.UnimplementedTraceServiceServer
	t       *testing.T
	mu      sync.Mutex
	spans   []*otlp.Span
	text    string
	apiKeys []string
}

func (s *sink) Export(
	ctx context.Context, r *collector.ExportTraceServiceRequest,
) (*collector.ExportTraceServiceResponse, error) {
	s.keep(r, metadata.ValueFromIncomingContext(ctx, "api-key"))
	return &collector.ExportTraceServiceResponse{}, nil
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request collector.ExportTraceServiceRequest
	var err error
	switch r.URL.Path + " " + r.Header.Get("Content-Type") {
	case "/v1/traces application/x-protobuf":
		err = proto.Unmarshal(body, &request)
	case "/v1/traces application/json":
		err = protojson.Unmarshal(idsAsBase64(body), &request)
	default:
		err = fmt.Errorf("unexpected %s %v", r.URL, r.Header)
	}
	if err != nil {
		s.t.Error(err)
		w.WriteHeader(http.StatusBadRequest)
	}
	s.keep(&request, r.Header.Values("Api-Key"))
}

// idsAsBase64 undoes the one way in which OTLP's JSON departs from protobuf's.
func idsAsBase64(body []byte) []byte {
	return regexp.MustCompile(`Id":"[0-9a-f]+`).ReplaceAllFunc(body, func(field []byte) []byte {
		raw, _ := hex.DecodeString(string(field[5:]))
		return []byte(`Id":"` + base64.StdEncoding.EncodeToString(raw))
	})
}

func (s *sink) keep(r *collector.ExportTraceServiceRequest, apiKeys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text += protojson.Format(r)
	s.apiKeys = apiKeys
	for _, rs := range r.ResourceSpans {
		for _, ss := range rs.ScopeSpans {
			s.spans = append(s.spans, ss.Spans...)
		}
	}
}

// listen starts a sink, and returns the environment that leads to it.
func listen(t *testing.T, protocol string) (*sink, map[string]string) {
	s := &sink{t: t}
	env := map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
	if protocol != overGRPC {
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		env["OTEL_EXPORTER_OTLP_ENDPOINT"] = server.URL + "/"
		return s, env
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	env["OTEL_EXPORTER_OTLP_ENDPOINT"] = listener.Addr().String()
	env["OTEL_EXPORTER_OTLP_INSECURE"] = "true"
	return s, env
}

func send(t *testing.T, env map[string]string, story *reporttest.Story) error {
	tracer, err := Open(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	story.Tell(tracer.Observe)
	return tracer.Close()
}

// outline draws the spans under a parent as a tree, with their seconds and errors.
func (s *sink) outline(parent []byte, indent string) (text string) {
	spans := slices.Clone(s.spans)
	slices.SortStableFunc(spans, func(a, b *otlp.Span) int { return int(a.StartTimeUnixNano - b.StartTimeUnixNano) })
	for _, span := range spans {
		if slices.Equal(span.ParentSpanId, parent) {
			line := fmt.Sprintf("%s %ds %s", span.Name, (span.EndTimeUnixNano-span.StartTimeUnixNano)/1e9,
				attributeOf(span, "error.type"))
			text += indent + strings.TrimSpace(line) + "\n" + s.outline(span.SpanId, indent+"  ")
		}
	}
	return text
}

func attributeOf(span *otlp.Span, key string) string {
	for _, a := range span.Attributes {
		if a.Key == key {
			_, text, _ := strings.Cut(a.Value.String(), ":")
			return strings.Trim(text, `" `)
		}
	}
	return ""
}

func escalation() *reporttest.Story {
	verify := func(code int) orchestrator.Event {
		return orchestrator.Event{Kind: orchestrator.KindExited, Task: "a", Name: "verify", ExitCode: &code, Seconds: 1}
	}
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).Reply("a", "")
	s.Add(orchestrator.Event{Kind: orchestrator.KindCall, Task: "a", Name: "read", CallID: "c1"})
	result := &orchestrator.Message{Role: orchestrator.Tool, CallID: "c1", Failed: true}
	s.Add(orchestrator.Event{Kind: orchestrator.KindMessage, Task: "a", Message: result})
	s.Add(verify(1)).Outcome("a", orchestrator.Outcome{Failure: orchestrator.Failf(orchestrator.CauseCheck, "no")})
	s.Try("a", orchestrator.Escalate, tiers.Hard).Reply("a", "")
	return s.Add(verify(0)).Pass("a").Finish(orchestrator.Passed, 0)
}

func TestEveryProtocolCarriesTheRun(t *testing.T) {
	const want = `invoke_workflow dsr batch 15s
  task 13s
    invoke_agent dsr 7s check
      chat easy-model 1s
      execute_tool read 1s tool_error
    verify 1s exit_code
    invoke_agent dsr 4s
      chat hard-model 1s
    verify 1s
`
	for _, protocol := range []string{"", overJSON, overGRPC} {
		t.Run(protocol, func(t *testing.T) {
			s, env := listen(t, protocol)
			env["TRACEPARENT"] = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
			env["OTEL_EXPORTER_OTLP_HEADERS"] = "api-key=two%20words, other=1"
			env["OTEL_RESOURCE_ATTRIBUTES"] = "team=\xff"
			if err := send(t, env, escalation()); err != nil {
				t.Fatal(err)
			}
			parent, _ := hex.DecodeString("00f067aa0ba902b7")
			if got := s.outline(parent, ""); got != want {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
			chat := s.spans[0]
			got := []string{hex.EncodeToString(chat.TraceId), chat.Kind.String(), s.apiKeys[0]}
			for key := range strings.FieldsSeq(`gen_ai.operation.name gen_ai.provider.name gen_ai.usage.input_tokens
				gen_ai.usage.cache_read.input_tokens gen_ai.usage.output_tokens dsr.cost_usd`) {
				got = append(got, attributeOf(chat, key))
			}
			const want = "4bf92f3577b34da6a3ce929d0e0e4736 SPAN_KIND_CLIENT two words chat lab 100 40 10 0.25"
			if strings.Join(got, " ") != want {
				t.Errorf("got %q, want %s", got, want)
			}
		})
	}
}

func TestSpansHoldNoText(t *testing.T) {
	s, env := listen(t, "")
	if err := send(t, env, reporttest.Nasty("r")); err != nil {
		t.Fatal(err)
	}
	leak := regexp.MustCompile(`onerror|work on|make test|Be careful|/project`).FindString(s.text)
	if leak != "" || len(s.spans) != 5 {
		t.Errorf("%d spans hold %q:\n%s", len(s.spans), leak, s.text)
	}
}

func TestAResumedAttemptKeepsItsRoute(t *testing.T) {
	s, env := listen(t, "")
	story := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Hard)
	past := len(story.Events)
	story.Add(orchestrator.Event{Kind: orchestrator.KindResumed, Run: story.Events[0].Run})
	story.Step("a", orchestrator.Begin).Reply("a", "")
	tracer, _ := Open(func(name string) string { return env[name] })
	for i, e := range story.Events {
		if i < past {
			tracer.Replay(e)
		} else {
			tracer.Observe(e)
		}
	}
	if err := tracer.Close(); err != nil {
		t.Fatal(err)
	}
	if len(s.spans) != 4 || attributeOf(s.spans[1], "dsr.tier") != "hard" {
		t.Errorf("got:\n%s", s.outline(nil, ""))
	}
}

func TestACollectorThatFailsLosesOnlySpans(t *testing.T) {
	release := make(chan struct{})
	for want, handler := range map[string]http.HandlerFunc{
		"it did not answer in time": func(http.ResponseWriter, *http.Request) { <-release },
		"HTTP status 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		env := map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": server.URL + "/?key=hunter2"}
		err := send(t, env, reporttest.Passing("r", queueSize/2))
		if err == nil || !strings.HasSuffix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	close(release)
}

func TestSettingsThatAskForNoTrace(t *testing.T) {
	for setting, wantErr := range map[string]bool{
		"OTEL_EXPORTER_OTLP_ENDPOINT=":                                        false,
		"OTEL_SDK_DISABLED=TRUE":                                              false,
		"OTEL_TRACES_EXPORTER=none":                                           false,
		"OTEL_EXPORTER_OTLP_PROTOCOL=x":                                       true,
		"TRACEPARENT=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00": false,
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318":                          true,
		"OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem":                          true,
	} {
		_, env := listen(t, "")
		name, text, _ := strings.Cut(setting, "=")
		env[name] = text
		tracer, err := Open(func(name string) string { return env[name] })
		if tracer != nil || (err != nil) != wantErr {
			t.Errorf("%s: got %v, %v", setting, tracer, err)
		}
	}
}

func FuzzParent(f *testing.F) {
	f.Add("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	f.Add("00-00000000000000000000000000000000-00f067aa0ba902b7-00")
	f.Fuzz(func(t *testing.T, header string) {
		parent, sampled := parseParent(header, "")
		ignored := parent.TraceID == nil && parent.SpanID == nil && sampled
		quoted := strings.Contains(strings.ToLower(header), fmt.Sprintf("-%x-%x-", parent.TraceID, parent.SpanID))
		if !ignored && (len(parent.TraceID) != 16 || len(parent.SpanID) != 8 || !quoted) {
			t.Errorf("%q gave %+v", header, parent)
		}
	})
}
