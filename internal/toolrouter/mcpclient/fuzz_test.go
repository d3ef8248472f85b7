package mcpclient

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"dsr/internal/config"
)

func FuzzPortableSchema(f *testing.F) {
	f.Add(`{"$schema":"x","properties":{"a":{"type":"array"}},"anyOf":[{"properties":{"a":true,"b":{}}}],"required":["a"]}`)
	f.Add(`{"type":"array","enum":[1],"not":{},"properties":[]}`)
	f.Add(`{"properties":{"tags":{"type":["array","null"]},"grid":{"type":"array","items":{"type":"array"}}}}`)
	f.Add(`true`)
	f.Fuzz(func(t *testing.T, text string) {
		var schema, given any
		if json.Unmarshal([]byte(text), &schema) != nil || json.Unmarshal([]byte(text), &given) != nil {
			t.Skip()
		}
		portable := portableSchema(schema)
		var got map[string]any
		err := json.Unmarshal(portable, &got)
		properties, ok := got["properties"].(map[string]any)
		if err != nil || !ok || got["type"] != "object" || got["anyOf"] != nil || got["allOf"] != nil || got["oneOf"] != nil || lacksItems(got) {
			t.Fatalf("providers refuse %s", portable)
		}
		object, _ := given.(map[string]any)
		branches, _ := object["anyOf"].([]any)
		for _, branch := range append(branches, given) {
			object, _ := branch.(map[string]any)
			own, _ := object["properties"].(map[string]any)
			for name := range own {
				if _, kept := properties[name]; !kept {
					t.Errorf("%s lacks %q", portable, name)
				}
			}
		}
		if again := portableSchema(got); !bytes.Equal(again, portable) {
			t.Errorf("%s then becomes %s", portable, again)
		}
	})
}

// lacksItems reports whether a schema, or that of a property or item, allows an array of nothing in particular.
func lacksItems(schema any) bool {
	object, ok := schema.(map[string]any)
	properties, _ := object["properties"].(map[string]any)
	for _, property := range properties {
		if lacksItems(property) {
			return true
		}
	}
	types, _ := object["type"].([]any)
	return ok && (slices.Contains(append(types, object["type"]), "array") && object["items"] == nil || lacksItems(object["items"]))
}

func FuzzCandidates(f *testing.F) {
	f.Add("server", "", "-y")
	f.Add("@scope/server", "@^1.2", "-m")
	f.Add("tools.server", "@latest", "@")
	packageName := regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*$`)
	version, dots := regexp.MustCompile(`^(@[^@]*)?$`), regexp.MustCompile(`\.`)
	f.Fuzz(func(t *testing.T, name, at, other string) {
		watches := func(want, command string, args ...string) {
			if got := candidates(config.MCPServer{Command: command, Args: append([]string{other}, args...)}, "/top/project"); !slices.Contains(got, want) {
				t.Errorf("%s %q %q can run %s, which is not among %q", command, other, args, want, got)
			}
		}
		watches("./"+name, "./"+name, at)
		if !packageName.MatchString(name) || !version.MatchString(at) {
			return
		}
		watches(name+".js", "node", name+".js")
		watches(name+".js", "node", "--require="+name+".js")
		watches(dots.ReplaceAllString(name, "/")+"/__main__.py", "python", "-m", name)
		for _, dir := range []string{"/top/project", "/top"} {
			manifest := fmt.Sprintf("%s/node_modules/%s/package.json", dir, name)
			watches(manifest, "npx", name+at)
			watches(manifest, "npx", "--package="+name+at, "start")
			watches(dir+"/node_modules/.bin/"+filepath.Base(name), "/usr/bin/bunx", name+at)
			watches(dir+"/.npmrc", "pnpm", "dlx", name+at)
		}
	})
}
