package trace

import (
	"encoding/hex"
	"time"
)

// The types here are those of opentelemetry/proto/trace/v1, with the names of OTLP's JSON.

type request struct {
	ResourceSpans []resourceSpans `json:"resourceSpans"`
}

type resourceSpans struct {
	Resource   resource     `json:"resource"`
	ScopeSpans []scopeSpans `json:"scopeSpans"`
}

type resource struct {
	Attributes []attribute `json:"attributes"`
}

type scopeSpans struct {
	Scope scope   `json:"scope"`
	Spans []*span `json:"spans,omitempty"`
}

type scope struct {
	Name string `json:"name"`
}

type span struct {
	TraceID    id          `json:"traceId"`
	SpanID     id          `json:"spanId"`
	TraceState string      `json:"traceState,omitempty"`
	ParentID   id          `json:"parentSpanId,omitempty"`
	Name       string      `json:"name"`
	Kind       uint64      `json:"kind"`
	Start      uint64      `json:"startTimeUnixNano,string"`
	End        uint64      `json:"endTimeUnixNano,string"`
	Attributes []attribute `json:"attributes,omitempty"`
	Status     status      `json:"status,omitzero"`
}

// The kinds of span, and the one status that is ever set.
const (
	kindInternal = 1
	kindClient   = 3
	statusError  = 2
)

type status struct {
	Code uint64 `json:"code"`
}

// id is the id of a trace or a span, which JSON has in hex.
type id []byte

func (i id) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, i), nil }

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

// value has exactly one field set.
type value struct {
	String *string  `json:"stringValue,omitempty"`
	Bool   *bool    `json:"boolValue,omitempty"`
	Int    *int64   `json:"intValue,omitempty,string"`
	Double *float64 `json:"doubleValue,omitempty"`
}

func (s *span) set(key string, v value) { s.Attributes = append(s.Attributes, attribute{key, v}) }

// setString leaves an empty text out.
func (s *span) setString(key, text string) {
	if text != "" {
		s.set(key, value{String: &text})
	}
}

func (s *span) setInt(key string, n int) { s.set(key, value{Int: new(int64(n))}) }

func nanos(t time.Time) uint64 { return uint64(max(t.UnixNano(), 0)) }
