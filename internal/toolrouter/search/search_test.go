package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func all(int) bool { return true }

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"read_text-file.v2": "read text file v2",
		"getHTMLParser":     "get html parser",
		"listURLs":          "list urls",
		"读取JSON文件":          "读取 json 文件",
	} {
		if got := strings.Join(words(text), " "); got != want {
			t.Errorf("words(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFormsOfAWordShareAStem(t *testing.T) {
	for _, forms := range []string{
		"file files", "directory directories", "create creates created creating creation", "run runs running",
		"search searches searching", "compress compresses compressed compression", "modify modified modifies",
		"add adds added adding", "recursive recursively", "navigate navigation", "status statuses", "log logs logging",
	} {
		list := strings.Fields(forms)
		for _, form := range list {
			if stem(form) != stem(list[0]) {
				t.Errorf("%s is %s, but %s is %s", form, stem(form), list[0], stem(list[0]))
			}
		}
	}
}

func TestRanking(t *testing.T) {
	docs := []Doc{
		{Name: "notes", Description: "Browse, browse and browse again, then take a snapshot"},
		{Name: "page_reader", Category: "browse", Description: "Read a page"},
		{Name: "web_search", Aliases: []string{"browse"}, Description: "Search the web"},
		{Name: "browse", FullNames: []string{"mcp__s__browse"}},
		{Name: "takeScreenshot", Description: "Capture the current page"},
		{Name: "removeBranch", Description: "Deletes a git branch"},
		{Name: "tianqi", Description: "查询城市的天气预报"},
		{Name: "kuaidi", Description: "跟踪快递包裹"},
	}
	ix := NewIndex(docs)
	if got := ix.Search("Browse", 4, all); !slices.Equal(got, []int{3, 2, 1, 0}) {
		t.Errorf("name, alias, category and description rank as %v", got)
	}
	for query, want := range map[string]string{
		"mcp__s__browse":       "browse",
		"take_screenshot":      "takeScreenshot",
		"erase old branches":   "removeBranch",
		"look up on the net":   "web_search",
		"给页面截图":                "takeScreenshot",
		"删除分支":                 "removeBranch",
		"what is the weather?": "tianqi",
		"我的快递到哪了":              "kuaidi",
	} {
		if got := ix.Search(query, 1, all); len(got) != 1 || docs[got[0]].Name != want {
			t.Errorf("%q found %v, want %s", query, got, want)
		}
	}
	for _, query := range []string{"", "the of", "xylophone"} {
		if got := ix.Search(query, 5, all); got != nil {
			t.Errorf("%q found %v", query, got)
		}
	}
	if got := ix.Search("browse", 2, func(doc int) bool { return doc != 3 }); !slices.Equal(got, []int{2, 1}) {
		t.Errorf("with one left out: %v", got)
	}
}

func TestCategorize(t *testing.T) {
	for _, c := range [][4]string{
		{"web_search", "", "", "web"},
		{"click", "playwright", "", "browser"},
		{"findSymbol", "", "", "lsp"},
		{"resize", "", "Resizes an image", "image"},
		{"query", "postgres", "", "database"},
		{"run_tests", "", "", "test"},
		{"create_pull_request", "", "", "git"},
		{"extract", "", "Reads text from a PDF", "document"},
		{"list_buckets", "aws", "", "cloud"},
		{"move", "", "移动文件", "workspace"},
		{"echo", "", "Says it back", ""},
	} {
		if got := Categorize(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%q is %q", c, got)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("readFile", "读取 a file. É\xff", "文件 URLs")
	f.Fuzz(func(t *testing.T, name, description, query string) {
		ix := NewIndex([]Doc{{Name: "zzzzzz", Description: description}, {Name: name, Description: description}})
		ix.Search(query, 2, all)
		if len(words(name)) > 0 && !slices.Contains(ix.Search(name, 2, all), 1) {
			t.Errorf("%q is not found by its name", name)
		}
	})
}

// thousandTools draws on the lexicon, so that many tools match any need.
func thousandTools() []Doc {
	random, lines := rand.New(rand.NewPCG(1, 2)), rows(synonymsText)
	word := func() string { return lines[random.IntN(len(lines))][0] }
	docs := make([]Doc, 1000)
	for i := range docs {
		docs[i].Name = fmt.Sprintf("%s_%s_%d", word(), word(), i)
		for range 40 {
			docs[i].Description += word() + " "
		}
	}
	return docs
}

func BenchmarkSearch1000(b *testing.B) {
	ix := NewIndex(thousandTools())
	for b.Loop() {
		ix.Search("find the largest files in a folder and show their details", 8, all)
	}
}

func BenchmarkIndex1000(b *testing.B) {
	docs := thousandTools()
	for b.Loop() {
		NewIndex(docs)
	}
}
