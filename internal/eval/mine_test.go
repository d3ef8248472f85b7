package eval

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/testenv"
	"dsr/orchestrator"
	"dsr/tiers"
)

// history is a repository whose check runs each script in tests/.
type history struct {
	*testenv.Lab
	t     *testing.T
	miner *Miner
	runs  atomic.Int64
}

func newHistory(t *testing.T) *history {
	h := &history{Lab: testenv.NewLab(t), t: t}
	h.commit("Start the project", "lib", "", "tests/base.sh", "true")
	repo, err := git.Find(h.Repo)
	if err != nil {
		t.Fatal(err)
	}
	repo.Pin(filepath.Join(h.Dir, "pin"))
	t.Cleanup(func() { _ = repo.Close() })
	h.miner = &Miner{
		Repo:        repo,
		Task:        orchestrator.Task{Verify: `for test in tests/*.sh; do sh $test || exit 1; done`},
		Test:        h.test,
		CacheDir:    filepath.Join(h.Dir, "cache"),
		Concurrency: 3,
		Progress:    func(git.Entry, Reason, int) {},
	}
	return h
}

// commit adds a line to each file, which are given in pairs of name and line.
func (h *history) commit(message string, files ...string) {
	for pair := range slices.Chunk(files, 2) {
		old, _ := os.ReadFile(filepath.Join(h.Repo, pair[0]))
		h.Write(filepath.Join("repo", pair[0]), string(old)+pair[1]+"\n")
	}
	h.Run("git", "add", "-A")
	h.Run("git", "-c", "user.name=dsr", "-c", "user.email=dsr@example.invalid", "commit", "-qm", message)
}

func (h *history) feature(name string) {
	h.commit("Add the feature "+name, "lib", name, "tests/"+name+".sh", "grep -q "+name+" lib")
}

func (h *history) test(ctx context.Context, task orchestrator.Task, commit string) error {
	h.runs.Add(1)
	cmd := exec.CommandContext(ctx, "sh", "-c", `git -C "$0" archive $1 | tar x && eval "$2"`, h.Repo, commit, task.Verify)
	cmd.Dir, cmd.Env = h.t.TempDir(), h.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		return &orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "verify failed", Output: string(output)}
	}
	return nil
}

func (h *history) mine(wanted int) *Benchmark {
	b, err := h.miner.Mine(h.t.Context(), wanted)
	if err != nil {
		h.t.Fatal(err)
	}
	return b
}

func texts(b *Benchmark) (all []string) {
	for _, task := range b.Tasks {
		all = append(all, task.Text)
	}
	return all
}

func TestMineKeepsOnlyCommitsThatTheirTestsProve(t *testing.T) {
	h := newHistory(t)
	h.feature("one")
	h.commit("Tidy the library a little", "lib", "tidy")
	h.commit("Test what is there already", "tests/tidy.sh", "grep -q tidy lib", "README.md", "words")
	h.commit("fix", "lib", "two", "tests/two.sh", "grep -q two lib")
	h.commit("Add a test that proves nothing", "lib", "three", "tests/three.sh", "true")
	h.commit("Add a feature that is unfinished", "lib", "four", "tests/four.sh", "grep -q five lib")
	h.commit("Finish the feature\n\nAs agreed.\n\nSigned-off-by: A <a@example.invalid>", "lib", "five", "tests/two.sh", "")
	h.commit("Add something huge and tested", "lib", strings.Repeat("six\n", 20_000), "tests/six.sh", "grep -q six lib")
	h.commit("Add a feature with a flaky test", "lib", "seven", "tests/seven.sh",
		fmt.Sprintf("grep -q seven lib && mkdir %s/once", h.Dir))

	want := map[Reason]int{
		NoParent: 1, NoTests: 1, NoSource: 1, PoorMessage: 1, PassesBefore: 1, FailsAfter: 1, TooLarge: 1, Flaky: 1,
	}
	for _, pass := range []string{"cold", "cached"} {
		h.runs.Store(0)
		b := h.mine(10)
		if !slices.Equal(texts(b), []string{"Finish the feature\n\nAs agreed.", "Add the feature one"}) {
			t.Errorf("%s: got %q", pass, texts(b))
		}
		if !maps.Equal(b.PassedOver, want) || (h.runs.Load() == 0) != (pass == "cached") {
			t.Errorf("%s: passed over %v in %d runs", pass, b.PassedOver, h.runs.Load())
		}
	}
}

