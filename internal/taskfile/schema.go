package taskfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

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
	l.noFault(node, err)
	l.schemas[key] = schema
	return schema
}

func (l *loader) schemaFile(path string) (json.RawMessage, error) {
	name, data, err := l.readBeside(path, MaxSchema)
	if err != nil {
		return nil, err
	}
	return parseSchema(name, data)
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
	if !file.FitsJSON(node, MaxSchema) {
		file.Errorf(node, "the schema is larger than the limit of %d KiB", MaxSchema>>10)
		return nil
	}
	root, sound := checkSchema(file, node)
	if !sound {
		return nil
	}
	raw := file.JSON(root)
	var schema jsonschema.Schema
	err := json.Unmarshal(raw, &schema)
	if err == nil {
		_, err = schema.Resolve(nil) // with no loader, so no other file is read
	}
	switch {
	case err != nil:
		file.Errorf(node, "not a usable JSON Schema: %v", explain(err)).Hint = example
	case len(schema.Extra) > 0 && len(schema.Extra) == len(node.Content)/2:
		file.Errorf(node, "this has no JSON Schema keyword, so any answer would fit").Hint = example
	}
	return raw
}

// explain puts an error of the JSON decoder in the schema's own terms.
func explain(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err
	}
	keyword := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
	return fmt.Errorf("%q can't be a JSON %s", keyword, mismatch.Value)
}
