package taskfile

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/yamlfile"
)

// maxChecks is how many parts of a schema may apply to one value. References
// that each name the next twice would otherwise take for ever to validate.
const maxChecks = 5000

// The drafts that the validator knows.
const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// schemaCheck finds what the validator would take, and then ignore, never pass or never finish.
//
// It follows references itself because the validator overflows the stack on a loop of them. The library that
// finds such loops, santhosh-tekuri/jsonschema v6.0.3, makes 21,285 allocations before main starts: eleven
// times those of all dsr's other packages together.
type schemaCheck struct {
	file  *yamlfile.File
	sound bool
	parts []*yamlfile.Node
	// bases holds the address that each part's references start from, and
	// targets the part that each $id or anchor names.
	bases   map[*yamlfile.Node]*url.URL
	targets map[string]*yamlfile.Node
	members map[*yamlfile.Node]map[string]*yamlfile.Node
	// checks holds how many parts apply with each, and 0 while that is being counted.
	checks map[*yamlfile.Node]int
	// old is a form that only draft-07 and earlier have, and recent one that they lack.
	old, recent *yamlfile.Node
	hasID       bool
}

// checkSchema returns the schema with a draft and an address that the validator takes.
func checkSchema(file *yamlfile.File, root *yamlfile.Node) (_ *yamlfile.Node, sound bool) {
	c := schemaCheck{
		file: file, sound: true, bases: map[*yamlfile.Node]*url.URL{}, targets: map[string]*yamlfile.Node{},
		members: map[*yamlfile.Node]map[string]*yamlfile.Node{}, checks: map[*yamlfile.Node]int{},
	}
	base := &url.URL{Scheme: "schema", Host: "answer", Path: "/"}
	c.targets[base.String()] = root
	c.walk(root, base)
	for _, part := range c.parts {
		c.count(part)
	}
	address := c.bases[root].String()
	draft := c.draft(yamlfile.Lookup(root, "$schema"))
	if draft != "" {
		root = with(root, "$schema", draft)
	}
	if c.hasID { // Generators write bare names, where the validator wants whole addresses.
		root = with(root, "$id", address)
	}
	return root, c.sound
}

// with returns a copy of a mapping in which key has value.
func with(mapping *yamlfile.Node, key, value string) *yamlfile.Node {
	changed := yamlfile.Nest([]string{key}, yamlfile.Text(value))
	for k, v := range yamlfile.Pairs(mapping) {
		if k.Value != key {
			changed.Content = append(changed.Content, k, v)
		}
	}
	return changed
}

func (c *schemaCheck) faultf(node *yamlfile.Node, format string, args ...any) *yamlfile.Fault {
	c.sound = false
	return c.file.Errorf(node, format, args...)
}

// draft returns the known draft that reads the schema as it was meant, or "" for the default.
func (c *schemaCheck) draft(declared *yamlfile.Node) string {
	var name string
	if declared != nil {
		_, name, _ = strings.Cut(strings.TrimSuffix(declared.Value, "#"), "://json-schema.org/")
	}
	known := []string{
		"schema", "draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema",
	}
	switch {
	case declared != nil && !slices.Contains(known, name):
		c.faultf(declared, "this draft of JSON Schema is not supported").Hint =
			`use draft 2020-12 or draft-07, or remove "$schema"`
	case c.old != nil && c.recent != nil:
		c.faultf(c.old, "this is draft-07, but line %d is draft 2020-12", c.recent.Line).Hint = "keep to one draft"
	case c.old != nil, c.recent == nil && strings.HasPrefix(name, "draft-"):
		return draft7
	case declared != nil:
		return draft2020
	}
	return ""
}

func (c *schemaCheck) walk(schema *yamlfile.Node, base *url.URL) {
	base = c.register(schema, base)
	c.checkKeywords(schema)
	subschemas := slices.Concat(
		sameValue(schema),
		listed(schema, "items", "prefixItems", "contains", "additionalItems", "unevaluatedItems"),
		listed(schema, "additionalProperties", "unevaluatedProperties", "propertyNames"),
		named(schema, "properties", "patternProperties", "$defs", "definitions"),
	)
	for _, sub := range subschemas {
		c.walk(sub, base)
	}
}

