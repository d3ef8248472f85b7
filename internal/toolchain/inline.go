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
	return losesAny(inlineTests(before), inlineTests(after)) || losesAny(docExamples(before), docExamples(after))
}

// MayHoldDoctests reports whether a file is of a kind whose examples Python or Elixir can be told to run.
func MayHoldDoctests(file string) bool {
	return matches("*.py *.md *.rst *.txt *.ex", path.Base(file)) && !IsTest(file)
}

// AltersDoctests is like [AltersInlineTests], for examples that begin with an interpreter's prompt.
func AltersDoctests(before, after string) bool { return losesAny(doctests(before), doctests(after)) }

func losesAny(was, now map[string]bool) bool {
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

// docExamples returns each block of code that Cargo tests in the doc comments of some Rust.
func docExamples(source string) map[string]bool {
	examples := map[string]bool{}
	var block, language string
	for line := range strings.Lines(source) {
		code := strings.Join(strings.Fields(line), "")
		if !strings.HasPrefix(code, "///") && !strings.HasPrefix(code, "//!") {
			continue
		}
		info, isFence := strings.CutPrefix(code[len("///"):], "```")
		switch {
		case isFence && block == "":
			block, language = code, info
		case isFence:
			if language == "" || matches("rust should_panic no_run compile_fail edition*", language) {
				examples[block] = true
			}
			block = ""
		case block != "":
			block += code
		}
	}
	return examples
}

// doctests returns each example of a text, with the output that it expects and without its white space.
func doctests(source string) map[string]bool {
	examples := map[string]bool{}
	var example string
	for line := range strings.Lines(source + "\n\n") {
		code := strings.Join(strings.Fields(line), "")
		begins := strings.HasPrefix(code, ">>>") || strings.HasPrefix(code, "iex>")
		if begins && example != "" {
			examples[example], example = true, ""
		}
		if !begins && example == "" {
			continue
		}
		// A docstring may close on the line of its last output.
		output := strings.TrimSuffix(strings.TrimSuffix(code, `"""`), "'''")
		closes := output != code && !begins && !strings.HasPrefix(code, "...")
		switch {
		case closes:
			examples[example+output], example = true, ""
		case code == "" || code == "```":
			examples[example], example = true, ""
		default:
			example += code
		}
	}
	return examples
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
