package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"dsr/internal/scripted"
)

// dummyLogin ends every token of the logins that the scripts make.
const dummyLogin = "DUMMYLOGIN"

// vendor serves the script's model to those who are signed in.
type vendor struct {
	model *scripted.Server
	name  string
	// limit, if set, is how soon the limit that the next request meets will lift.
	limit atomic.Pointer[time.Duration]
}

type vendorKey struct{}

// signIn starts a vendor and writes a login for it. It returns the provider's keys that lead there.
func (a outsideAgent) signIn(w *world) string {
	v := w.Value(vendorKey{}).(*vendor)
	v.model, v.name = w.server, a.vendor
	server := httptest.NewUnstartedServer(v)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	authority, leaf := newCertificates(w)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{leaf}}
	server.StartTLS()
	w.Defer(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.Setenv("SSL_CERT_FILE", w.putInHome("../authority.pem", authority))
	w.Setenv("NODE_EXTRA_CA_CERTS", w.Getenv("SSL_CERT_FILE"))

	url, later := server.URL+"/"+a.vendor, time.Now().AddDate(0, 1, 0)
	switch a.kind {
	case "claude-code":
		const login = `{"claudeAiOauth": {"accessToken": "sk-ant-oat01-%s", "refreshToken": "dummy", "expiresAt": %d,
			"scopes": ["user:inference"], "subscriptionType": "max"}}`
		w.Setenv("LOGIN", w.putInHome(".claude/.credentials.json", fmt.Sprintf(login, dummyLogin, later.UnixMilli())))
	case "codex":
		const claims = `{"exp": %d, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}}`
		token := "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, claims, later.Unix())) + "." + dummyLogin
		const login = `{"auth_mode": "chatgpt", "last_refresh": %q,
			"tokens": {"id_token": %q, "access_token": %[2]q, "refresh_token": "dummy", "account_id": "a"}}`
		w.Setenv("LOGIN", w.putInHome(".codex/auth.json", fmt.Sprintf(login, time.Now().Format(time.RFC3339), token)))
	default:
		const settings = `{%s, "model": {"name": %q},
			"security": {"auth": {"selectedType": "openai", "apiKey": %q, "baseUrl": %q}}}`
		w.Setenv("LOGIN", w.putInHome(".qwen/settings.json", fmt.Sprintf(settings, quietQwen, a.model, dummyLogin, url)))
		w.Setenv("DOLLAR", "$")
		return fmt.Sprintf(`hosts: [%q], env: {OPENAI_MODEL: "${DOLLAR}{DSR_AGENT_MODEL}"}`, server.Listener.Addr())
	}
	return "baseURL: " + url
}

func limitPlan(w *world, args []string) {
	v := w.Value(vendorKey{}).(*vendor)
	v.limit.Store(new(time.Duration(w.number(args[0])) * time.Second))
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/messages") && !strings.HasSuffix(r.URL.Path, "/responses") &&
		!strings.HasSuffix(r.URL.Path, "/completions") {
		http.NotFound(w, r)
		return
	}
	if strings.HasSuffix(r.Header.Get("Authorization"), dummyLogin) {
		r.Header.Set("Authorization", "Bearer "+scripted.Key(v.name))
		r.Header.Set("X-Api-Key", scripted.Key(v.name))
	}
	limit := v.limit.Swap(nil)
	if limit == nil {
		v.model.ServeHTTP(w, r)
		return
	}
	reset := time.Now().Add(*limit).Unix()
	w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
	w.Header().Set("Anthropic-Ratelimit-Unified-Overage-Status", "rejected")
	w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
	w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(reset, 10))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusTooManyRequests)
	const refusal = `{"type": "error", "error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": %d}}`
	fmt.Fprintf(w, refusal, reset)
}

// newCertificates returns an authority, and a certificate from it for 127.0.0.1.
// Codex refuses httptest's own, which is both at once.
func newCertificates(w *world) (authority string, leaf tls.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Check(err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	root := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: "vendor"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	rootDER, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	w.Check(err)
	serverDER, err := x509.CreateCertificate(rand.Reader, server, root, key.Public(), key)
	w.Check(err)
	authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rootDER}))
	return authority, tls.Certificate{Certificate: [][]byte{serverDER}, PrivateKey: key}
}