// register records the names of a part, and returns its base.
func (c *schemaCheck) register(schema *yamlfile.Node, base *url.URL) *url.URL {
	for _, id := range listed(schema, "$id") {
		address, err := base.Parse(id.Value)
		switch {
		case err != nil:
			c.faultf(id, "$id %q is not an address", id.Value)
		case address.Fragment != "":
			c.old = id
			c.targets[base.String()+"#"+address.Fragment] = schema
		default:
			base = address
			c.targets[address.String()] = schema
			c.hasID = true
		}
	}
	for _, anchor := range listed(schema, "$anchor", "$dynamicAnchor") {
		c.recent = anchor
		c.targets[base.String()+"#"+anchor.Value] = schema
	}
	c.parts = append(c.parts, schema)
	c.bases[schema] = base
	return base
}

func (c *schemaCheck) checkKeywords(schema *yamlfile.Node) {
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for key, value := range yamlfile.Pairs(schema) {
		switch key.Value {
		case "type":
			for _, name := range yamlfile.Items(value) {
				if !slices.Contains(types, name.Value) || yamlfile.IsNull(name) {
					c.faultf(name, "unknown type %q", name.Value).Hint =
						cmp.Or(c.file.Hint(name.Value, types[:6]), `the types are "`+strings.Join(types, `", "`)+`"`)
				}
			}
		case "pattern":
			if _, err := regexp.Compile(value.Value); err != nil {
				c.faultf(value, "%v", err).Hint =
					"patterns are RE2, which has no lookahead or backreference; simplify or remove this one"
			}
		case "items":
			if yamlfile.IsList(value) {
				c.old = key
			}
		case "dependencies":
			c.old = key
		case "prefixItems", "unevaluatedItems", "unevaluatedProperties",
			"dependentRequired", "dependentSchemas", "minContains", "maxContains":
			c.recent = key
		case "$recursiveRef":
			c.faultf(key, "$recursiveRef is not supported").Hint = "use $ref"
		}
	}
}

// count returns how many parts apply to a value that schema does. It faults a
// schema that comes back to itself without moving into the value.
func (c *schemaCheck) count(schema *yamlfile.Node) int {
	if n, seen := c.checks[schema]; seen {
		if n == 0 {
			c.faultf(schema, "this schema refers to itself in an endless loop")
		}
		return n
	}
	c.checks[schema] = 0
	next := sameValue(schema)
	for _, ref := range listed(schema, "$ref", "$dynamicRef") {
		target := c.resolve(c.bases[schema], ref.Value)
		if target != nil {
			next = append(next, target)
		} else {
			c.faultf(ref, "$ref %q names no part of this schema", ref.Value).Hint =
				`other files are not read; put the part under $defs, and write "#/$defs/NAME"`
		}
	}
	total := 1
	for _, sub := range next {
		total = min(total+c.count(sub), maxChecks+1)
	}
	if total > maxChecks && c.sound {
		c.faultf(schema, "its references apply more than the limit of %d schemas to one value", maxChecks)
	}
	c.checks[schema] = total
	return total
}

// resolve returns the part that a reference such as "#/$defs/a", "#a" or "a.json" names, or nil.
func (c *schemaCheck) resolve(base *url.URL, ref string) *yamlfile.Node {
	if base == nil { // The reference is in something that is no part, such as an example.
		return nil
	}
	address, err := base.Parse(ref)
	if err != nil {
		return nil
	}
	steps := strings.Split(address.Fragment, "/")
	address.Fragment = ""
	if steps[0] != "" {
		return c.targets[address.String()+"#"+strings.Join(steps, "/")]
	}
	node := c.targets[address.String()]
	for _, step := range steps[1:] {
		node = c.member(node, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return node
}

// member looks into a list or a mapping, which may hold thousands of definitions.
func (c *schemaCheck) member(node *yamlfile.Node, name string) *yamlfile.Node {
	i, err := strconv.Atoi(name)
	if err == nil && yamlfile.IsList(node) && i >= 0 && i < len(node.Content) {
		return node.Content[i]
	}
	if c.members[node] == nil {
		c.members[node] = map[string]*yamlfile.Node{}
		for key, value := range yamlfile.Pairs(node) {
			c.members[node][key.Value] = value
		}
	}
	return c.members[node][name]
}

// sameValue returns the subschemas that apply to the very value that schema does.
func sameValue(schema *yamlfile.Node) []*yamlfile.Node {
	return slices.Concat(
		listed(schema, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
		named(schema, "dependentSchemas", "dependencies"),
	)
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
