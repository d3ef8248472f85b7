package yamlfile

import (
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/scoring"
)

// Schema returns the JSON Schema of what [File.Decode] takes for T, in its
// usual spellings. A *[Node] field may be anything.
func Schema[T any]() *jsonschema.Schema { return schemaOf(reflect.TypeFor[T](), field{}) }

// Document makes s the schema of a whole file. It is draft-07, which every editor reads.
func Document(title string, s *jsonschema.Schema) *jsonschema.Schema {
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", title
	s.PatternProperties = map[string]*jsonschema.Schema{`^(x-|\$schema$)`: {}}
	return s
}

// OneOrMany returns the schema of a list, or of one item in its place.
func OneOrMany(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item}, item.CloneSchemas()}}
}

func schemaOf(t reflect.Type, as field) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[*Node]():
		return &jsonschema.Schema{}
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{
			Type:     "string",
			Pattern:  `^([0-9.]+ ?[A-Za-z]+ ?)+$`,
			Examples: []any{"90s", "20m", "1h30m"},
		}
	case reflect.TypeFor[scoring.Mode]():
		number := &jsonschema.Schema{Type: "number", Minimum: new(0.0), Maximum: new(100.0)}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{enum(choices(t, as)), number}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), as)
	case reflect.Slice:
		return OneOrMany(schemaOf(t.Elem(), as))
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem(), field{})}
	case reflect.Struct:
		return structSchema(t)
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int:
		return bounded("integer", as)
	case reflect.Float64:
		return bounded("number", as)
	}
	if options := choices(t, as); options != nil {
		return enum(options)
	}
	return &jsonschema.Schema{Types: []string{"string", "number"}}
}

func structSchema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{}, PropertyOrder: Keys(t),
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, f := range fieldsOf(t) {
		s.Properties[f.name] = schemaOf(f.typ, f)
		s.Properties[f.name].Description = f.tag.Get("doc")
	}
	return s
}

func bounded(jsonType string, as field) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: jsonType}
	switch as.tag.Get("range") {
	case "positive":
		s.ExclusiveMinimum = new(0.0)
	case "":
		s.Minimum = new(0.0)
	}
	return s
}

func enum(options []string) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for _, option := range options {
		s.Enum = append(s.Enum, option)
	}
	return s
}
