package taskfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/checkout"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
)

// MaxSchema is the most bytes that the schema of an answer may have.
const MaxSchema = 1 << 20

// LoadSchema reads the JSON Schema for an answer from a JSON or YAML file.
func LoadSchema(path string) (json.RawMessage, error) {
	data, err := text.ReadFile(path, MaxSchema)
	if err != nil {
		return nil, err
	}
	return parseSchema(path, data)
}

func parseSchema(name string, data []byte) (json.RawMessage, error) {
	file, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	schema := compile(file, file.Root)
	if err := file.Err(); err != nil {
		return nil, err
	}
	return schema, nil
}

// schema returns the schema that a task gives inline, as JSON text, or by its path.
func (l *loader) schema(node *yamlfile.Node) json.RawMessage {
	var key any = node
	if yamlfile.IsText(node) {
		key = node.Value
	}
	schema, ok := l.schemas[key]
	if ok {
		return schema
	}
	var err error
	switch {
	case !yamlfile.IsText(node):
		schema = compile(l.file, node)
	case strings.HasPrefix(strings.TrimSpace(node.Value), "{"):
		schema, err = parseSchema("schema", []byte(node.Value))
	default:
		schema, err = l.schemaFile(node.Value)
	}
	if err != nil {
		l.file.Errorf(node, "%v", err)
	}
	l.schemas[key] = schema
	return schema
}

func (l *loader) schemaFile(path string) (json.RawMessage, error) {
	folder := filepath.Dir(l.file.Name)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(l.Dir, folder)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if l.Trust {
		return LoadSchema(path)
	}
	root := checkout.Root(l.Dir)
	if !checkout.Holds(root, path) && !checkout.Holds(root, folder) && !strings.HasPrefix(folder, l.Dir+"/") {
		root = checkout.Root(folder) // a task file from elsewhere has its schemas beside it
	}
	data, err := checkout.ReadFile(root, path, MaxSchema)
	if err != nil {
		return nil, err
	}
	return parseSchema(checkout.Show(l.Dir, path), data)
}

// compile returns node as JSON, and faults it unless answers can be checked against it.
func compile(file *yamlfile.File, node *yamlfile.Node) json.RawMessage {
	const example = "write a JSON Schema, such as {type: object, properties: {ok: {type: boolean}}, required: [ok]}"
	if !yamlfile.IsMap(node) {
		if yamlfile.IsText(node) {
			node = nil // a file that is no schema may be anything, so it isn't quoted
		}
		file.Errorf(node, "a schema must be keys and values").Hint = example
		return nil
	}
	raw := file.JSON(node)
	if len(raw) > MaxSchema {
		file.Errorf(node, "the schema is larger than the limit of %d KiB", MaxSchema>>10)
		return nil
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(raw, &schema)
	if err == nil {
		_, err = schema.Resolve(nil) // with no loader, so no other file is read
	}
	check := schemaCheck{file: file, root: node, sound: true, visited: map[*yamlfile.Node]bool{}}
	switch check.walk(node); {
	case !check.sound:
	case err != nil:
		file.Errorf(node, "not a usable JSON Schema: %v", explain(err)).Hint = example
	case len(schema.Extra) > 0 && len(schema.Extra) == len(node.Content)/2:
		file.Errorf(node, "this has no JSON Schema keyword, so any answer would fit").Hint = example
	case !knowsDraft(schema.Schema):
		file.Errorf(yamlfile.Lookup(node, "$schema"), "this draft of JSON Schema is not supported").Hint = `use draft 2020-12 or draft-07, or remove "$schema"`
	}
	return raw
}

// knowsDraft tries the validator, which refuses a draft only when it is used.
func knowsDraft(uri string) bool {
	anything, err := (&jsonschema.Schema{Schema: uri}).Resolve(nil)
	return err == nil && anything.Validate(nil) == nil
}

// explain puts an error of the JSON decoder in the schema's own terms.
func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("%q can't be a JSON %s", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], mismatch.Value)
	}
	return err
}

// schemaCheck finds what the validator would take, and then never pass or never finish.
type schemaCheck struct {
	file    *yamlfile.File
	root    *yamlfile.Node
	sound   bool
	visited map[*yamlfile.Node]bool // true while the node is being followed
}

func (c *schemaCheck) faultf(node *yamlfile.Node, format string, args ...any) {
	c.sound = false
	c.file.Errorf(node, format, args...)
}

func (c *schemaCheck) walk(schema *yamlfile.Node) {
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, name := range yamlfile.Items(yamlfile.Lookup(schema, "type")) {
		if !slices.Contains(types, name.Value) || yamlfile.IsNull(name) {
			c.faultf(name, "unknown type %q\nhint: %s", name.Value,
				cmp.Or(c.file.Hint(name.Value, types[:6]), `the types are "`+strings.Join(types, `", "`)+`"`))
		}
	}
	c.follow(schema)
	for _, sub := range slices.Concat(
		sameValue(schema),
		listed(schema, "items", "prefixItems", "contains", "additionalItems", "unevaluatedItems", "additionalProperties", "unevaluatedProperties", "propertyNames"),
		named(schema, "properties", "patternProperties", "$defs", "definitions"),
	) {
		c.walk(sub)
	}
}

// follow faults a schema that comes back to itself without moving into the value.
func (c *schemaCheck) follow(schema *yamlfile.Node) {
	if active, seen := c.visited[schema]; seen {
		if active {
			c.faultf(schema, "this schema refers to itself in an endless loop")
		}
		return
	}
	c.visited[schema] = true
	next := sameValue(schema)
	for _, ref := range listed(schema, "$ref", "$dynamicRef") {
		if target := c.pointed(ref.Value); target != nil {
			next = append(next, target)
		} else {
			c.faultf(ref, "$ref %q names no part of this schema\nhint: %s", ref.Value, `other files are not read; put the part under $defs, and write "#/$defs/NAME"`)
		}
	}
	for _, sub := range next {
		c.follow(sub)
	}
	c.visited[schema] = false
}

// pointed returns the part of the root that a reference such as "#/$defs/a" names, or nil.
func (c *schemaCheck) pointed(ref string) *yamlfile.Node {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	node := c.root
	for _, step := range steps[1:] {
		if i, err := strconv.Atoi(step); err == nil && yamlfile.IsList(node) && i >= 0 && i < len(node.Content) {
			node = node.Content[i]
		} else {
			step, _ = url.PathUnescape(step)
			node = yamlfile.Lookup(node, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return node
}

// sameValue returns the subschemas that apply to the very value that schema does.
func sameValue(schema *yamlfile.Node) []*yamlfile.Node {
	return append(listed(schema, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"), named(schema, "dependentSchemas", "dependencies")...)
}

func listed(schema *yamlfile.Node, keywords ...string) (subs []*yamlfile.Node) {
	for _, keyword := range keywords {
		subs = append(subs, yamlfile.Items(yamlfile.Lookup(schema, keyword))...)
	}
	return subs
}

func named(schema *yamlfile.Node, keywords ...string) (subs []*yamlfile.Node) {
	for _, keyword := range keywords {
		for _, sub := range yamlfile.Pairs(yamlfile.Lookup(schema, keyword)) {
			subs = append(subs, sub)
		}
	}
	return subs
}
