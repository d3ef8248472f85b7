package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/config"
	"dsr/internal/render"
	"dsr/internal/starter"
	"dsr/internal/taskfile"
	"dsr/internal/yamlfile"
)

func TestPublishedSchemasAreCurrent(t *testing.T) {
	for _, kind := range []string{"tasks", "config"} {
		var want bytes.Buffer
		if err := render.WriteJSON(&want, schemaOf(kind)); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile("../../docs/schema/" + kind + ".json"); err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Errorf("run: go run ./cmd/dsr config schema %s > docs/schema/%[1]s.json (%v)", kind, err)
		}
	}
}

func TestSchemasTellGoodFilesFromBad(t *testing.T) {
	everyKey, err := os.ReadFile("../../internal/config/testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	starters, err := starter.Files("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		kind, source string
		good         bool
	}{
		{"config", string(everyKey), true},
		{"config", starters[0].Text, true},
		{"config", "tiers: {hard: {effort: low}}", false},
		{"config", "providers: {a: {type: nope}}", false},
		{"tasks", starters[1].Text, true},
		{"tasks", "- one\n- {id: 1, prompt: p, needs: a, each: {glob: '*'}, mode: 0.3, schema: {type: object}}", true},
		{"tasks", "tasks: [{prompt: p, verfy: x}]", false},
		{"tasks", "- {id: a}", false},
		{"tasks", "- {prompt: p, tier: extreme}", false},
		{"tasks", "- {prompt: p, budget: 0}", false},
	} {
		for _, kind := range []string{c.kind, ""} {
			if err := validateAgainst(t, schemaOf(kind), c.source); (err == nil) != c.good {
				t.Errorf("schema %q on %.60q: %v", kind, c.source, err)
			}
		}
	}
}

// validateAgainst uses the schema as an editor would: from its JSON.
func validateAgainst(t *testing.T, schema *jsonschema.Schema, source string) error {
	var published jsonschema.Schema
	var value any
	data, err := json.Marshal(schema)
	if err != nil || json.Unmarshal(data, &published) != nil {
		t.Fatal("the schema is not JSON:", err)
	}
	resolved, err := published.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	file, err := yamlfile.Parse("f", []byte(source))
	if err != nil || json.Unmarshal(file.JSON(file.Root), &value) != nil {
		t.Fatal("the source is not YAML:", err)
	}
	return resolved.Validate(value)
}

func TestTheManualsExamplesLoad(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	issues := []byte(`[{"number": 12, "title": "A crash", "body": ""}]`)
	lint := func(string) (taskfile.Output, error) {
		return taskfile.Output{Stdout: []byte(`[{"filename": "a"}]`)}, nil
	}
	if err := errors.Join(os.MkdirAll(dir+"/pkg/a", 0o700), os.WriteFile(dir+"/issues.json", issues, 0o600)); err != nil {
		t.Fatal(err)
	}
	for page, load := range map[string]func(source string) error{
		"task-files": func(source string) error {
			_, err := taskfile.Load("example", strings.NewReader(source), taskfile.Options{Dir: dir, Run: lint})
			return err
		},
		"config": func(source string) error {
			saved := os.WriteFile(dir+"/example.yaml", []byte(source), 0o600)
			_, err := config.Load(config.Options{Dir: dir, File: "example.yaml"})
			return errors.Join(saved, err)
		},
	} {
		data, err := os.ReadFile("../../docs/" + page + ".md")
		blocks := strings.Split(string(data), "```yaml\n")[1:]
		if err != nil || len(blocks) == 0 {
			t.Fatal(page, "has no example:", err)
		}
		for _, block := range blocks {
			source, _, _ := strings.Cut(block, "```")
			if err := load(source); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
