package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzAssignments(f *testing.F) {
	f.Add("\uFEFFexport A_KEY = \"live-0001 abcd\" # billing\r\nB_KEY=$OTHER1", "abc+/==")
	f.Add("DB=postgres://me:p%40ss-0002@db/x\nC_TOKEN='\n=", "#é")
	f.Add("A=x://u:if%20err%20!=%20nil%20return@h", "")
	path := filepath.Join(f.TempDir(), ".env")
	f.Fuzz(func(t *testing.T, others, tail string) {
		found := func(content string) []string {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			return inAssignments(path)
		}
		parts := func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' }
		for _, value := range found(others) {
			// A URL's password is also given decoded.
			if strings.Contains(value, " ") || !strings.Contains(others, "%") && (value == "" || strings.ContainsFunc(value, parts) || !strings.Contains(others, value)) {
				t.Errorf("%q is no word of the file", value)
			}
		}
		key := "k1" + tail + "z"
		if strings.ContainsFunc(key, parts) || strings.Contains(key, "://") {
			return
		}
		for _, line := range []string{"API_KEY=" + key, "export API_KEY = '" + key + "' # mine\r", `API_KEY="` + key + `"`} {
			if got := found(others + "\n" + line + "\n" + others); !slices.Contains(got, key) {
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
