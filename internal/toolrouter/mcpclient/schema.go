package mcpclient

import (
	"encoding/json"
	"slices"
)

// portableSchema returns a schema that providers take. They refuse a whole request
// over one tool that is not a plain object with properties, or that has an array
// of nothing in particular. The server still checks calls against its own.
func portableSchema(schema any) json.RawMessage {
	object, _ := schema.(map[string]any)
	if object == nil {
		object = map[string]any{}
	}
	properties := map[string]any{}
	gatherProperties(object, properties)
	for _, key := range [...]string{"$schema", "allOf", "anyOf", "oneOf", "not", "enum"} {
		delete(object, key)
	}
	object["type"], object["properties"] = "object", properties
	giveArraysItems(object)
	data, _ := json.Marshal(object) // It was decoded from JSON.
	return data
}

// gatherProperties adds the properties of a schema and of all its alternatives.
func gatherProperties(schema any, into map[string]any) {
	object, _ := schema.(map[string]any)
	own, _ := object["properties"].(map[string]any)
	for name, property := range own {
		if into[name] == nil {
			into[name] = property
		}
	}
	for _, key := range [...]string{"allOf", "anyOf", "oneOf"} {
		branches, _ := object[key].([]any)
		for _, branch := range branches {
			gatherProperties(branch, into)
		}
	}
}

func giveArraysItems(value any) {
	switch v := value.(type) {
	case []any:
		for _, inner := range v {
			giveArraysItems(inner)
		}
	case map[string]any:
		for _, inner := range v {
			giveArraysItems(inner)
		}
		types, _ := v["type"].([]any)
		if (v["type"] == "array" || slices.Contains(types, "array")) && v["items"] == nil {
			v["items"] = struct{}{}
		}
	}
}
