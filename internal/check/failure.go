package check

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"dsr/internal/text"
)

// failedTest matches the line by which each of the usual runners names a failed test.
var failedTest = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*(?:` + strings.Join([]string{
		`--- FAIL: (\S+)`,                          // go test
		`FAIL\s+(\S+ \[\w+ failed\])`,              // go test, for a package that does not build
		`(?:FAILED|ERROR) (\S+\.py\S*)`,            // pytest
		`(?:FAIL|ERROR): (test\S*(?: \(\S+\))?)`,   // unittest
		`not ok \d+ -? ?(.+)`,                      // TAP
		`✖ (.+) \([\d.]+m?s\)`,                     // node --test
		`● (.+ › .+)`,                              // jest
		`FAIL\s+(\S+ > .+)`,                        // vitest
		`FAIL\s+(\S+) \[ \S+ \]`,                   // vitest, for a file that does not load
		`test (\S+) \.\.\. FAILED`,                 // cargo test
		`\[ERROR\] (\S+) .*<<< (?:FAILURE|ERROR)!`, // Maven
		`(\S+ > \S+) FAILED`,                       // Gradle
	}, "|") + `)`)
})

// varying matches what differs between two runs that fail alike: the folders above a file, places
// within it, addresses, and times.
var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\B/\S+/|:\d+|line \d+|0x[0-9a-f]+|\d{4}[-/_]\d\d[-/_]\d\d\S*|` +
		`\b\d+(\.\d+)? ?(ns|µs|ms|s|sec|seconds)\b|duration_ms:? [\d.]+`)
})

// readFailure returns the tests that a failed check names, and a digest that is equal for equal failures.
// Where no test is named, that goes by the whole output.
func readFailure(output string, exitCode int) (failing []string, signature [32]byte) {
	output = text.Plain(output)
	for _, match := range failedTest().FindAllStringSubmatch(output, -1) {
		failing = append(failing, text.Line(strings.Join(match[1:], ""), 200))
	}
	failing = slices.Compact(slices.Sorted(slices.Values(failing)))
	lines := failing
	if len(lines) == 0 {
		lines = slices.Sorted(strings.Lines(varying().ReplaceAllString(output, "")))
	}
	return failing, sha256.Sum256(fmt.Append(nil, exitCode, lines))
}
