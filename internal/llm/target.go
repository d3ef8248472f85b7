package llm

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode"

	"dsr/internal/catalog"
	"dsr/internal/catalog/envvar"
	"dsr/internal/fault"
	"dsr/internal/secret"
	"dsr/tiers"
)

// target is a model at a provider, as the options describe it. It never changes.
type target struct {
	name     string // provider/model
	modelID  string
	provider catalog.Provider
	dialect  catalog.Dialect
	model    catalog.Model
	format   format
	url      *url.URL
	header   http.Header
	hasKey   bool
	secrets  []string
	route    *route
}

func newTarget(opts *Options, r tiers.Route) (*target, error) {
	p, configured := opts.Providers[r.Provider]
	if _, builtIn := catalog.DialectOf(r.Provider); !configured && !builtIn {
		return nil, fault.Errorf("unknown provider %q", r.Provider).
			WithHint("define it under providers, or use one of %s", strings.Join(catalog.Types(), ", "))
	}
	p = p.Resolved(r.Provider).Endpoint()
	d, ok := catalog.DialectOf(p.Type)
	if !ok {
		return nil, fault.Errorf("provider %s has unknown type %q", r.Provider, p.Type).
			WithHint("use one of %s", strings.Join(catalog.Types(), ", "))
	}
	if r.Model == "" {
		return nil, fault.Errorf("no model is named for provider %s", r.Provider).
			WithHint("pass --model %s/MODEL; dsr models lists some", r.Provider)
	}
	t := &target{
		name: r.Provider + "/" + r.Model, modelID: r.Model, provider: p, dialect: d,
		model: opts.Models.Lookup(r.Provider, p.Type, r.Model), format: formatOf(d.Format),
	}
	if t.model.Efforts == nil {
		t.model.Efforts = d.Efforts
	}
	if err := t.setURL(); err != nil {
		return nil, fault.Errorf("provider %s has %w", r.Provider, err).
			WithHint("set providers.%s.baseURL to one like https://HOST/v1", r.Provider)
	}
	key := ""
	if p.APIKeyEnv != "" {
		key = strings.TrimSpace(opts.Getenv(p.APIKeyEnv))
	}
	if key == "" && p.APIKeyEnv != "" && d.KeyEnv != "" {
		return nil, fault.Errorf("no key for provider %s: %s is not set", r.Provider, p.APIKeyEnv).
			WithHint("export %s=YOUR_KEY", p.APIKeyEnv)
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, fault.Errorf("%s holds a line break or control character", p.APIKeyEnv).
			WithHint("set it to the key alone")
	}
	if err := t.expandHeaders(opts.Getenv); err != nil {
		return nil, fmt.Errorf("the headers of provider %s use %w", r.Provider, err)
	}
	t.setHeader(key)
	return t, nil
}

func (t *target) expandHeaders(getenv func(string) string) error {
	t.provider.Headers = maps.Clone(t.provider.Headers)
	for name, value := range t.provider.Headers {
		value, err := envvar.Expand(value, func(name string) (string, bool) { return getenv(name), getenv(name) != "" })
		if err != nil {
			return err
		}
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsFunc(name, notInHeaderName) || strings.ContainsFunc(value, unicode.IsControl) {
			return fault.Errorf("a character that HTTP does not allow, in %q", name).WithHint("check the provider's headers")
		}
		t.provider.Headers[name] = value
	}
	return nil
}

func notInHeaderName(r rune) bool { return illegal(r) && !strings.ContainsRune("!#$%&'*+.^`|~", r) }

func (t *target) setURL() error {
	u, err := url.Parse(t.provider.BaseURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("no valid URL") // The URL may hold a secret, so it is not shown.
	}
	// People often paste the whole endpoint as the base.
	base := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), t.format.path())
	u.Path, u.RawPath = base+t.format.path(), ""
	t.url = u
	if password, ok := u.User.Password(); ok {
		t.secrets = append(t.secrets, password)
	}
	return nil
}

func (t *target) setHeader(key string) {
	t.header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"dsr"}}
	for _, h := range t.dialect.Headers {
		t.header.Set(h[0], h[1])
	}
	t.hasKey = key != ""
	switch {
	case t.hasKey && t.dialect.KeyHeader != "":
		t.header.Set(t.dialect.KeyHeader, key)
	case t.hasKey:
		t.header.Set("Authorization", "Bearer "+key)
	}
	t.secrets = append(t.secrets, key)
	for name, value := range t.provider.Headers {
		t.header.Set(name, value)
		t.secrets = append(t.secrets, strings.Fields(value)...)
	}
	for _, values := range t.url.Query() {
		t.secrets = append(t.secrets, values...)
	}
}

// mask hides the secrets of a request in text that the server may have echoed.
func (t *target) mask(text string) string { return secret.ForMessages(t.secrets...).Mask(text) }

// matches reports whether the model fits one of the dialect's globs.
func (t *target) matches(glob string) bool {
	ok, _ := path.Match(glob, t.modelID)
	return ok || glob == "*"
}

// plainURL returns u without the parts that can hold a secret.
func plainURL(u *url.URL) string { return u.Scheme + "://" + u.Host + u.Path }
