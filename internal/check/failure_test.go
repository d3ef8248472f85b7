package check

import (
	"slices"
	"testing"
)

func TestFailingTestsAreNamed(t *testing.T) {
	for _, test := range []struct{ runner, output, want string }{
		{"go test", "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tcalc\t0.002s", "TestSum"},
		{"go test, no build", "FAIL\tcalc [build failed]", "calc [build failed]"},
		{"pytest", "FAILED tests/test_sum.py::test_sum - assert 1 == 2", "tests/test_sum.py::test_sum"},
		{"unittest", "FAIL: test_sum (calc.Tests.test_sum)", "test_sum (calc.Tests.test_sum)"},
		{"TAP", "ok 1 - halves\nnot ok 2 - sums", "sums"},
		{"node --test", "✖ sums (1.25ms)", "sums"},
		{"jest", "  ● calc › sums", "calc › sums"},
		{"vitest", " FAIL  test/sum.test.ts > calc > sums", "test/sum.test.ts > calc > sums"},
		{"vitest, no load", " FAIL  test/sum.test.ts [ test/sum.test.ts ]", "test/sum.test.ts"},
		{"cargo test", "test calc::sums ... FAILED", "calc::sums"},
		{"Maven", "[ERROR] calc.SumTest.sums -- Time elapsed: 0.01 s <<< FAILURE!", "calc.SumTest.sums"},
		{"Gradle", "SumTest > sums() FAILED", "SumTest > sums()"},
	} {
		if got, _ := readFailure(test.output, 1); !slices.Equal(got, []string{test.want}) {
			t.Errorf("%s: got %q, want only %q", test.runner, got, test.want)
		}
	}
}
