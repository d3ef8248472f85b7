package catalog

import (
	"cmp"
	"strings"

	"dsr/tiers"
)

// Format is a wire format.
type Format string

// The formats.
const (
	Chat      Format = "chat"
	Responses Format = "responses"
	Messages  Format = "messages"
)

// Dialect is all that sets one type of provider apart from the others.
type Dialect struct {
	Type    string
	Format  Format
	BaseURL string
	// KeyEnv is the variable that holds the key. A type without one needs no key.
	KeyEnv string
	// KeyHeader carries the bare key. Without it the key is a bearer token.
	KeyHeader string
	Headers   [][2]string

	// EffortOff and EffortOn are the members that a request gains for effort
	// "off" and for the others, whose name replaces LEVEL.
	EffortOff, EffortOn string
	// Efforts is what a model outside the table is taken to accept; nil for any.
	Efforts []tiers.Effort

	// CapField names the limit on output tokens.
	CapField string
	// CacheKeyField, if set, names the member that groups requests by prefix.
	CacheKeyField string
	// ReasoningFor globs the models that need reasoning_content, even empty, on
	// each assistant message. Others get reasoning back in the field it came in.
	ReasoningFor string
	// CacheMarkFor globs the models whose prompts are cached only on request.
	CacheMarkFor string
	// UnsignedCall is the extra_content for a call that another model made.
	UnsignedCall string
	// ReportsCost says that usage.cost is the bill in US dollars.
	ReportsCost bool
	// PriceCap, for a broker whose upstreams differ in price, formats the member
	// that caps the dollars for a million tokens of input and of output.
	PriceCap string

	// Lists is the type under which the table holds this one's models, if not
	// its own. Upstream is its name in the models.dev catalogue.
	Lists, Upstream string
}

// Compatible is the type of any other server that speaks chat completions.
const Compatible = "compatible"

const (
	plainOff = `"reasoning_effort":"none"`
	plainOn  = `"reasoning_effort":"LEVEL"`
	nestOff  = `"reasoning":{"effort":"none"}`
	nestOn   = `"reasoning":{"effort":"LEVEL"}`
	thinkOff = `"thinking":{"type":"disabled"}`
)

