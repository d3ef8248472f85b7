package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type order struct {
	Items []struct {
		Name  string `json:"name" jsonschema:"what to buy"`
		Count int    `json:"count,omitempty"`
	} `json:"items"`
	Rush *bool `json:"rush,omitzero"`
}

func orderTool() Tool {
	return New("order", "Buy.", func(_ context.Context, in order) Result { return Result{Text: fmt.Sprint(in.Items)} })
}

func TestSchemaFollowsTheStruct(t *testing.T) {
	const want = `{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":` +
		`{"name":{"type":"string","description":"what to buy"},"count":{"type":"integer"}},"required":["name"]}},` +
		`"rush":{"type":"boolean"}},"required":["items"]}`
	if got := string(orderTool().Schema); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBadArgumentsSayWhatIsWrong(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"items":[{"name":"tea"}],"rush":null}`: "[{tea 0}]",
		``:                                       `order: "items" is missing; it takes {items, rush?}`,
		`{"items":null}`:                         `"items" is missing`,
		`{"items":[`:                             "not a JSON object",
		`["tea"]`:                                "not a JSON object",
		`{"items":"tea"}`:                        `"items" must be of type array, not string`,
		`{"items":[{"name":"a","count":"2"}]}`:   `"count" must be of type integer`,
		`{"items":[],"hurry":true}`:              `unknown field "hurry"`,
	} {
		got := orderTool().Run(t.Context(), json.RawMessage(arguments))
		if !strings.Contains(got.Text, want) || got.Failed == (want == "[{tea 0}]") {
			t.Errorf("%s: got %+v, want %q", arguments, got, want)
		}
	}
}
