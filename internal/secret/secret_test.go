package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMask(t *testing.T) {
	pemLine := strings.Repeat("QUJD", 16)
	m := NewMasker("", "bench", "test", "postgres", "test-key", "12345678",
		"sk-abc123", "123456789xyz", " padded-secret-1\n", "-----BEGIN KEY-----\n"+pemLine+"\n-----END KEY-----")
	for text, want := range map[string]string{
		"go test -bench postgres test-key 12345678": "go test -bench postgres test-key 12345678",
		"a sk-abc123, sk-abc123":                    "a [masked], [masked]",
		"<sk-abc123456789xyz>":                      "<[masked]>",
		"padded-secret-1":                           "[masked]",
		"2\t" + pemLine:                             "2\t[masked]",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
	if got := (*Masker)(nil).Mask("text"); got != "text" {
		t.Errorf("a nil Masker gave %q", got)
	}
}

func TestInVariable(t *testing.T) {
	for entry, want := range map[string]bool{
		"OPENAI_API_KEY=x": true, "CI_JOB_TOKEN=x": true, "PGPASSWORD=x": true, "npm_config__authToken=x": true,
		"DB=postgres://me:pw@host/db": true, "ODD=ghp_0123456789abcdefghij": true, "SSH_AUTH_SOCK=/x": true,
		"PATH=/bin": false, "PWD=/x": false, "GIT_AUTHOR_NAME=x": false, "KEYBOARD=us": false, "MAX_TOKENS=5": false,
		"REPO=ssh://git@host/x": false, "GOPROXY=https://host/@v,direct": false,
	} {
		if name, value, _ := strings.Cut(entry, "="); InVariable(name, value) != want {
			t.Errorf("%s: want %v", entry, want)
		}
	}
}

func TestFromEnv(t *testing.T) {
	for name, value := range map[string]string{
		"A_TOKEN": "token-0001", "LAB": "lab-key-0002", "DB": "postgres://me:p%40ss-0003@host/db",
		"B_KEY": "bench", "AUTH": "authenticated", "SECRET_NAME": "production-database", "CREDENTIALS": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	got := FromEnv("LAB")
	for _, want := range []string{"token-0001", "lab-key-0002", "p%40ss-0003", "p@ss-0003"} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is missing", want)
		}
	}
	for _, name := range []string{"B_KEY", "AUTH", "SECRET_NAME", "CREDENTIALS", "DB"} {
		if slices.Contains(got, os.Getenv(name)) {
			t.Errorf("all of %s would be masked", name)
		}
	}
}

func TestFromCheckoutFindsWhatACheckoutLeft(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "global"))
	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:ghs_token0001"))
	included := filepath.Join(dir, "included")
	for _, args := range [][]string{
		{"init", "-q"},
		{"-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "first"},
		{"worktree", "add", "--detach", "tree"},
		{"remote", "add", "origin", "https://gitlab-ci-token:job-token-0002@host/x.git"},
		{"config", "includeIf.gitdir:/elsewhere.path", included},
		{"config", "-f", included, "http.https://host/.extraheader", "AUTHORIZATION: basic " + encoded},
		{"config", "-f", included, "include.path", "included"},
		{"config", "--global", "url.https://me:user-token-0003@host/.insteadOf", "https://host/"},
	} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	want := []string{"job-token-0002", encoded, "ghs_token0001", "user-token-0003"}
	for _, from := range []string{dir, filepath.Join(dir, "tree")} {
		if got := FromCheckout(from); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("from %s: got %q, want %q", from, got, want)
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add("abcabcabcabc1", "x abcabcabcabc1abcabcabcabc1 https://a:b@c")
	f.Fuzz(func(t *testing.T, value, text string) {
		inURLs(text)
		inHeader(text)
		inAssignments(text)
		privateKeyLines("-----BEGIN PRIVATE KEY-----" + text)
		value = strings.TrimSpace(value)
		got := NewMasker(value).Mask(text + value + text)
		if maskable(value) && !strings.ContainsAny(value, "[]") && strings.Contains(got, value) {
			t.Errorf("%q is still in %q", value, got)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	m := NewMasker("sk-0123456789abcdef", "ghp_0123456789abcdef", "token-0001")
	text := strings.Repeat("func main() { fmt.Println(\"hello, sandbox\") }\n", 700)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.Mask(text)
	}
}

func TestSecretsInDotenvAreFound(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dotenv := "\uFEFFexport STRIPE_KEY = \"live-0001-abcd\" # billing\r\n" +
		"DB=postgres://me:pass-0002@db/x\nDB_PASSWORD=postgres\nTITLE=an-ordinary-value-3\n"
	if err := os.WriteFile(dir+"/.env.local", []byte(dotenv), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := FromCheckout(dir); !slices.Equal(got, []string{"live-0001-abcd", "pass-0002"}) {
		t.Errorf("got %q", got)
	}
}

func TestSettingsAndKeyFilesAreFound(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	keyLine := strings.Repeat("QUJD", 16)
	for name, text := range map[string]string{
		"prod.env":           `A_TOKEN='quo"te-0001'` + "\n" + `B_TOKEN="sla\\sh-0002"`,
		".env.qa":            "C_TOKEN=token-0003",
		".env.example":       "D_TOKEN=made-up-0001",
		"config/test.env":    "E_TOKEN=made-up-0002",
		"a.auto.tfvars.json": "{\n  \"api_key\": \"json=0004-key\",\n  \"key_name\": \"made-up-0003\"\n}",
		"a/b/server.key":     "-----BEGIN RSA PRIVATE KEY-----\r\n" + keyLine + "\r\n-----END RSA PRIVATE KEY-----",
		"a/cert.pem":         "-----BEGIN CERTIFICATE-----\n" + strings.Repeat("Q0VS", 16),

		"a/infra/envs/eu/prod/terraform.tfvars": `db_password = "pass-0005" # main`,
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{keyLine, "json=0004-key", "pass-0005", `quo"te-0001`, `sla\\sh-0002`, `sla\sh-0002`, "token-0003"}
	if got := FromCheckout(dir); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMaskFindsEscapedSecrets(t *testing.T) {
	value := `a"b\c<d>&-0001`
	encoded, _ := json.Marshal(value)
	for _, text := range []string{`"` + value + `"`, strconv.Quote(value), string(encoded)} {
		if got := NewMasker().With(value).Mask(text); got != `"[masked]"` {
			t.Errorf("Mask(%s) = %s", text, got)
		}
	}
}

func TestMaskFindsAnyPrivateKey(t *testing.T) {
	const begin, end = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
	for _, form := range []string{
		begin + "\nFULL\nFULL\nREST\n" + end + "\nafter",
		"1\t" + begin + "\r\n2\tFULL\r\n3\tREST\r\n4\t" + end,
		`{"private_key": "` + begin + `\nFULL\nREST\n` + end + `\n"}`,
		`"` + begin + `\n" +` + "\n\t" + `"FULL\n" +` + "\n\t" + `"REST\n" +` + "\n\t" + `"` + end,
		begin + "\nProc-Type: 4,ENCRYPTED\n\nFULL\n[20 bytes left out]",
		"if s == \"" + begin + "\" {\n\treturn key\n}",
	} {
		text := strings.NewReplacer("FULL", strings.Repeat("A/b+", 15)+"AbC+", "REST", "QUJDRA==").Replace(form)
		want := strings.NewReplacer("FULL", Placeholder, "REST", Placeholder).Replace(form)
		if got := NewMasker().Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
