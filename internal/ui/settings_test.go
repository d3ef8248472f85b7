package ui

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/config"
	"dsr/internal/toolrouter"
)

func TestSaveIsAllOrNothing(t *testing.T) {
	const before = "# Mine.\nhardThreshold: 4 # high\n"
	s := serve(t, before)
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "hardThreshold: 1\n")
	const good = `{"path": ["reclassify"], "value": "every"}, `
	for _, bad := range []string{
		`{"path": ["easyThreshold"], "value": 9}`,
		`{"path": ["easyThreshold"], "value": 2}`, // It fits the user's file, but not the project's.
		`{"path": ["hardThreshold"], "was": 4, "value": "2,5"}`,
		`{"path": ["tiers", "easy", "fallback"], "was": null, "value": [{"provider": "nobody", "model": "m"}]}`,
		`{"path": ["sandbox", "enabled"], "value": false}`,
		`{"path": [], "value": false}`,
	} {
		status, got := s.ask(t, "/api/settings", "["+good+bad+"]")
		if status != http.StatusUnprocessableEntity || readFile(t, config.UserFile()) != before {
			t.Errorf("%s: got %d %s", bad, status, got)
		}
	}
	s.ask(t, "/api/settings", "["+good+`{"path": ["hardThreshold"], "was": 4, "value": 2.5}]`)
	got := readFile(t, config.UserFile())
	if got != "# Mine.\nhardThreshold: 2.5 # high\nreclassify: every\n" {
		t.Errorf("saved %q", got)
	}
}

func TestSaveChangesOnlyWhatWasEdited(t *testing.T) {
	const (
		tier     = "tiers:\n  hard:\n    fallback:\n"
		seen     = `{"path": ["tiers", "hard", "fallback"], "was": [{"model": "a"}, {"model": "b"}], "value": `
		editB    = seen + `[{"model": "a", "from": 0}, {"model": "B", "from": 1}]}`
		removeA  = seen + `[{"model": "B", "from": 1}, {"model": "c"}]}`
		setModel = `{"path": ["tiers", "hard", "model"], "was": null, "value": "m"}`
	)
	for _, c := range []struct{ name, file, edit, want string }{
		{"comments of a list", tier + "      - model: a # one\n      # two\n      - model: b # three\n", removeA,
			tier + "      # one\n      # two\n      - model: B # three\n      - {model: c}\n"},
		{"another item", tier + "      - model: A\n      - model: b\n", editB, tier + "      - model: A\n      - model: B\n"},
		{"another key of the item", tier + "      - model: a\n      - {model: b, reasoningEffort: low}\n", editB,
			tier + "      - model: a\n      - {model: B, reasoningEffort: low}\n"},
		{"a moved item", tier + "      - model: b\n", editB, tier + "      - model: B\n"},
		{"the same key", tier + "      - model: a\n      - model: x\n", editB, ""},
		{"a removed item", tier + "      - model: a\n", editB, ""},
		{"removing a changed item", tier + "      - model: x\n      - model: b\n", removeA, ""},
		{"the same field", "tiers: {hard: {model: x}}\n", setModel, ""},
		{"another field", "tiers: {hard: {reasoningEffort: low}}\n", setModel,
			"tiers: {hard: {reasoningEffort: low, model: m}}\n"},
		{"a default effort stays", "", setModel, "tiers:\n  hard:\n    model: m\n    reasoningEffort: max\n"},
		{"JSON", "{\n  // Mine.\n  \"hardThreshold\": 4 // high\n}\n", `{"path": ["hardThreshold"], "was": 4, "value": 5}`,
			"{\n  // Mine.\n  \"hardThreshold\": 5 // high\n}\n"},
	} {
		s := serve(t, c.file)
		_, answer := s.ask(t, "/api/settings", "["+c.edit+"]")
		var result saveResult
		if err := json.Unmarshal([]byte(answer), &result); err != nil {
			t.Fatalf("%s: %s", c.name, answer)
		}
		got, conflicts := readFile(t, config.UserFile()), len(result.Conflicts) > 0
		if conflicts != (c.want == "") || conflicts && got != c.file || !conflicts && got != c.want {
			t.Errorf("%s: got %s and saved\n%s", c.name, answer, got)
		}
	}
}

func TestSaveGoesToTheNamedConfig(t *testing.T) {
	options := serve(t, "").Options
	options.Config.File = filepath.Join(options.Dir, "ci.yaml")
	writeFile(t, options.Config.File, "hardThreshold: 5\n")
	s := start(t, options)
	s.ask(t, "/api/settings", `[{"path": ["hardThreshold"], "was": 5, "value": 6}]`)
	_, got := s.ask(t, "/api/routing", "")
	if !strings.Contains(got, `"saved":6,"effective":6}`) || readFile(t, config.UserFile()) != "" {
		t.Error(got)
	}
}

func TestPolicyIsFoundUnderEitherNameAndLayer(t *testing.T) {
	s := serve(t, "tools: {mcp__mock__send.mail: {policy: always}, off: {policy: disabled}, mine: {policy: always}}\n")
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "tools: {off: {policy: always}, mine: {policy: disabled}}\n")
	draft, err := config.NewDraft(s.Config)
	must(t, err)
	cfg, err := draft.Try()
	must(t, err)
	for want, item := range map[string]toolrouter.Item{
		`{"path":["tools","mcp__mock__send.mail","policy"],"saved":"always","effective":"always"}`: {
			Name: "mcp__mock__send_mail_1234", RawName: "mcp__mock__send.mail", Policy: config.Always,
		},
		`{"path":["tools","off","policy"],"saved":"disabled","effective":"disabled"}`: {
			Name: "off", Policy: config.Disabled,
		},
		`{"path":["tools","mine","policy"],"saved":"always","effective":"disabled","overriddenBy":"dsr.yaml:1"}`: {
			Name: "mine", Policy: config.Disabled,
		},
	} {
		item.ID = toolrouter.KindTool.ID(item.Name)
		got, err := json.Marshal(s.policyOf(draft, cfg, item))
		if err != nil || string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
