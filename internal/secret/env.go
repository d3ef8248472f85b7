package secret

import (
	"net/url"
	"os"
	"slices"
	"strings"
)

// FromEnv returns the secrets in the environment that are safe to mask: those
// of the named variables, and of any that [InVariable] picks out.
func FromEnv(extraNames ...string) []string {
	var values []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(extraNames, name) {
			values = append(values, value)
		} else {
			values = append(values, heldBy(name, value)...)
		}
	}
	return slices.DeleteFunc(values, func(v string) bool { return !maskable(v) })
}

// FromSettings returns the secrets among headers or variables that a config spells out.
func FromSettings(settings map[string]string) (values []string) {
	for name, value := range settings {
		if InVariable(name, value) && !describes(name, value) && !strings.Contains(value, "${") {
			values = append(values, value)
			values = append(values, inHeader(name+":"+value)...)
		}
	}
	return values
}

// heldBy returns the secrets in a variable.
func heldBy(name, value string) []string {
	if isToken(value) {
		return []string{value}
	}
	passwords := inURLs(value)
	if passwords == nil && secretName(name) && !describes(name, value) && (len(value) >= 16 || mixed(value)) {
		return []string{value}
	}
	return passwords
}

// InVariable reports whether a variable's name or value suggests a secret.
func InVariable(name, value string) bool {
	return secretName(name) || isToken(value) || inURLs(value) != nil
}

func secretName(name string) bool {
	if name == "PWD" {
		return false
	}
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "KEY", "KEYS", "PASS", "PWD", "PW", "PAT", "JWT", "AUTH", "AUTHORIZATION", "BEARER",
			"CREDS", "COOKIE", "DSN", "WEBHOOK", "HEADERS", "SSHPASS":
			return true
		}
		return strings.HasSuffix(word, "TOKEN") || containsAny(word,
			"SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "AUTHKEY")
	})
}

// describes reports whether a variable says something about a secret, as
// SSH_AUTH_SOCK and SECRET_NAME do, without holding it.
func describes(name, value string) bool {
	switch name[strings.LastIndexByte(name, '_')+1:] {
	case "FILE", "PATH", "DIR", "SOCK", "NAME", "MODE", "TYPE", "HOST", "DOMAIN", "REGION":
		return true
	}
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return true
	}
	if !strings.HasPrefix(value, "/") {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

// isToken recognises well-known credentials under any name.
func isToken(value string) bool {
	if len(value) < 20 {
		return false
	}
	prefixes := []string{
		"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
		"xoxb-", "xoxp-", "AKIA", "AIza", "eyJhbGci",
	}
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(value, p) }) ||
		containsAny(strings.ToLower(value), "private key-----", "authorization:", "password=", "accountkey=")
}

// inURLs returns the credentials in the URLs of text, as written and decoded.
func inURLs(text string) []string {
	var found []string
	for _, rest := range strings.Split(text, "://")[1:] {
		if end := strings.IndexAny(rest, "/ \t\n\""); end >= 0 {
			rest = rest[:end]
		}
		at := strings.LastIndexByte(rest, '@')
		if at < 0 {
			continue
		}
		user, password, _ := strings.Cut(rest[:at], ":")
		if len(user) >= 20 && !containsAny(user, "@", "%40") {
			found = append(found, user) // a token in the user's place
		}
		if password == "" {
			continue
		}
		found = append(found, password)
		if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
			found = append(found, decoded)
		}
	}
	return found
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
