package trace

import (
	"encoding/binary"
	"math"
	"strings"
)

// message is a protobuf message in its wire format. Each method appends a field by its number.
type message []byte

func (m message) varint(field, n uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, field<<3), n)
}

func (m message) fixed64(field, n uint64) message {
	return binary.LittleEndian.AppendUint64(binary.AppendUvarint(m, field<<3|1), n)
}

func (m message) bytes(field uint64, data []byte) message {
	m = binary.AppendUvarint(m, field<<3|2)
	return append(binary.AppendUvarint(m, uint64(len(data))), data...)
}

// text replaces invalid UTF-8, for which a collector would refuse the whole request.
func (m message) text(field uint64, s string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(s, "\uFFFD")))
}

func (m message) attributes(field uint64, attributes []attribute) message {
	for _, a := range attributes {
		m = m.bytes(field, message{}.text(1, a.Key).bytes(2, a.Value.protobuf()))
	}
	return m
}

func (r request) protobuf() (m message) {
	for _, rs := range r.ResourceSpans {
		m = m.bytes(1, rs.protobuf())
	}
	return m
}

func (rs resourceSpans) protobuf() message {
	m := message{}.bytes(1, message{}.attributes(1, rs.Resource.Attributes))
	for _, ss := range rs.ScopeSpans {
		m = m.bytes(2, ss.protobuf())
	}
	return m
}

func (ss scopeSpans) protobuf() message {
	m := message{}.bytes(1, message{}.text(1, ss.Scope.Name))
	for _, s := range ss.Spans {
		m = m.bytes(2, s.protobuf())
	}
	return m
}

func (s *span) protobuf() message {
	return message{}.
		bytes(1, s.TraceID).
		bytes(2, s.SpanID).
		text(3, s.TraceState).
		bytes(4, s.ParentID).
		text(5, s.Name).
		varint(6, s.Kind).
		fixed64(7, s.Start).
		fixed64(8, s.End).
		attributes(9, s.Attributes).
		bytes(15, message{}.varint(3, s.Status.Code))
}

func (v value) protobuf() (m message) {
	switch {
	case v.String != nil:
		return m.text(1, *v.String)
	case v.Bool != nil && *v.Bool:
		return m.varint(2, 1)
	case v.Bool != nil:
		return m.varint(2, 0)
	case v.Int != nil:
		return m.varint(3, uint64(*v.Int))
	}
	return m.fixed64(4, math.Float64bits(*v.Double))
}
