package tools

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

// BenchmarkSearch runs grep and glob beside ripgrep, on 50,000 generated files or
// on the folder $DSR_BENCH_TREE. The patterns match little, so no search ends early.
func BenchmarkSearch(b *testing.B) {
	rg := testenv.Need(b, "rg")
	tree := os.Getenv("DSR_BENCH_TREE")
	a := (&agent{TB: b, cell: openCell(b, cmp.Or(tree, b.TempDir()))}).another()
	if tree == "" {
		generateTree(a, 50_000)
	}
	compare := func(name, tool string, in any, args ...string) {
		b.Run(name+"/dsr", func(b *testing.B) {
			for b.Loop() {
				a.passes(tool, in, "")
			}
		})
		b.Run(name+"/rg", func(b *testing.B) {
			for b.Loop() {
				alike := []string{"--no-config", "--hidden", "--no-require-git", "--glob=!.git"}
				cmd := exec.Command(rg, append(alike, args...)...)
				cmd.Dir = a.cell.Dir()
				if _, err := cmd.Output(); cmd.ProcessState.ExitCode() > 1 {
					b.Fatal(err)
				}
			}
		})
	}
	compare("glob", "glob", globInput{Pattern: "**/*_77.go"}, "--files", "--glob=**/*_77.go")
	for _, c := range [][2]string{
		{"literal", "reconcileLease"},
		{"ignore-case", "(?i)session timed out"},
		{"alternatives", "reconcileLease|HACKME|retryForever"},
		{"regexp", `func \w+Lease\(`},
		{"common-literal", `return \w+, \d{7}x`},
		{"no-literal", `\b[G-Z]{9}\d{4}\b`},
	} {
		compare(c[0], "grep", grepInput{Pattern: c[1]}, "--line-number", c[1])
	}
}

func generateTree(a *agent, files int) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("func return err nil if for range ctx := = { } ( ) , . " +
		"string int Request Handler session timeout_ms config value 42 // the of New")
	a.put(".gitignore", "*.log\n/build/\nnode_modules/\n**/tmp/*.o\n!keep.log\n")
	for i := range files {
		var content strings.Builder
		for range 20 + random.IntN(200) {
			for range 1 + random.IntN(12) {
				content.WriteString(words[random.IntN(len(words))] + " ")
			}
			content.WriteString("\n")
		}
		if i%1000 == 0 {
			content.WriteString("func reconcileLease() // Session Timed Out\n")
		}
		a.put(fmt.Sprintf("pkg%d/sub%d/file_%d.go", i/1000, i/20%50, i), content.String())
	}
}
