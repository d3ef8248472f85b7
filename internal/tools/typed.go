package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// New returns a tool whose arguments are the fields of the struct In. A field is
// named by its json tag, described by its jsonschema tag, and required unless it
// is omitempty or omitzero. Arguments that don't fit never reach run.
func New[In any](name, description string, run func(context.Context, In) Result) Tool {
	sig := signatureOf(reflect.TypeFor[In]())
	return Tool{
		Name: name, Description: description, Schema: sig.schema,
		Run: func(ctx context.Context, arguments json.RawMessage) Result {
			var in In
			if err := sig.decode(arguments, &in); err != nil {
				return Failf("%s: %v; it takes {%s}", name, err, sig.usage)
			}
			return run(ctx, in)
		},
	}
}

// Failf returns a failed result.
func Failf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// signature describes a tool's arguments.
type signature struct {
	schema   json.RawMessage
	required []string
	usage    string
}

// signatures holds a *signature for each reflect.Type, since every agent builds its own tools.
var signatures sync.Map

func signatureOf(t reflect.Type) *signature {
	if sig, ok := signatures.Load(t); ok {
		return sig.(*signature)
	}
	sig := &signature{schema: appendSchema(nil, t, "")}
	var names []string
	for _, p := range parameters(t) {
		if p.optional {
			names = append(names, p.name+"?")
		} else {
			names, sig.required = append(names, p.name), append(sig.required, p.name)
		}
	}
	sig.usage = strings.Join(names, ", ")
	signatures.Store(t, sig)
	return sig
}

func (s *signature) decode(arguments json.RawMessage, in any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = json.RawMessage("{}")
	}
	var given map[string]present
	if err := json.Unmarshal(arguments, &given); err != nil {
		return errors.New("the arguments are not a JSON object")
	}
	for _, name := range s.required {
		if !given[name] {
			return fmt.Errorf("%q is missing", name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q must be of type %s, not %s", mismatch.Field, jsonType(mismatch.Type), mismatch.Value)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// present decodes to true from any JSON value but null.
type present bool

func (p *present) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}

type parameter struct {
	name, description string
	optional          bool
	typ               reflect.Type
}

func parameters(t reflect.Type) []parameter {
	var list []parameter
	for _, field := range reflect.VisibleFields(t) {
		tag := strings.Split(field.Tag.Get("json"), ",")
		if tag[0] != "" && tag[0] != "-" {
			optional := slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero")
			list = append(list, parameter{tag[0], field.Tag.Get("jsonschema"), optional, field.Type})
		}
	}
	return list
}

// appendSchema keeps to the subset of JSON Schema that every provider takes, and
// to the order of the fields, which is the order in which models write them.
func appendSchema(b []byte, t reflect.Type, description string) []byte {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	b = fmt.Appendf(b, `{"type":%q`, jsonType(t))
	if description != "" {
		quoted, _ := json.Marshal(description) // A string always encodes.
		b = fmt.Appendf(b, `,"description":%s`, quoted)
	}
	switch t.Kind() {
	case reflect.Slice:
		b = appendSchema(append(b, `,"items":`...), t.Elem(), "")
	case reflect.Struct:
		var properties, required []string
		for _, p := range parameters(t) {
			properties = append(properties, string(appendSchema(fmt.Appendf(nil, "%q:", p.name), p.typ, p.description)))
			if !p.optional {
				required = append(required, `"`+p.name+`"`)
			}
		}
		b = fmt.Appendf(b, `,"properties":{%s}`, strings.Join(properties, ","))
		if required != nil {
			b = fmt.Appendf(b, `,"required":[%s]`, strings.Join(required, ","))
		}
	}
	return append(b, '}')
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.Slice:
		return "array"
	case reflect.Struct, reflect.Map:
		return "object"
	default:
		return "string"
	}
}
