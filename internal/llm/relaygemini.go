package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"dsr/internal/catalog"
)

const geminiModels = "/v1beta/models/"

// geminiFormat is Gemini's own API, which Gemini CLI speaks. dsr only relays it, and reads no more than it meters.
type geminiFormat struct{ model, method string }

func geminiAt(path string) (geminiFormat, bool) {
	rest, ok := strings.CutPrefix(path, geminiModels)
	model, method, _ := strings.Cut(rest, ":")
	generates := method == "generateContent" || method == "streamGenerateContent"
	return geminiFormat{model, method}, ok && generates && !strings.Contains(model, "/")
}

// toGemini turns a target from the provider's OpenAI-compatible API to the root of its own.
func toGemini(t *target) {
	t.url.Path = strings.TrimSuffix(strings.TrimSuffix(t.url.Path, "/openai"), "/v1beta")
	t.header.Set("X-Goog-Api-Key", strings.TrimPrefix(t.header.Get("Authorization"), "Bearer "))
	t.header.Del("Authorization")
}

func (f geminiFormat) path() string { return geminiModels + f.model + ":" + f.method }

func (geminiFormat) request(*attempt) body { return nil }

func (geminiFormat) reader(acc *accumulator) reader { return geminiReader{acc} }

type geminiReader struct{ *accumulator }

type geminiEvent struct {
	Error      json.RawMessage
	Candidates []struct {
		Content      json.RawMessage
		FinishReason string
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct {
		PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount count
	}
}

func (r geminiReader) event(_ string, data []byte) *requestError {
	var e geminiEvent
	if err := json.Unmarshal(data, &e); err != nil {
		return unreadable(err)
	}
	if present(e.Error) {
		return streamError(data)
	}
	for _, candidate := range e.Candidates {
		r.produced += len(candidate.Content)
		r.finish = cmp.Or(candidate.FinishReason, r.finish)
	}
	if e.PromptFeedback.BlockReason != "" {
		r.finish = "safety"
	}
	if u := e.UsageMetadata; u.PromptTokenCount > 0 {
		r.tokens = catalog.Tokens{
			Input: u.PromptTokenCount.int(), Cached: u.CachedContentTokenCount.int(),
			Output: u.CandidatesTokenCount.int() + u.ThoughtsTokenCount.int(),
		}
	}
	return nil
}

func (geminiReader) close() {}
