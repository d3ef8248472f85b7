package correct

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/toolname"
	"dsr/internal/tools"
)

// object is a JSON object. Its values are as package json decodes them, with numbers kept as text.
type object = map[string]any

// setDefault sets an argument unless it is given, under its name or one of some others.
func setDefault(arguments object, name string, value any, others string) {
	for given := range arguments {
		if among(given, name+" "+others) {
			return
		}
	}
	arguments[name] = value
}

// move renames an argument, unless that would lose another value.
func (c *call) move(arguments object, from, to string) {
	if from != to && (arguments[to] == nil || reflect.DeepEqual(arguments[to], arguments[from])) {
		arguments[to] = arguments[from]
		delete(arguments, from)
		c.note(SlipArgument)
	}
}

// fitTo corrects the arguments by a tool's schema. An argument that an MCP tool's schema
// doesn't name stays, since only its server knows what it takes.
func (c *call) fitTo(tool tools.Tool) {
	schema := tool.Accepts
	c.own, c.readOnly = schema != nil, tool.ReadOnly
	if c.own || json.Unmarshal(tool.Schema, &schema) == nil && schema != nil {
		c.fitObject(c.arguments, schema)
	}
}

func (c *call) fitObject(arguments object, schema *jsonschema.Schema) {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if schema.Properties[name] == nil {
			c.fitName(arguments, name, schema)
		}
	}
	for name, value := range arguments {
		switch property := schema.Properties[name]; {
		case property == nil || property.Type == "":
		case isUnset(value, property) && !slices.Contains(schema.Required, name):
			delete(arguments, name)
			if !c.own || value != nil {
				c.note(SlipType)
			}
		default:
			arguments[name] = c.fitValue(value, property)
		}
	}
}

// isUnset reports whether a value is how a model says that it gives none.
func isUnset(value any, schema *jsonschema.Schema) bool {
	return value == nil && schema.Type != "null" || value == "" && among(schema.Type, "integer number boolean")
}

// fitName deals with an argument that the schema doesn't name.
func (c *call) fitName(arguments object, name string, schema *jsonschema.Schema) {
	var alike []string
	for property := range schema.Properties {
		if plain(property) == plain(name) || c.own && len(schema.Properties) == 1 && len(arguments) == 1 {
			alike = append(alike, property)
		}
	}
	switch {
	case len(alike) == 1:
		c.move(arguments, name, alike[0])
	case !c.own:
	case among(name, remarks) || c.isEmpty(arguments[name]):
		delete(arguments, name)
		c.note(SlipArgument)
	case c.mayIgnore(name, arguments[name]):
		delete(arguments, name)
		c.note(SlipArgument)
		c.ignored = append(c.ignored, name)
	}
}

// mayIgnore reports whether a call can do no harm without an unknown argument: its tool
// only reads, or the argument turns something off, or it is a limit on time or on output.
func (c *call) mayIgnore(name string, value any) bool {
	_, isNumber := value.(json.Number)
	return c.readOnly || value == false && !among(name, safeguards) || isNumber && !c.changesFile()
}

func (c *call) changesFile() bool {
	return c.name == toolname.Write || c.name == toolname.Edit || c.name == toolname.ApplyPatch
}

func (c *call) fitValue(value any, schema *jsonschema.Schema) any {
	if converted, ok := convert(value, schema); ok {
		value = converted
		c.note(SlipType)
	}
	switch value := value.(type) {
	case object:
		c.fitObject(value, schema)
	case []any:
		for i := 0; schema.Items != nil && i < len(value); i++ {
			value[i] = c.fitValue(value[i], schema.Items)
		}
	}
	return value
}

// convert returns the value of the schema's type that one of another type stands for.
func convert(value any, schema *jsonschema.Schema) (converted any, ok bool) {
	text, isText := value.(string)
	list, isList := value.([]any)
	digits, isNumber := value.(json.Number)
	switch schema.Type {
	case "string":
		if chunks, ok := asWords(list); ok && isChunked(chunks) {
			return strings.Join(chunks, ""), true
		}
		return string(digits), isNumber
	case "boolean":
		if isText || isNumber {
			return asBool(value)
		}
	case "number":
		n, ok := asNumber(value)
		return number(n), ok && isText
	case "integer":
		n, ok := asNumber(value)
		exact := n == math.Trunc(n) && math.Abs(n) < 1<<53
		return number(n), ok && exact && (isText || strings.ContainsAny(string(digits), ".eE"))
	case "array":
		if inner, ok := asList(value); ok {
			return inner, !isList
		}
		return []any{value}, value != nil && !strings.HasPrefix(strings.TrimSpace(text), "[")
	case "object":
		if isText && strings.HasPrefix(strings.TrimSpace(text), "{") {
			inner, _ := parse(text)
			return inner, isObject(inner)
		}
		if isText && len(schema.Required) == 1 {
			return object{schema.Required[0]: text}, true
		}
	}
	return nil, false
}

// isChunked reports whether some strings are plainly the pieces of one: there is only one, or
// they keep their line endings. Without those, they could be pieces or lines.
func isChunked(chunks []string) bool {
	unended := slices.IndexFunc(chunks, func(chunk string) bool { return !strings.HasSuffix(chunk, "\n") })
	return len(chunks) > 0 && (unended < 0 || unended == len(chunks)-1)
}

func isObject(value any) bool {
	_, ok := value.(object)
	return ok
}

// isEmpty reports whether a value says nothing. In a change to a file, 0 may be a place.
func (c *call) isEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || value == json.Number("0") && !c.changesFile() || isList && len(list) == 0
}

func asString(value any) (string, bool) {
	text, ok := value.(string)
	return text, ok
}

func asBool(value any) (on, ok bool) {
	switch value := value.(type) {
	case bool:
		return value, true
	case json.Number:
		return asBool(string(value))
	case string:
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		return on, err == nil
	}
	return false, false
}

func asNumber(value any) (n float64, ok bool) {
	switch value := value.(type) {
	case json.Number:
		return asNumber(string(value))
	case string:
		err := json.Unmarshal([]byte(value), &n)
		return n, err == nil && strings.TrimSpace(value) != "null"
	}
	return 0, false
}

func number(n float64) json.Number { return json.Number(strconv.FormatFloat(n, 'f', -1, 64)) }

// asList also takes a list that is written in a string.
func asList(value any) ([]any, bool) {
	if text, _ := value.(string); strings.HasPrefix(strings.TrimSpace(text), "[") {
		value, _ = parse(text)
	}
	list, ok := value.([]any)
	return list, ok
}

func asWords(list []any) (words []string, ok bool) {
	for _, value := range list {
		word, ok := value.(string)
		if !ok {
			return nil, false
		}
		words = append(words, word)
	}
	return words, true
}
