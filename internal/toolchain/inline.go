package toolchain

import (
	"path"
	"strings"
)

// MayHoldInlineTests reports whether a source file is of a language whose tests usually lie beside the code.
func MayHoldInlineTests(file string) bool { return path.Ext(file) == ".rs" && !IsTest(file) }

// AltersInlineTests reports whether an edit of a source file changes, removes or switches off one of its tests.
// Adding tests does none of these.
func AltersInlineTests(before, after string) bool {
	was, now := inlineTests(before), inlineTests(after)
	for test := range was {
		if !now[test] {
			return true
		}
	}
	return false
}

// inlineTests returns each test function of some Rust, with its attributes and without its white space.
// A function ends at the first closing brace that is indented as its attributes are.
func inlineTests(source string) map[string]bool {
	tests := map[string]bool{}
	var item strings.Builder
	var indent string
	var isTest bool
	for line := range strings.Lines(source) {
		code := strings.Join(strings.Fields(line), "")
		isAttribute := strings.HasPrefix(code, "#[")
		if !isTest && !isAttribute {
			item.Reset()
			continue
		}
		if !isTest && (strings.Contains(code, "#[test]") || strings.Contains(code, "::test")) {
			isTest, indent = true, indentOf(line)
		}
		item.WriteString(code)
		if isTest && strings.HasSuffix(code, "}") && indentOf(line) == indent {
			tests[item.String()], isTest = true, false
			item.Reset()
		}
	}
	return tests
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
