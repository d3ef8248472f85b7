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

// EffortStyle is how a server of chat completions takes an effort.
type EffortStyle int

// The styles. All but OpenRouter's send reasoning_effort, and differ in how they turn thinking on and off.
const (
	StandardEffort EffortStyle = iota
	DeepSeekEffort
	KimiEffort
	OpenRouterEffort
	QwenEffort
	VLLMEffort
	ZaiEffort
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

	EffortStyle EffortStyle
	// Efforts is what a model outside the table is taken to accept; nil for any.
	Efforts []tiers.Effort

	// ReasoningFor globs the models that need reasoning_content, even empty, on
	// each assistant message. Others get reasoning back in the field it came in.
	ReasoningFor string
	// CacheMarkFor globs the models whose prompts are cached only on request.
	CacheMarkFor string
	// UnsignedCall is the extra_content for a call that another model made.
	UnsignedCall string
	// ToolStream says that the server holds back a tool call until it is whole,
	// and may time out meanwhile, unless the request sets tool_stream.
	ToolStream bool
	// Broker says that upstreams of different prices serve a model. A request caps
	// the price, and the reply's usage.cost is the bill in US dollars.
	Broker bool

	// Lists is the type under which the table holds this one's models, if not
	// its own. Upstream is its name in the models.dev catalogue.
	Lists, Upstream string
}

// Compatible is the type of any other server that speaks chat completions.
const Compatible = "compatible"

var dialects = []Dialect{{
	Type: "deepseek", Format: Chat, BaseURL: "https://api.deepseek.com", KeyEnv: "DEEPSEEK_API_KEY",
	EffortStyle: DeepSeekEffort, Efforts: offLowHighMax, ReasoningFor: "*", Upstream: "deepseek",
}, {
	Type: "openai", Format: Responses, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY",
	Upstream: "openai",
}, {
	Type: "azure", Format: Responses, KeyEnv: "AZURE_OPENAI_API_KEY", KeyHeader: "Api-Key", Lists: "openai",
}, {
	Type: "anthropic", Format: Messages, BaseURL: "https://api.anthropic.com/v1", KeyEnv: "ANTHROPIC_API_KEY",
	KeyHeader: "X-Api-Key", Headers: [][2]string{{"Anthropic-Version", "2023-06-01"}},
	Efforts: offToMax, Upstream: "anthropic",
}, {
	Type: "gemini", Format: Chat, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
	KeyEnv: "GEMINI_API_KEY", Efforts: lowToHigh, Upstream: "google",
	UnsignedCall: `{"google":{"thought_signature":"skip_thought_signature_validator"}}`,
}, {
	Type: "openrouter", Format: Chat, BaseURL: "https://openrouter.ai/api/v1", KeyEnv: "OPENROUTER_API_KEY",
	EffortStyle: OpenRouterEffort, ReasoningFor: "deepseek/*", CacheMarkFor: "anthropic/*", Broker: true,
	Upstream: "openrouter",
}, {
	Type: "ollama", Format: Chat, BaseURL: "http://localhost:11434/v1",
}, {
	Type: "llamacpp", Format: Chat, BaseURL: "http://localhost:8080/v1",
}, {
	Type: "vllm", Format: Chat, BaseURL: "http://localhost:8000/v1", EffortStyle: VLLMEffort,
}, {
	Type: "qwen", Format: Chat, BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
	KeyEnv: "DASHSCOPE_API_KEY", EffortStyle: QwenEffort, Upstream: "alibaba",
}, {
	Type: "zai", Format: Chat, BaseURL: "https://api.z.ai/api/paas/v4", KeyEnv: "ZAI_API_KEY",
	EffortStyle: ZaiEffort, ToolStream: true, Upstream: "zai",
}, {
	Type: "kimi", Format: Chat, BaseURL: "https://api.moonshot.ai/v1", KeyEnv: "MOONSHOT_API_KEY",
	EffortStyle: KimiEffort, ReasoningFor: "*", Upstream: "moonshotai",
}, {
	Type: Compatible, Format: Chat, ReasoningFor: "*deepseek*",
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
	for _, name := range BuiltInAgents() {
		providers[name] = Provider{}.Resolved(name)
	}
	return providers
}

// Resolved returns the provider called name with its type, URL and key variable
// filled in. A key variable is assumed only for its own provider's URL or name,
// so a new name with a URL of its own gets no key that it was not given.
func (p Provider) Resolved(name string) Provider {
	if _, found := builtInAgentOf(name); found && p.Type == "" {
		p.Type = name
	}
	if p.IsAgent() {
		return p.resolvedAgent()
	}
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
