package correct

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsr/internal/sandbox"
	"dsr/internal/tools"
)

func toolbox(cell *sandbox.Cell) Toolbox {
	type reason struct {
		Reason string `json:"reason"`
	}
	type delegation struct {
		Tasks []struct {
			Prompt string `json:"prompt"`
			Tier   string `json:"tier,omitempty"`
			Agent  string `json:"agent,omitempty"`
		} `json:"tasks"`
	}
	all := append(tools.Builtin(cell, tools.Hooks{}),
		tools.New("give_up", "", func(context.Context, reason) tools.Result { return tools.Result{} }),
		tools.New("subagent", "", func(_ context.Context, in delegation) tools.Result {
			return tools.Result{Text: fmt.Sprint(in)}
		}),
		tools.Tool{Name: "mcp__github__open_file"},
		tools.Tool{Name: "mcp__memory__create_entities", Schema: json.RawMessage(`{"properties": {
			"entity_names": {"type": "array"}, "depth": {"type": "integer"}, "note": {"type": "string"}}}`)})
	return Toolbox{
		Offered: func() []tools.Tool { return all },
		Find: func(name string) tools.Tool {
			if i := slices.IndexFunc(all, func(tool tools.Tool) bool { return tool.Name == name }); i >= 0 {
				return all[i]
			}
			return tools.Tool{Name: name, Unknown: name != "own_bash"}
		},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readCases(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	must(t, err)
	isNoCase := func(line string) bool { return line == "" || line[0] == '#' }
	return slices.DeleteFunc(strings.Split(string(data), "\n"), isNoCase)
}

// slips returns each call as it was made, and as it was meant.
func slips(t testing.TB) (cases [][2]string) {
	for pair := range slices.Chunk(readCases(t, "testdata/slips.txt"), 2) {
		cases = append(cases, [2]string{strings.ReplaceAll(pair[0], "⏎", "\n"), pair[1]})
	}
	return cases
}

func TestCallsAreTakenAsTheyWereMeant(t *testing.T) {
	box := toolbox(nil)
	for _, c := range slips(t) {
		made, want := c[0], c[1]
		if want == "=" {
			want = made
		}
		name, arguments, _ := strings.Cut(made, " ")
		meant := Call(name, arguments, box)
		if got := meant.Tool.Name + " " + meant.Arguments; got != want || (len(meant.Slips) == 0) != (made == want) {
			t.Errorf("%s\n got %s %v\nwant %s", made, got, meant.Slips, want)
		}
	}
}

func TestOtherHarnessesCallsWork(t *testing.T) {
	box, err := sandbox.New(sandbox.Options{Off: true})
	must(t, err)
	defer box.Close()
	for _, c := range readCases(t, "testdata/harnesses.txt") {
		cell, err := box.Open(sandbox.Area{Dir: t.TempDir()})
		must(t, err)
		must(t, cell.WriteFile("a.txt", []byte("One\ntwo\nthree\ntwo\n")))
		must(t, cell.WriteFile("sub/b.go", []byte("f(x)\n")))
		made, want, _ := strings.Cut(c, " => ")
		name, arguments, _ := strings.Cut(made, " ")
		got := tools.Failf("no such tool")
		if meant := Call(name, arguments, toolbox(cell)); meant.Tool.Run != nil {
			got = meant.Tool.Run(t.Context(), json.RawMessage(meant.Arguments))
		}
		if got.Failed || !strings.Contains(got.Text, want) {
			t.Errorf("%s: got %q", made, got.Text)
		}
		must(t, cell.Close())
	}
}

func TestNoPartOfTheArgumentsIsTakenForThemAll(t *testing.T) {
	for _, c := range slips(t) {
		_, arguments, _ := strings.Cut(c[0], " ")
		if !json.Valid([]byte(JSON(arguments))) || arguments[0] != '{' || strings.Contains(arguments, "}{") {
			continue
		}
		for end := 1; end < len(arguments); end++ {
			if got := JSON(arguments[:end]); got != arguments[:end] {
				t.Fatalf("%s became %s", arguments[:end], got)
			}
		}
	}
}

func TestSlipsAreNamed(t *testing.T) {
	got := Call("Read", `{'file_path': 'a', 'limit': '3'}`, toolbox(nil)).Slips
	if want := []Slip{SlipJSON, SlipArgument, SlipType, SlipTool}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func FuzzCall(f *testing.F) {
	for _, c := range slips(f) {
		name, arguments, _ := strings.Cut(c[0], " ")
		f.Add(name, arguments)
	}
	box := toolbox(nil)
	f.Fuzz(func(t *testing.T, name, arguments string) {
		meant := Call(name, arguments, box)
		if meant.Arguments != arguments && (meant.Arguments[0] != '{' || !json.Valid([]byte(meant.Arguments))) {
			t.Errorf("got %s", meant.Arguments)
		}
	})
}

func TestTheMeasuredSlipsCostNoTurn(t *testing.T) {
	box, err := sandbox.New(sandbox.Options{Off: true})
	must(t, err)
	defer box.Close()
	for _, c := range readCases(t, "testdata/measured.txt") {
		cell, err := box.Open(sandbox.Area{Dir: t.TempDir()})
		must(t, err)
		must(t, cell.WriteFile("a.txt", []byte("alpha\nbeta\ngamma\ndelta\n")))
		must(t, cell.WriteFile("src/m.go", []byte("package m\n\nfunc F() {}\n")))
		made, want, _ := strings.Cut(strings.NewReplacer("⏎", "\n", "@ROOT@", cell.Dir()).Replace(c), " => ")
		name, arguments, _ := strings.Cut(made, " ")
		meant := Call(name, JSON(arguments), toolbox(cell))
		got := meant.Tool.Run(t.Context(), json.RawMessage(meant.Arguments))
		if file, text, changes := strings.Cut(want, ":"); changes && !got.Failed {
			content, err := os.ReadFile(filepath.Join(cell.Dir(), file))
			must(t, err)
			got.Text, want = string(content), strings.ReplaceAll(text, `\n`, "\n")
		}
		if got.Failed || !strings.Contains(got.Text, want) {
			t.Errorf("%s: got %q", made, got.Text)
		}
		must(t, cell.Close())
	}
}

func TestCorrectedJSONKeepsTheOrderOfKeys(t *testing.T) {
	const want = `{"b":{"z":1,"y":2},"a":true}`
	for _, arguments := range []string{`{b: {z: 1, y: 2}, a: True,}`, encode(want)} {
		if got := JSON(arguments); got != want {
			t.Errorf("%s: got %s", arguments, got)
		}
	}
}
