package secret

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func FuzzAssignments(f *testing.F) {
	f.Add("\uFEFFexport A_KEY = \"live-0001 abcd\" # billing\r\nB_KEY=$OTHER1", "abc+/==")
	f.Add("DB=postgres://me:p%40ss-0002@db/x\nC_TOKEN='\n=", "#é")
	f.Add("A=x://u:if%20err%20!=%20nil%20return@h", "")
	f.Fuzz(func(t *testing.T, others, tail string) {
		parts := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'`, r) }
		for _, value := range inAssignments(others) {
			// Passwords in URLs and values in double quotes are also given decoded.
			inFile := strings.ContainsAny(others, `%\`) || strings.Contains(others, value)
			if strings.ContainsFunc(value, unicode.IsSpace) || !inFile {
				t.Errorf("%q is no word of the file", value)
			}
		}
		key := "k1" + tail + "z"
		if strings.ContainsFunc(key, parts) || strings.Contains(key, "://") {
			return
		}
		for _, line := range []string{"API_KEY=" + key, "export API_KEY = '" + key + "' # mine\r", `API_KEY="` + key + `"`} {
			if got := inAssignments(others + "\n" + line + "\n" + others); !slices.Contains(got, key) {
				t.Errorf("%q gives %q", line, got)
			}
		}
	})
}

func FuzzSeal(f *testing.F) {
	f.Add("token-0001", "token-0001-and-more", "curl -u ", "run")
	f.Add("abcabcabcabc", "cabcabcabcab", "abc", "")
	f.Add("sealed:0123456", "short", "[sealed:", "\x00")
	f.Fuzz(func(t *testing.T, first, second, between, salt string) {
		m, text := NewMasker(first, second), between+first+between+second+first
		if _, whole := new(Masker).Unseal(text, salt); !whole || strings.Contains(text, Placeholder) {
			t.Skip("the text is sealed or masked already")
		}
		sealed := m.Seal(text, salt)
		if got, whole := m.Unseal(sealed, salt); got != text || !whole {
			t.Errorf("%q came back as %q", text, got)
		}
		// Without the secrets, each digest becomes a placeholder, and none lies between those.
		masked, whole := new(Masker).Unseal(sealed, salt)
		if whole != (sealed == text) {
			t.Errorf("%q is said to be whole: %v", masked, whole)
		}
		for rest := range strings.SplitSeq(masked, Placeholder) {
			if m.Mask(rest) != rest {
				t.Errorf("%q holds a secret", sealed)
			}
		}
		if sealed != text && m.Seal(text, salt+"x") == sealed {
			t.Error("the salt makes no difference")
		}
	})
}
