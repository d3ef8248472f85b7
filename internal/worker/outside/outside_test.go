package outside

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"dsr/orchestrator"
)

func FuzzMaskJSON(f *testing.F) {
	const secret = "se\"cr\\et\n<é>"
	f.Add("before "+secret+" after", `\"`)
	f.Add(`"`, secret)
	f.Fuzz(func(t *testing.T, first, second string) {
		mask := func(text string) string { return strings.ReplaceAll(text, secret, "[masked]") }
		maskJSON([]byte(first), mask) // any bytes will do

		first, second = strings.ToValidUTF8(first, "?"), strings.ToValidUTF8(second, "?")
		data, _ := json.Marshal([]any{first, 1, []string{second}})
		var got any
		if err := json.Unmarshal(maskJSON(data, mask), &got); err != nil {
			t.Fatal(err)
		}
		if want := []any{mask(first), 1.0, []any{mask(second)}}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func user(text string) orchestrator.Message {
	return orchestrator.Message{Role: orchestrator.User, Text: text}
}

func reply(origin, native string) orchestrator.Message {
	return orchestrator.Message{Role: orchestrator.Assistant, Origin: origin, Native: json.RawMessage(native)}
}

func TestFindBookmark(t *testing.T) {
	messages := []orchestrator.Message{
		user("task"), reply("codex/m", `{"v":1,"session":"one"}`),
		user("repair"), reply("other/m", `{"v":1,"session":"two"}`),
		reply("codex/m", ""), reply("codex/m", `{"v":2,"session":"newer"}`), reply("codex/m", `{"v":1,"session":"--flag"}`),
	}
	if mark, unseen := findBookmark(messages, "codex/m"); mark.Session != "one" || len(unseen) != 5 {
		t.Errorf("got %v, with %d unseen", mark, len(unseen))
	}
	if mark, unseen := findBookmark(messages, "codex/another"); mark.Session != "" || len(unseen) != len(messages) {
		t.Errorf("got %v, with %d unseen", mark, len(unseen))
	}
}

func TestRecapOfWordsAloneIsThoseWords(t *testing.T) {
	if got := recap([]orchestrator.Message{user("one"), user("two")}); got != "one\n\ntwo" {
		t.Errorf("got %q", got)
	}
}

func TestRecapIsBoundedAndKeepsTheUsersWords(t *testing.T) {
	messages := []orchestrator.Message{user("the task")}
	call := orchestrator.Message{Role: orchestrator.Assistant, Calls: []orchestrator.Call{{Name: "bash"}}}
	for range 1000 {
		messages = append(messages, call, orchestrator.Message{Role: orchestrator.Tool, Text: strings.Repeat("x", 10<<10)})
	}
	got := recap(append(messages, orchestrator.Message{Role: orchestrator.Tool, Text: "the last result"}))
	if len(got) > 2*maxRecapSteps || !strings.HasSuffix(got, "[result]\nthe last result") ||
		!strings.Contains(got, "[user]\nthe task\n\n[earlier steps are left out]") {
		t.Errorf("got %d bytes: %.300s", len(got), got)
	}
}
