package report

import (
	"strings"
	"testing"
)

func TestExcerptKeepsTheFailure(t *testing.T) {
	passes := strings.Repeat("\x1b[32mok\x1b[0m  a test that passes\n", 500)
	for name, output := range map[string]string{
		"in the middle": passes + "--- \x1b[31mFAIL\x1b[0m: TestX\n  got 1\n" + passes,
		"one of many":   passes + strings.Repeat("--- FAIL: TestX\n  got 1\n", 900),
		"short":         "--- \x1b[31mFAIL\x1b[0m: TestX\n  got 1\n",
		"in a long line": strings.Repeat("é", 9000) + "\n--- FAIL: TestX\n  got 1\n" +
			strings.Repeat("é", 9000),
	} {
		got := excerpt(output, 2000)
		if !strings.Contains(got, "--- FAIL: TestX\n  got 1\n") || strings.Contains(got, "[0m") || len(got) > 2600 {
			t.Errorf("%s: got %d bytes:\n%s", name, len(got), got)
		}
	}
}
