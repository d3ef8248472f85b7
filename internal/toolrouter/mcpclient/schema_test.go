package mcpclient

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

var conversions = map[string]struct{ given, want string }{
	"nothing":    {`null`, `{"type":"object","properties":{}}`},
	"only marks": {`{"$schema":"x","id":"y","properties":null,"required":null}`, `{"type":"object","properties":{}}`},
	"alternatives": {
		`{"oneOf":[{"properties":{"a":{"type":"array"}},"required":["a"]},{"properties":{"b":true}}]}`,
		`{"type":"object","properties":{"a":{"type":"array","items":{}},"b":{}}}`,
	},
	"a tuple": {
		`{"properties":{"p":{"type":"array","items":[{"type":"number"},{"type":"string"}],"additionalItems":false}}}`,
		`{"type":"object","properties":{"p":{"type":"array","items":{"anyOf":[{"type":"number"},{"type":"string"}]}}}}`,
	},
	"drafts 3 and 4": {
		`{"properties":{"n":{"type":"any","required":true,"minimum":0,"exclusiveMinimum":true,"exclusiveMaximum":false}}}`,
		`{"type":"object","properties":{"n":{"exclusiveMinimum":0}}}`,
	},
	"a reference at the top": {
		`{"$ref":"#/definitions/In","definitions":{"In":{"properties":{"a":{"type":"string"}},"required":["a","a"]}}}`,
		`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}`,
	},
	"references": {
		`{"properties":{"a":{"$ref":"#/definitions/Node"},"b":{"$ref":"#/properties/c"},"c":{"type":"null"},
			"d":{"$ref":"other.json"}},"definitions":{"Node":{"items":{"$ref":"#/definitions/Node"}},"Unused":{}}}`,
		`{"type":"object","properties":{"a":{"$ref":"#/$defs/Node"},"b":{"$ref":"#/$defs/c"},"c":{"type":"null"},"d":{}},
			"$defs":{"Node":{"items":{"$ref":"#/$defs/Node"}},"c":{"type":"null"}}}`,
	},
	"data and names that look like keywords": {
		`{"properties":{"id":{"default":{"type":"array"}},"items":{"enum":[{"$ref":"x"}]}}}`,
		`{"type":"object","properties":{"id":{"default":{"type":"array"}},"items":{"enum":[{"$ref":"x"}]}}}`,
	},
	"an odd name": {
		`{"properties":{"$top":{"type":"integer"}},"required":["$top"],"additionalProperties":false}`,
		`{"type":"object","properties":{},"description":"Further properties: {\"$top\":{\"type\":\"integer\"}}"}`,
	},
}

func decoded(text []byte) (value any) {
	_ = json.Unmarshal(text, &value)
	return value
}

func TestSchemasBecomeWhatProvidersTake(t *testing.T) {
	for name, c := range conversions {
		got := portableSchema(decoded([]byte(c.given)))
		if !reflect.DeepEqual(decoded(got), decoded([]byte(c.want))) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// FuzzPortableSchema has a library of draft 2020-12 read each result.
func FuzzPortableSchema(f *testing.F) {
	for _, c := range conversions {
		f.Add(c.given)
	}
	f.Fuzz(func(t *testing.T, text string) {
		portable := portableSchema(decoded([]byte(text)))
		var s jsonschema.Schema
		if err := json.Unmarshal(portable, &s); err != nil {
			t.Fatalf("%s: %v", portable, err)
		}
		if s.Type != "object" || s.Properties == nil || s.AnyOf != nil || s.AllOf != nil || s.OneOf != nil {
			t.Errorf("providers refuse %s", portable)
		}
		for name, property := range s.Properties {
			if property.Type == "array" && property.Items == nil || property.ItemsArray != nil || !isPlainName(name) {
				t.Errorf("providers refuse %q in %s", name, portable)
			}
		}
	})
}
