package mcpclient

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// schema is a JSON Schema of any draft. No typed struct reads them all.
type schema = map[string]any

// portableSchema returns a schema that providers take. They refuse a whole request
// over one tool whose schema is not valid in draft 2020-12, or is not a plain object
// with properties. What can't be converted is left out, which only loosens the
// schema: the server still checks calls against its own.
func portableSchema(original any) json.RawMessage {
	c := converter{root: original, defs: schema{}, names: map[string]string{}}
	top := c.convert(c.flatten(original))
	top["type"] = "object"
	describeOddProperties(top)
	if len(c.defs) > 0 {
		top["$defs"] = c.defs
	}
	return encode(top)
}

// converter rewrites one schema. Whatever its references name goes into defs.
type converter struct {
	root  any
	defs  schema
	names map[string]string // in defs, by reference
}

// flatten returns the top of a schema as one object, with the properties of all
// that it refers to or combines.
func (c *converter) flatten(original any) schema {
	top, _ := original.(schema)
	flat, properties, seen := schema{}, schema{}, map[string]bool{}
	var required []any
	var gather func(node any, always bool)
	gather = func(node any, always bool) {
		s, _ := node.(schema)
		own, _ := s["properties"].(schema)
		for name, property := range own {
			if properties[name] == nil {
				properties[name] = property
			}
		}
		if always {
			required = append(required, list(s["required"])...)
		}
		if ref, ok := s["$ref"].(string); ok && !seen[ref] {
			seen[ref] = true
			gather(c.target(ref), always)
		}
		for _, key := range [...]string{"allOf", "anyOf", "oneOf"} {
			for _, branch := range list(s[key]) {
				gather(branch, always && key == "allOf")
			}
		}
	}
	gather(top, true)
	maps.Copy(flat, top)
	for _, key := range [...]string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "type"} {
		delete(flat, key)
	}
	flat["properties"], flat["required"] = properties, required
	return flat
}

// convert returns a copy of a schema in draft 2020-12, with the keywords that tell
// a model how to make a call.
func (c *converter) convert(node any) schema {
	in, _ := node.(schema)
	out := schema{}
	for _, key := range slices.Sorted(maps.Keys(in)) {
		if value := c.keyword(key, in[key]); value != nil {
			out[key] = value
		}
	}
	// In draft 4 these are switches on the inclusive bounds.
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if in[exclusive] == true && out[bound] != nil {
			out[exclusive] = out[bound]
			delete(out, bound)
		}
	}
	isArray := out["type"] == "array" || slices.Contains(list(out["type"]), "array")
	if isArray && out["items"] == nil {
		out["items"] = schema{}
	}
	return out
}

// keyword converts the value of a keyword. It returns nil to leave it out.
func (c *converter) keyword(key string, value any) any {
	switch key {
	case "type":
		return validTypes(value)
	case "title", "description", "format", "pattern":
		return only[string](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return only[float64](value)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		if n, ok := value.(float64); ok && n >= 0 && n <= math.MaxInt32 {
			return int(n)
		}
	case "uniqueItems", "nullable", "deprecated":
		return only[bool](value)
	case "default", "const":
		return value
	case "enum", "examples":
		return nonEmpty(list(value))
	case "required":
		return nonEmpty(distinctStrings(list(value)))
	case "$ref":
		return c.reference(value)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return nonEmpty(c.convertEach(list(value)))
	case "items":
		// Before 2020-12 a list here made a tuple, which few providers take in any form.
		if tuple := list(value); len(tuple) > 0 {
			return schema{"anyOf": c.convertEach(tuple)}
		}
		return c.convert(value)
	case "additionalProperties", "propertyNames", "not":
		if _, ok := value.(schema); ok {
			return c.convert(value)
		}
		return only[bool](value)
	case "properties", "patternProperties":
		members, _ := value.(schema)
		converted := schema{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			converted[name] = c.convert(members[name])
		}
		return converted
	}
	return nil
}

func (c *converter) convertEach(schemas []any) []any {
	converted := make([]any, len(schemas))
	for i, s := range schemas {
		converted[i] = c.convert(s)
	}
	return converted
}

// reference returns a reference into $defs, the only kind that every provider
// follows, or nil if the schema does not hold what this one names.
func (c *converter) reference(value any) any {
	ref, ok := value.(string)
	if !ok || c.target(ref) == nil {
		return nil
	}
	if c.names[ref] == "" {
		name := ref[strings.LastIndex(ref, "/")+1:]
		for n := len(c.defs); !isPlainName(name) || c.defs[name] != nil; n++ {
			name = fmt.Sprint("def", n)
		}
		// The name is taken first, since a schema may refer to itself.
		c.names[ref], c.defs[name] = name, schema{}
		c.defs[name] = c.convert(c.target(ref))
	}
	return "#/$defs/" + c.names[ref]
}

// target returns the part of the schema that a JSON pointer names, or nil.
func (c *converter) target(ref string) any {
	ref, err := url.PathUnescape(ref)
	steps := strings.Split(ref, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	node := c.root
	for _, step := range steps[1:] {
		members, _ := node.(schema)
		i, err := strconv.Atoi(step)
		if elements := list(node); err == nil && i >= 0 && i < len(elements) {
			node = elements[i]
		} else {
			node = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		}
	}
	return node
}

// describeOddProperties moves the properties whose names Anthropic refuses, such as
// "$filter", into the description. A model can still pass them.
func describeOddProperties(top schema) {
	properties, odd := top["properties"].(schema), schema{}
	for name, property := range properties {
		if !isPlainName(name) {
			odd[name] = property
			delete(properties, name)
		}
	}
	if len(odd) == 0 {
		return
	}
	description, _ := top["description"].(string)
	top["description"] = strings.TrimSpace(fmt.Sprintf("%s Further properties: %s", description, encode(odd)))
	required := slices.DeleteFunc(list(top["required"]), func(name any) bool { return odd[name.(string)] != nil })
	delete(top, "required")
	if len(required) > 0 {
		top["required"] = required
	}
	delete(top, "additionalProperties")
}

func isPlainName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

// validTypes returns the value of "type" if it names only types that exist.
func validTypes(value any) any {
	unknown := func(name any) bool {
		return !slices.Contains([]any{"string", "number", "integer", "boolean", "object", "array", "null"}, name)
	}
	if _, ok := value.(string); ok && !unknown(value) {
		return value
	}
	names := distinctStrings(list(value))
	if slices.ContainsFunc(names, unknown) {
		return nil
	}
	return nonEmpty(names)
}

func distinctStrings(values []any) (distinct []any) {
	seen := map[string]bool{}
	for _, value := range values {
		if s, ok := value.(string); ok && !seen[s] {
			seen[s] = true
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func list(value any) []any {
	elements, _ := value.([]any)
	return elements
}

func nonEmpty(elements []any) any {
	if len(elements) == 0 {
		return nil
	}
	return elements
}

// only returns a value if it is a T, and otherwise nil.
func only[T any](value any) any {
	if _, ok := value.(T); ok {
		return value
	}
	return nil
}
