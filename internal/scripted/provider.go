package scripted

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Providers returns the names of the providers that a server imitates.
func Providers() []string {
	return []string{"deepseek", "openai", "azure", "anthropic", "gemini", "openrouter", "ollama", "llamacpp", "vllm",
		"compatible"}
}

// Key returns the key that a provider accepts. Each has its own, so that a key
// sent to the wrong one is refused. Local servers need none.
func Key(provider string) string {
	switch provider {
	case "ollama", "llamacpp", "vllm", "compatible":
		return ""
	}
	return "sk-scripted-key-for-" + provider
}

func (s *Script) checkKey(r *Request) error {
	got := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch r.Provider {
	case "anthropic":
		got = r.Header.Get("X-Api-Key")
	case "azure":
		got = cmp.Or(r.Header.Get("Api-Key"), got)
	}
	if want := cmp.Or(s.Key, Key(r.Provider)); want != "" && got != want {
		return &refusal{http.StatusUnauthorized, "invalid_api_key", "Authentication Fails, your API key is invalid"}
	}
	return nil
}

// models returns the models that exist, or nil if any name will do.
func (s *Script) models(provider string) map[string][]string {
	if s.Models == nil && provider == "deepseek" {
		return map[string][]string{"deepseek-flash": nil, "deepseek-v4-flash": nil, "deepseek-v4-pro": nil}
	}
	return s.Models
}

func (s *Script) checkModel(r *Request) error {
	models := s.models(r.Provider)
	efforts, known := models[r.Model]
	switch {
	case r.Model == "" || models != nil && !known:
		return unknownModel(r)
	case efforts != nil:
	case r.Provider == "gemini":
		efforts = []string{"minimal", "low", "medium", "high"}
	case r.Provider == "anthropic":
		efforts = []string{"off", "low", "medium", "high", "xhigh", "max"}
	default:
		efforts = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}
	}
	if r.Effort != "default" && !slices.Contains(efforts, r.Effort) {
		return unknownEffort(r, efforts)
	}
	return nil
}

func unknownModel(r *Request) error {
	switch r.Provider {
	case "deepseek":
		return invalid("Model Not Exist")
	case "anthropic":
		return &refusal{http.StatusNotFound, "not_found_error", "model: " + r.Model}
	}
	return &refusal{http.StatusNotFound, "model_not_found",
		fmt.Sprintf("The model `%s` does not exist or you do not have access to it.", r.Model)}
}

func unknownEffort(r *Request, efforts []string) error {
	spell := strings.NewReplacer("off", "none").Replace
	switch {
	case r.Provider == "deepseek":
		return invalid("reasoning_effort: unknown variant `%s`, expected one of `%s`", spell(r.Effort),
			spell(strings.Join(efforts, "`, `")))
	case r.Provider == "gemini":
		return invalid("Request contains an invalid argument.")
	case r.Provider == "ollama":
		return invalid("%q does not support thinking", r.Model)
	case r.Provider == "anthropic" && r.Effort == "off":
		return invalid(`"thinking.type.disabled" is not supported for this model`)
	case r.Provider == "anthropic":
		return invalid("output_config.effort: this model does not support '%s'. Supported levels: %s.", r.Effort,
			strings.Join(efforts, ", "))
	case r.Provider == "openrouter" && r.Effort == "off":
		return invalid("Reasoning is mandatory for this endpoint and cannot be disabled.")
	}
	return invalid("Unsupported value: 'reasoning_effort' does not support '%s' with this model. Supported values "+
		"are: '%s'.",
		spell(r.Effort), spell(strings.Join(efforts, "', '")))
}

func (s *Script) checkWindow(r *Request) error {
	asked := r.tokens()
	if r.Provider == "deepseek" {
		asked += r.MaxTokens
	}
	if s.Window == 0 || asked <= s.Window {
		return nil
	}
	switch r.Provider {
	case "anthropic":
		return invalid("prompt is too long: %d tokens > %d maximum", asked, s.Window)
	case "openai", "azure":
		return &refusal{http.StatusBadRequest, "context_length_exceeded",
			"Your input exceeds the context window of this model."}
	case "gemini":
		return invalid("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", asked, s.Window)
	case "llamacpp":
		return invalid("request (%d tokens) exceeds the available context size (%d tokens)", asked, s.Window)
	}
	return invalid("This model's maximum context length is %d tokens. However, you requested %d tokens (%d in the "+
		"messages, %d in the completion).",
		s.Window, asked, r.tokens(), asked-r.tokens())
}

// body returns the refusal in a provider's envelope.
func (r *refusal) body(provider string) string {
	switch provider {
	case "anthropic":
		kind := strings.Replace(r.code, "invalid_api_key", "authentication_error", 1)
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, kind, quote(r.message))
	case "gemini":
		status := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND",
			429: "RESOURCE_EXHAUSTED"}[r.status]
		return fmt.Sprintf(`[{"error":{"code":%d,"message":%s,"status":%q}}]`, r.status, quote(r.message),
			cmp.Or(status, "UNAVAILABLE"))
	}
	kind := "invalid_request_error"
	if r.status >= http.StatusTooManyRequests {
		kind = r.code
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%q}}`, quote(r.message), kind, r.code)
}