var dialects = []Dialect{{
	Type: "deepseek", Format: Chat, BaseURL: "https://api.deepseek.com", KeyEnv: "DEEPSEEK_API_KEY",
	EffortOff: thinkOff, EffortOn: `"thinking":{"type":"enabled"},` + plainOn, Efforts: offLowHighMax,
	CapField: "max_tokens", ReasoningFor: "*", Upstream: "deepseek",
}, {
	Type: "openai", Format: Responses, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY",
	EffortOff: nestOff, EffortOn: nestOn,
	CapField: "max_output_tokens", CacheKeyField: "prompt_cache_key", Upstream: "openai",
}, {
	Type: "azure", Format: Responses, KeyEnv: "AZURE_OPENAI_API_KEY", KeyHeader: "Api-Key",
	EffortOff: nestOff, EffortOn: nestOn,
	CapField: "max_output_tokens", CacheKeyField: "prompt_cache_key", Lists: "openai",
}, {
	Type: "anthropic", Format: Messages, BaseURL: "https://api.anthropic.com/v1", KeyEnv: "ANTHROPIC_API_KEY",
	KeyHeader: "X-Api-Key", Headers: [][2]string{{"Anthropic-Version", "2023-06-01"}},
	EffortOff: thinkOff, EffortOn: `"thinking":{"type":"adaptive"},"output_config":{"effort":"LEVEL"}`, Efforts: offToMax,
	CapField: "max_tokens", Upstream: "anthropic",
}, {
	Type: "gemini", Format: Chat, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", KeyEnv: "GEMINI_API_KEY",
	EffortOff: plainOff, EffortOn: plainOn, Efforts: lowToHigh,
	CapField: "max_tokens", Upstream: "google",
	UnsignedCall: `{"google":{"thought_signature":"skip_thought_signature_validator"}}`,
}, {
	Type: "openrouter", Format: Chat, BaseURL: "https://openrouter.ai/api/v1", KeyEnv: "OPENROUTER_API_KEY",
	EffortOff: nestOff, EffortOn: nestOn,
	CapField: "max_tokens", ReasoningFor: "deepseek/*", CacheMarkFor: "anthropic/*", ReportsCost: true, Upstream: "openrouter",
	PriceCap: `"provider":{"max_price":{"prompt":%g,"completion":%g}}`,
}, {
	Type: "ollama", Format: Chat, BaseURL: "http://localhost:11434/v1",
	EffortOff: plainOff, EffortOn: plainOn, CapField: "max_tokens",
}, {
	Type: "llamacpp", Format: Chat, BaseURL: "http://localhost:8080/v1",
	EffortOff: plainOff, EffortOn: plainOn, CapField: "max_tokens",
}, {
	Type: "vllm", Format: Chat, BaseURL: "http://localhost:8000/v1",
	EffortOff: `"chat_template_kwargs":{"enable_thinking":false,"thinking":false}`, EffortOn: plainOn,
	CapField: "max_tokens",
}, {
	Type: "qwen", Format: Chat, BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", KeyEnv: "DASHSCOPE_API_KEY",
	EffortOff: `"enable_thinking":false`, EffortOn: `"enable_thinking":true,` + plainOn,
	CapField: "max_tokens", Upstream: "alibaba",
}, {
	Type: "zai", Format: Chat, BaseURL: "https://api.z.ai/api/paas/v4", KeyEnv: "ZAI_API_KEY",
	EffortOff: thinkOff, EffortOn: `"thinking":{"type":"enabled","clear_thinking":false},` + plainOn,
	CapField: "max_tokens", Upstream: "zai",
}, {
	Type: "kimi", Format: Chat, BaseURL: "https://api.moonshot.ai/v1", KeyEnv: "MOONSHOT_API_KEY",
	EffortOff: thinkOff, EffortOn: plainOn,
	CapField: "max_tokens", ReasoningFor: "*", Upstream: "moonshotai",
}, {
	Type: Compatible, Format: Chat, ReasoningFor: "*deepseek*",
	EffortOff: plainOff, EffortOn: plainOn, CapField: "max_tokens",
}}

// DialectOf returns the dialect of a provider type.
func DialectOf(providerType string) (Dialect, bool) {
	for _, d := range dialects {
		if d.Type == providerType {
			return d, true
		}
	}
	return Dialect{}, false
}

// Effort returns the JSON members that ask for e, or "" for the zero Effort.
func (d Dialect) Effort(e tiers.Effort) string {
	switch e {
	case "":
		return ""
	case tiers.Off:
		return d.EffortOff
	}
	return strings.ReplaceAll(d.EffortOn, "LEVEL", string(e))
}

// Types lists the provider types.
func Types() []string {
	types := make([]string, len(dialects))
	for i, d := range dialects {
		types[i] = d.Type
	}
	return types
}

// Providers returns the providers that need no config, each named for its type.
func Providers() map[string]Provider {
	providers := make(map[string]Provider, len(dialects))
	for _, d := range dialects {
		if d.Type != Compatible {
			providers[d.Type] = Provider{}.Resolved(d.Type)
		}
	}
	return providers
}

// Resolved returns the provider called name with its type, URL and key variable
// filled in. A key variable is assumed only for its own provider's URL or name,
// so a new name with a URL of its own gets no key that it was not given.
func (p Provider) Resolved(name string) Provider {
	named, _ := DialectOf(name)
	p.Type = cmp.Or(p.Type, named.Type, Compatible)
	typed, _ := DialectOf(p.Type)
	p.BaseURL = cmp.Or(strings.TrimRight(strings.TrimSpace(p.BaseURL), "/"), typed.BaseURL)
	if p.BaseURL == typed.BaseURL {
		named = typed
	}
	p.APIKeyEnv = cmp.Or(p.APIKeyEnv, named.KeyEnv)
	return p
}
