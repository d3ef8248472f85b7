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

	"github.com/google/jsonschema-go/jsonschema"
)

// New returns a tool whose arguments are the fields of the struct In. A field is
// named by its json tag, described by its jsonschema tag, and required unless it
// is omitempty or omitzero. One described as "-" is taken but not offered.
// Arguments that don't fit never reach run.
func New[In any](name, description string, run func(context.Context, In) Result) Tool {
	sig := signatureOf(reflect.TypeFor[In]())
	return Tool{
		Name: name, Description: description, Schema: sig.offered, Accepts: sig.accepted,
		Run: func(ctx context.Context, arguments json.RawMessage) Result {
			var in In
			if err := sig.decode(arguments, &in); err != nil {
				return Failf("%s: %v; %s", name, err, Usage(sig.accepted))
			}
			return run(ctx, in)
		},
	}
}

// notOffered is the description of an argument that requests leave out.
const notOffered = "-"

// signature describes a tool's arguments.
type signature struct {
	accepted *jsonschema.Schema
	offered  json.RawMessage
}

// signatures holds a *signature for each reflect.Type, since every agent builds its own tools.
var signatures sync.Map

func signatureOf(t reflect.Type) *signature {
	if sig, ok := signatures.Load(t); ok {
		return sig.(*signature)
	}
	schema, err := jsonschema.ForType(t, nil)
	if err != nil {
		panic(err) // The type is dsr's own.
	}
	makePortable(schema)
	offered := *schema
	offered.Properties = map[string]*jsonschema.Schema{} // Some providers refuse an object with none.
	for name, property := range schema.Properties {
		if property.Description != notOffered {
			offered.Properties[name] = property
		}
	}
	encoded, _ := json.Marshal(offered) // An inferred schema always encodes.
	sig := &signature{accepted: schema, offered: encoded}
	signatures.Store(t, sig)
	return sig
}

// makePortable removes what some providers refuse: a list of types, and additionalProperties.
func makePortable(schema *jsonschema.Schema) {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil // The other is "null".
	}
	schema.AdditionalProperties = nil
	if schema.Items != nil {
		makePortable(schema.Items)
	}
	for _, property := range schema.Properties {
		makePortable(property)
	}
}

// Usage says which arguments a tool takes, as in "it takes {path, offset?}".
func Usage(accepts *jsonschema.Schema) string {
	var names []string
	for _, name := range accepts.PropertyOrder {
		if slices.Contains(accepts.Required, name) {
			names = append(names, name)
		} else if accepts.Properties[name].Description != notOffered {
			names = append(names, name+"?")
		}
	}
	return "it takes {" + strings.Join(names, ", ") + "}"
}

func (s *signature) decode(arguments json.RawMessage, in any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &given); err != nil {
		return errors.New("the arguments are not a JSON object")
	}
	if name := missing(given, s.accepted); name != "" {
		return fmt.Errorf("%q is missing", name)
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := signatureOf(mismatch.Type).accepted.Type
		name := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return fmt.Errorf("%q must be of type %s, not %s", name, wanted, mismatch.Value)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// missing returns the name of a required member that an object, or one in its lists, lacks.
func missing(given map[string]json.RawMessage, schema *jsonschema.Schema) string {
	for _, name := range schema.Required {
		if given[name] == nil || string(given[name]) == "null" {
			return name
		}
	}
	for _, name := range schema.PropertyOrder {
		item := schema.Properties[name].Items
		var list []map[string]json.RawMessage
		if item == nil || json.Unmarshal(given[name], &list) != nil { // Decoding reports a wrong type.
			continue
		}
		for _, members := range list {
			if name := missing(members, item); name != "" {
				return name
			}
		}
	}
	return ""
}
