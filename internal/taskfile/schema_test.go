package taskfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// Each schema takes {"a": [1]} and refuses {"a": ["x"]}.
func TestSchemasAsGeneratorsWriteThem(t *testing.T) {
	const ints = `type: array, items: {type: integer}`
	for name, source := range map[string]string{
		"$defs": `{properties: {a: {$ref: "#/$defs/List%5Bint%5D"}}, $defs: {"List[int]": {` + ints + `}}}`,
		"definitions": `{$schema: "http://json-schema.org/draft-07/schema#", $ref: "#/definitions/R",` +
			`definitions: {R: {properties: {a: {` + ints + `}}}}}`,
		"draft-07 with no #":   `{$schema: "http://json-schema.org/draft-07/schema", properties: {a: {` + ints + `}}}`,
		"draft-04":             `{$schema: "http://json-schema.org/draft-04/schema#", properties: {a: {` + ints + `}}}`,
		"no draft in its name": `{$schema: "http://json-schema.org/schema#", properties: {a: {` + ints + `}}}`,
		"2019-09":              `{$schema: "https://json-schema.org/draft/2019-09/schema", properties: {a: {` + ints + `}}}`,
		"a tuple, no draft":    `{properties: {a: {items: [{type: integer}]}}}`,
		"a tuple, wrong draft": `{$schema: "http://json-schema.org/draft-07/schema#",` +
			`properties: {a: {prefixItems: [{type: integer}]}}}`,
		"$anchor": `{properties: {a: {$ref: "#ints"}}, $defs: {x: {$anchor: ints, ` + ints + `}}}`,
		"an $id as an anchor": `{$id: "https://example.com/r.json#", properties: {a: {$ref: "#ints"}},` +
			`definitions: {x: {$id: "#ints", ` + ints + `}}}`,
		"a whole address": `{$id: "https://example.com/r", properties: {a: {$ref: "https://example.com/r#/$defs/x"}},` +
			`$defs: {x: {` + ints + `}}}`,
		"a URN": `{$id: "urn:example:r", properties: {a: {$ref: "#/$defs/x"}}, $defs: {x: {` + ints + `}}}`,
		"bare names": `{$id: Root, properties: {a: {$ref: Ints}, next: {$ref: Root}},` +
			`$defs: {x: {$id: Ints, ` + ints + `}}}`,
		"a bundle": `{properties: {a: {$ref: x.json}},` +
			`$defs: {x: {$id: x.json, $ref: "#/$defs/y", $defs: {y: {` + ints + `}}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			var schema jsonschema.Schema
			if err := json.Unmarshal(load(t, "- {prompt: p, schema: "+source+"}", Options{})[0].Schema, &schema); err != nil {
				t.Fatal(err)
			}
			resolved, err := schema.Resolve(nil)
			if err != nil {
				t.Fatal(err)
			}
			validate := func(item any) error { return resolved.Validate(map[string]any{"a": []any{item}}) }
			if good, bad := validate(1), validate("x"); good != nil || bad == nil {
				t.Errorf("a fitting answer gave %v, and a misfit %v", good, bad)
			}
		})
	}
}

func TestSchemasThatWouldNeverFinish(t *testing.T) {
	var doubling strings.Builder
	for i := range 100 {
		fmt.Fprintf(&doubling, `d%d: {allOf: [$ref: "#/$defs/d%[2]d", $ref: "#/$defs/d%[2]d"]}, `, i, i+1)
	}
	for source, want := range map[string]string{
		`{$ref: "#/$defs/d0", $defs: {` + doubling.String() + `d100: {}}}`: "limit of 5000 schemas",
		`{$anchor: a, not: {$ref: "#a"}}`:                                  "endless loop",
		`{$id: a, anyOf: [{$id: b, $ref: a}]}`:                             "endless loop",
		`{items: [{}], unevaluatedItems: false}`:                           "keep to one draft",
	} {
		wantFaults(t, "- {prompt: p, schema: "+source+"}", Options{}, want)
	}
}
