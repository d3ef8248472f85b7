package toolchain_test

import (
	"strings"
	"testing"

	"dsr/internal/toolchain"
)

func TestOnlyAChangeToAnExistingInlineTestAltersIt(t *testing.T) {
	const source = `pub fn double(n: i32) -> i32 { n + 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        for _ in 0..2 {
        }
        assert_eq!(super::double(3), 6);
    }

    #[tokio::test]
    async fn short() { assert!(works()) }
}
`
	for _, c := range []struct {
		old, new string
		alters   bool
	}{
		{"n + 2", "n * 2", false},
		{"    #[test]", "    #[test]\n    fn more() {}\n\n    #[test]", false},
		{"(3), 6", "(3),\n            6", false},
		{"\n", "\r\n", false},
		{"(3), 6", "(3), 5", true},
		{"    #[test]\n", "", true},
		{"    #[test]", "    #[ignore]\n    #[test]", true},
		{"    #[test]", "    #[test]\n    #[should_panic]", true},
		{"fn doubles() {", "fn doubles() {\n        return;", true},
		{"works()", "true", true},
		{source, "", true},
	} {
		if got := toolchain.AltersInlineTests(source, strings.ReplaceAll(source, c.old, c.new)); got != c.alters {
			t.Errorf("%q to %q: alters = %v, want %v", c.old, c.new, got, c.alters)
		}
	}
}

func TestOnlyAChangeToAnExistingDoctestAltersIt(t *testing.T) {
	const source = `def half(n):
    """
    >>> half(8)
    4
    >>> half(6)
    3"""
    return n // 5
`
	for _, c := range []struct {
		old, new string
		alters   bool
	}{
		{"// 5", "// 2", false},
		{`3"""`, "3\n    >>> half(0)\n    0\n    \"\"\"", false},
		{"4", "1", true},
		{"3", "1", true},
		{"half(8)", "half(8)  # doctest: +SKIP", true},
	} {
		if got := toolchain.AltersDoctests(source, strings.ReplaceAll(source, c.old, c.new)); got != c.alters {
			t.Errorf("%q to %q: alters = %v, want %v", c.old, c.new, got, c.alters)
		}
	}
}
