package secret

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Seal returns text with each secret replaced by a digest of it. Unlike masking,
// that can be reversed, but only where the secrets are known.
func (m *Masker) Seal(text, salt string) string {
	var pairs []string
	for _, value := range slices.Backward(m.values) { // each before any prefix of it
		if strings.Contains(text, value) {
			pairs = append(pairs, value, seal(value, salt))
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Unseal reverses [Masker.Seal]. A secret that m doesn't know becomes [Placeholder],
// and the text is then not whole.
func (m *Masker) Unseal(text, salt string) (plain string, whole bool) {
	known := map[string]string{}
	for _, value := range m.values {
		known[seal(value, salt)] = value
	}
	whole = true
	plain = regexp.MustCompile(`\[sealed:[0-9a-f]{32}]`).ReplaceAllStringFunc(text, func(sealed string) string {
		whole = whole && known[sealed] != ""
		return cmp.Or(known[sealed], Placeholder)
	})
	return plain, whole
}

// seal is slow on purpose, as a password may be short enough to guess.
func seal(value, salt string) string {
	digest, _ := pbkdf2.Key(sha256.New, value, []byte(salt), 100_000, 16) // fails only for a bad length
	return fmt.Sprintf("[sealed:%x]", digest)
}