func TestMineTriesNoMoreThanIsWanted(t *testing.T) {
	h := newHistory(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		h.feature(name + "x")
	}
	b := h.mine(2)
	if !slices.Equal(texts(b), []string{"Add the feature dx", "Add the feature cx"}) || h.runs.Load() != 8 {
		t.Fatalf("got %q in %d runs", texts(b), h.runs.Load())
	}
	design := Design{Routes: []Route{{Name: "a"}, {Name: "b"}}, Score: func(string) tiers.Tier { return tiers.Easy }}
	plan, err := b.Plan(t.Context(), h.miner.Repo, design)
	if err != nil || plan.Validate() != nil || len(plan.Tasks) != 4 || plan.Evaluation.Origin != b.Tasks[1].Parent {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func TestAMachineThatCannotRunTheTestsIsNotRemembered(t *testing.T) {
	h := newHistory(t)
	h.feature("one")
	h.miner.Task.Verify = "cat " + h.Dir + "/tool; test -f " + h.Dir + "/tool && sh tests/one.sh"
	_, err := h.miner.Mine(t.Context(), 5)
	if text := fault.Text(err); !strings.Contains(text, "No such file") || !strings.Contains(text, "--setup") {
		t.Errorf("got %s", text)
	}
	h.Write("tool", "")
	if b := h.mine(5); len(b.Tasks) != 1 {
		t.Errorf("got %+v", b)
	}
}

func TestUsableMessages(t *testing.T) {
	for message, want := range map[string]bool{
		"Reject an empty flag name": true,
		"修复空指针导致的崩溃":                true,
		"fix #1234":                 false,
		"修复":                        false,
		"WIP: more of the parser":   false,
		"fixup! Reject a name":      false,
		`Revert "Reject a name"`:    false,
		"v2\n\nCo-authored-by: A Person <a@example.invalid>\n(cherry picked from commit abc)": false,
	} {
		if isUsable(promptOf(message)) != want {
			t.Errorf("%q: want %v", message, want)
		}
	}
}

func read(string) string {
	return "func TestA(t *testing.T) {}\nfunc helper() {}\nfunc Example_b() {}\n"
}

func TestNarrow(t *testing.T) {
	if got := narrow("go test ./...", []string{"x/a_test.go"}, read); got != "go test -run '^(TestA|Example_b)$' ./x" {
		t.Error(got)
	}
	tests := []string{"a_test.go", "x/testdata/in.txt", "tests/test_a b.py", "src/a.test.ts"}
	for check, want := range map[string]string{
		"go vet ./... && CGO_ENABLED=0 go test -tags 'a b' ./...": "CGO_ENABLED=0 go test -tags 'a b' ./. ./x",
		"uv run python3 -m pytest -q | tail":                      "uv run python3 -m pytest -q './tests/test_a b.py'",
		"npx vitest run":                                          "npx vitest run ./src/a.test.ts",
		"make test":                                               "",
		"go test ./x":                                             "",
		"go test 'unclosed":                                       "",
	} {
		if got := narrow(check, tests, read); got != want {
			t.Errorf("%s: got %q, want %q", check, got, want)
		}
	}
}

func FuzzNarrow(f *testing.F) {
	f.Add("A=$(x) go test ./... <<EOF\nEOF", "a'b/c_test.go")
	f.Fuzz(func(t *testing.T, check, test string) {
		if got := narrow(check, []string{test}, read); got != "" && !strings.Contains(got, "./") {
			t.Errorf("%q became %q", check, got)
		}
	})
}

func TestParseRoute(t *testing.T) {
	for name, want := range map[string]tiers.Route{
		"lab/large:max":    {Model: "lab/large", Effort: tiers.Max},
		"ollama/qwen3:8b":  {Model: "ollama/qwen3:8b"},
		" qwen3:8b:off ":   {Model: "qwen3:8b", Effort: tiers.Off},
		"claude-code/opus": {Model: "claude-code/opus"},
	} {
		if got := ParseRoute(name); got != want {
			t.Errorf("%q: got %+v", name, got)
		}
	}
}

func TestInstalledCopies(t *testing.T) {
	lab := testenv.NewLab(t)
	files := map[string]string{
		"go.mod":                          "module example.com/Shop/v2\n",
		"testdata/go.mod":                 "module example.com/Shopping\n",
		"web/packages/cart/package.json":  `{"name": "@shop/cart"}`,
		"Cargo.toml":                      "[package]\nname = \"shop\"\n",
		"src/shop_for_dsr/__init__.py":    "",
		"py/setup.py":                     "",
		"py/lib/cart_for_dsr/__init__.py": "",
		"java/modules/core/pom.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><project><name>J` + "\xf6" + `&oslash;</name>
			<parent><groupId>com.example</groupId><artifactId>other</artifactId></parent>
			<dependencies><dependency><groupId>org</groupId><artifactId>core</artifactId></dependency></dependencies>
			<artifactId>core</artifactId></project>`,
	}
	for name, content := range files {
		lab.Write("repo/"+name, content)
	}
	copies := []string{
		"prefix/envs/other/lib/python3.12/site-packages/cart_for_dsr",
		"prefix/lib/node_modules/@shop/cart",
		"prefix/lib/python3.12/site-packages/shop_for_dsr",
		"prefix/pkgs/shop-1.0-0/site-packages/shop_for_dsr",
		"store/cache/download/example.com/!shop/v2/@v/v2.1.0.zip",
		"store/com/example/core/1.0",
		"store/com/example/core/maven-metadata-local.xml",
		"store/example.com/!shop/v3@v3.0.0",
		"store/example.com/!shop@v1.0.0",
		"store/src/index/shop-1.2.3",
	}
	others := []string{"store/example.com/!shopping@v1.0.0", "store/src/index/shop-macros-1.0", "store/org/core/1.0"}
	for _, path := range slices.Concat(copies, others) {
		lab.Write(path+"/file", "")
	}
	t.Setenv("PATH", lab.Dir+"/prefix/bin")
	got := strings.Join(InstalledCopies(lab.Repo, slices.Collect(maps.Keys(files)), []string{lab.Dir + "/store"}), " ")
	if got = strings.ReplaceAll(got, lab.Dir+"/", ""); got != strings.Join(copies, " ") {
		t.Errorf("got %s", got)
	}
}
